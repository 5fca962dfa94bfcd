"""The keys of a ClickHouse profile, and servers or users that refuse it."""

import contextlib
import json
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support.clickhouse_server import PASSWORD, free_ports
from support.operations import fetch, send
from support.project import Project
from support.proxy import Proxy
from support.views import deploy


@pytest.fixture
def offline(tmp_path):
    """Its profile names a loopback port on which nothing listens."""

    class Offline(Project):
        port = free_ports(1)[0]

        def connection_keys(self):
            return {"type": "clickhouse", "host": "127.0.0.1", "port": self.port}

    return Offline(tmp_path / "shop")


def all_text(project, outcome):
    files = [path for folder in ("logs", "target") for path in (project.root / folder).rglob("*") if path.is_file()]
    return outcome.out + outcome.err + "".join(path.read_text(errors="replace") for path in files)


def test_target_has_the_keys_of_dbt_clickhouse(offline):
    offline.profile(port=str(offline.port), secure="False", retries="3", password="pw", cluster="c", driver="native")
    offline.write({"models/a.sql": "{{ config(meta={'target': target}) }} select 1"})
    offline.run("parse")
    node = offline.manifest()["nodes"]["model.shop.a"]
    target = node["config"]["meta"]["target"]
    expected = {
        "type": "clickhouse",
        "driver": "native",
        "port": offline.port,
        "user": "default",
        "database": "",
        "schema": "default",
        "retries": 3,
        "cluster": "c",
        "secure": False,
        "verify": True,
        "send_receive_timeout": 300,
        "check_exchange": True,
        "custom_settings": None,
        "use_lw_deletes": False,
        "allow_automatic_deduplication": False,
        "reuse_connections": True,
    }
    assert {key: target[key] for key in expected} == expected
    assert "password" not in target and "pw" not in json.dumps(target)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"port": "http"}, "`port` must be a whole number"),
        ({"port": 70000}, "`port` must be a whole number"),
        ({"secure": "maybe"}, "`secure` must be true or false"),
        ({"connect_timeout": -1}, "`connect_timeout` must be a number of seconds"),
        ({"driver": "odbc"}, "`driver` is 'odbc'"),
        ({"database": "a", "schema": "b"}, "`database` must be omitted"),
        ({"path": "dev.chdb"}, "both `path` and `host`"),
        ({"host": "http://me:hunter2@127.0.0.1"}, "`host` must be a bare host name"),
        ({"user": "a\r\nb"}, "`user` holds a line break"),
        ({"custom_settings": [1]}, "`custom_settings` must be a mapping"),
        ({"custom_settings": {"password": "hunter2"}}, "`custom_settings` cannot set `password`"),
    ],
)
def test_a_bad_key_is_named(offline, keys, words):
    offline.profile(**keys)
    out = offline.run("parse", code=2).out
    assert words in out and "profiles.yml" in out and "hunter2" not in out


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"driver": "native"}, "Check that the server is running"),
        ({"driver": "native", "secure": True}, "uses HTTPS instead"),
        ({}, "Check that the server is running"),
    ],
)
def test_what_cannot_connect_still_parses(offline, keys, words):
    offline.profile(**keys)
    offline.write({"models/a.sql": "select 1"})
    offline.run("parse")
    assert words in offline.run("run", code=2).out


def test_a_native_port_that_is_mapped_to_another_number_is_not_trusted_to_name_its_server(guarded):
    class Mapping(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(("127.0.0.1", guarded.server.native_port)) as server:
                server.sendall(self.request.recv(65536))
                self.request.sendall(server.recv(65536))

    with socketserver.TCPServer(("127.0.0.1", 0), Mapping) as mapping:
        threading.Thread(target=mapping.handle_request, daemon=True).start()
        guarded.profile(driver="native", port=mapping.server_address[1])
        assert "may not be the one that is meant" in deploy(guarded, m="select 1 as id", code=2)
    assert guarded.relations() == {}


def test_a_port_that_answers_as_native_gets_the_right_one(guarded):
    guarded.profile(port=guarded.server.native_port)
    assert f"Set `port: {guarded.server.port}`" in send(guarded, "select 1", code=1).out


def test_a_password_reaches_no_url_log_or_artifact(guarded):
    guarded.write({"models/a.sql": "select {{ tojson(target) | length }} as n -- {{ target }}"})
    with Proxy(guarded) as proxy:
        guarded.profile(user="guarded", password=PASSWORD)
        texts = [all_text(guarded, guarded.run(command, "--debug")) for command in ("run", "debug")]
        assert fetch(guarded, "select currentUser()") == ["[['guarded']]"]
        texts += [statement.url + statement.sql for statement in proxy.statements]
    assert not any("s3cret" in text for text in texts)


def test_a_wrong_password_has_a_next_step(guarded):
    guarded.profile(user="guarded", password="hunter2")
    guarded.write({"models/a.sql": "select 1"})
    text = all_text(guarded, guarded.run("run", "--debug", code=2))
    assert "Code: 516." in text and "Check `user` and `password`" in text and "hunter2" not in text


@pytest.mark.parametrize(("user", "words"), [("limited", "GRANT"), ("reader", "not read-only")])
def test_a_user_who_may_not_write_can_test_and_loses_nothing(guarded, user, words):
    guarded.write(
        {
            "models/a.sql": "{{ config(materialized='table') }} select {{ var('n', 1) }} as n",
            "tests/one.sql": "select * from {{ ref('a') }} where n != 1",
        }
    )
    guarded.run("run")
    guarded.profile(user=user)
    guarded.run("test")
    assert words in guarded.run("run", "--vars", "n: 2", code=1).out
    assert guarded.rows("a") == [(1,)]


def test_an_unknown_custom_setting_is_named(clickhouse_project):
    clickhouse_project.profile(custom_settings={"no_such_setting": 1})
    assert "no_such_setting" in send(clickhouse_project, "select 1", code=1).out


@contextlib.contextmanager
def stranger(status, headers):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"<html>\n<p>\nHello</p>\n")

    with HTTPServer(("127.0.0.1", 0), Handler) as web:
        threading.Thread(target=web.serve_forever, args=[0.02], daemon=True).start()
        yield web.server_port
        web.shutdown()


@pytest.mark.parametrize(("status", "words"), [(307, "not followed"), (404, "404"), (200, "does not answer as")])
def test_another_web_server_is_refused_and_no_redirect_is_followed(server_project, proxy, status, words):
    with stranger(status, {"Location": f"http://127.0.0.1:{proxy.server_port}/"}) as port:
        server_project.profile(port=port)
        assert words in send(server_project, "select 1", code=1).out
    assert proxy.connections == 0
