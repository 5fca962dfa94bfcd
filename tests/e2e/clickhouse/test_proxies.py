"""The variables that name a forward proxy, for ClickHouse and for `deps`. Every address is on loopback."""

import pytest
from support.clickhouse_server import free_ports
from support.hub import Hub
from support.operations import send
from support.proxy import Proxy

NONE = {spelt: "" for name in ("http", "https", "all", "no") for spelt in (f"{name}_proxy", f"{name.upper()}_PROXY")}


@pytest.mark.parametrize(
    ("variables", "used"),
    [
        ({"http_proxy": "{proxy}"}, True),
        ({"HTTP_PROXY": "{proxy}"}, True),
        ({"ALL_PROXY": "{proxy}"}, True),
        ({"HTTPS_PROXY": "{proxy}"}, False),
        ({"HTTP_PROXY": "{proxy}", "NO_PROXY": "a.test, 127.0.0.1"}, False),
        ({"HTTP_PROXY": "{proxy}", "NO_PROXY": "a.test,*"}, False),
        ({"http_proxy": "{proxy}", "no_proxy": "127.0.0.1:{port}"}, False),
        ({"http_proxy": "{proxy}", "no_proxy": "127.0.0.1:1,127.0.1.0/24"}, True),
        ({"http_proxy": "{proxy}", "no_proxy": "127.0.0.0/9"}, False),
    ],
)
def test_the_environment_decides_whether_a_proxy_is_used(server_project, variables, used):
    port = server_project.server.port
    with Proxy(server_project) as proxy:
        server_project.profile(port=port)
        values = {"proxy": f"http://127.0.0.1:{proxy.server_port}", "port": port}
        send(
            server_project, "select 1", env={**NONE, **{key: text.format(**values) for key, text in variables.items()}}
        )
    assert bool(proxy.statements) == used


@pytest.mark.parametrize(
    "address", ["http://ann:hunter2@127.0.0.1:{}", "ftp://ann:hunter2@127.0.0.1:{}", "http://ann:hunter2@127.0.0.1:x{}"]
)
def test_a_proxy_that_fails_is_named_without_its_password(server_project, address):
    server_project.profile(secure=True, retries=0)
    out = send(server_project, "select 1", code=1, env={**NONE, "HTTPS_PROXY": address.format(*free_ports(1))}).out
    assert "the proxy that HTTPS_PROXY names" in out and "hunter2" not in out


def test_deps_chooses_the_proxy_anew_after_a_redirect(project):
    with Hub() as hub, Hub() as mirror, Hub() as proxy:
        hub.publish("acme/tools", "1.0.0")
        path = "/tar/acme/tools/1.0.0"
        proxy.files[mirror.url + path], hub.files[path] = hub.files[path], mirror.url + path
        project.write({"packages.yml": "packages: [{package: acme/tools, version: 1.0.0}]"})
        env = {"DBT_PACKAGE_HUB_URL": hub.url, "HTTP_PROXY": proxy.url, "NO_PROXY": f"127.0.0.1:{hub.server_port}"}
        project.run("deps", env={**NONE, **env})
    assert (proxy.requests, mirror.requests) == ([mirror.url + path], [])
    assert "1.0.0" in project.read("dbt_packages/tools/macros/version.sql")
