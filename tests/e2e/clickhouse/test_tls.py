"""HTTPS and client certificates, through a TLS terminator on loopback."""

import shutil
import ssl
import subprocess

import pytest
from support.operations import fetch, send
from support.proxy import Proxy


def terminator(project, keys, clients=ssl.CERT_NONE):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=keys / "authority.pem")
    context.load_cert_chain(keys / "server.pem", keys / "server.key")
    context.verify_mode = clients
    return Proxy(project, tls=context)


@pytest.mark.parametrize("verify", [{}, {"verify": ""}, {"verify": "true"}])
def test_an_unknown_authority_is_refused_by_default(server_project, keys, verify):
    with terminator(server_project, keys) as proxy:
        server_project.profile(secure=True, **verify)
        out = send(server_project, "select 1", code=1).out
    assert "certificate" in out and "set `verify`" in out
    assert proxy.statements == []


def test_verify_takes_an_authority_or_false(server_project, keys):
    with terminator(server_project, keys):
        for verify in (str(keys / "authority.pem"), False, "False"):
            server_project.profile(secure="true", verify=verify)
            assert fetch(server_project, "select 1") == ["[[1]]"]
        server_project.profile(secure=True, verify=str(keys / "missing.pem"))
        assert "missing.pem" in send(server_project, "select 1", code=1).out


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_the_environment_names_an_authority_unless_verify_does(server_project, keys, tmp_path, variable):
    shutil.copy(keys / "authority.pem", tmp_path)
    subprocess.run(["openssl", "rehash", tmp_path], check=True)
    named = tmp_path if variable == "SSL_CERT_DIR" else keys / "authority.pem"
    env = {"CURL_CA_BUNDLE": str(keys / "client.pem"), variable: str(named)}
    with terminator(server_project, keys):
        server_project.profile(secure=True)
        send(server_project, "select 1", env=env)
        server_project.profile(secure=True, verify=str(keys / "client.pem"))
        assert "certificate" in send(server_project, "select 1", env=env, code=1).out


def test_the_certificate_must_be_for_server_host_name(server_project, keys):
    trusted = {"secure": True, "verify": str(keys / "authority.pem")}
    with terminator(server_project, keys) as proxy:
        server_project.profile(**trusted, server_host_name="other.test")
        assert "other.test" in send(server_project, "select 1", code=1).out
        assert proxy.statements == []
        server_project.profile(**trusted, server_host_name="warehouse.test")
        send(server_project, "select 1")
    assert proxy.statements[-1].headers["Host"] == f"warehouse.test:{proxy.server_port}"


def test_a_client_certificate_stands_in_for_the_password(server_project, keys):
    trusted = {"secure": True, "verify": str(keys / "authority.pem"), "retries": 0}
    with terminator(server_project, keys, ssl.CERT_REQUIRED) as proxy:
        server_project.profile(**trusted)
        assert "`client_cert`" in send(server_project, "select 1", code=1).out
        server_project.profile(
            **trusted, client_cert=str(keys / "client.pem"), client_cert_key=str(keys / "server.key")
        )
        assert "`client_cert_key`" in send(server_project, "select 1", code=1).out
        assert proxy.statements == []
        server_project.profile(
            **trusted, client_cert=str(keys / "client.pem"), client_cert_key=str(keys / "client.key")
        )
        assert fetch(server_project, "select 1") == ["[[1]]"]
    headers = proxy.statements[-1].headers
    assert (headers["X-ClickHouse-User"], headers["X-ClickHouse-SSL-Certificate-Auth"]) == ("default", "on")
    assert "Authorization" not in headers


def test_secure_against_plain_http_names_the_key(server_project):
    server_project.profile(secure=True, retries=0)
    assert "`secure`" in send(server_project, "select 1", code=1).out
