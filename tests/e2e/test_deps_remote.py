"""`deps` over HTTPS and SSH, against servers on loopback."""

import asyncio
import base64
import shlex
import ssl
import subprocess
import threading

import asyncssh
import pytest
from support.hub import Handler, Hub, Repository, Shop, archive, from_hub, package_files

TOKEN = "hunter2-token"


class GitHandler(Handler):
    """Also serves `server.repository` as /lib.git, by git's smart protocol, to a client that has the token."""

    def do_GET(self):
        if not self.path.startswith("/lib.git/"):
            return super().do_GET()
        return self.upload("advertisement", "--advertise-refs", start=b"001e# service=git-upload-pack\n0000")

    def do_POST(self):
        self.upload("result", sent=self.rfile.read(int(self.headers["Content-Length"])))

    def upload(self, kind, *flags, start=b"", sent=b""):
        body = b""
        if self.headers["Authorization"] == "Basic " + base64.b64encode(f"ci:{TOKEN}".encode()).decode():
            command = ["git", "upload-pack", "--stateless-rpc", *flags, self.server.repository.path]
            body = start + subprocess.run(command, input=sent, capture_output=True).stdout
        self.send_response(200 if body else 401)
        self.send_header("WWW-Authenticate", 'Basic realm="git"')
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def shop(project, keys):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(keys / "server.pem", keys / "server.key")
    with Hub(tls, GitHandler) as hub:
        hub.repository = Repository(project.root.parent / "lib.git")
        hub.repository.commit(package_files("lib", "1"), tag="v1")
        yield Shop(project, hub)


def test_the_hub_and_archives_over_https_need_a_known_authority(shop, keys):
    shop.hub.publish("acme/lib", "1.0.0")
    shop.hub.files["/moved"] = shop.hub.url + "/packed"
    shop.hub.files["/packed"] = archive(package_files("packed", "2", "top/"))
    shop.list(from_hub("lib", "1.0.0"), {"tarball": shop.hub.url + "/moved", "name": "packed"})
    out = shop.deps(code=2)
    assert "certificate" in out and "SSL_CERT_FILE" in out
    assert shop.hub.requests == []
    shop.deps(SSL_CERT_FILE=str(keys / "authority.pem"))
    assert shop.installed() == {"lib": "1.0.0", "packed": "2"}


def test_a_download_is_not_redirected_from_https_to_http(shop, keys):
    with Hub() as plain:
        plain.files["/packed"] = archive(package_files("packed", "2", "top/"))
        shop.hub.files["/moved"] = plain.url + "/packed"
        shop.list({"tarball": shop.hub.url + "/moved", "name": "packed"})
        assert "from https to http" in shop.deps(code=2, SSL_CERT_FILE=str(keys / "authority.pem"))
    assert (shop.hub.requests, plain.requests) == (["/moved"], [])


def test_git_over_https_with_a_token(shop, keys):
    url = shop.hub.url.replace("//", "//ci:{{ env_var('DBT_ENV_SECRET_TOKEN') }}@") + "/lib.git"
    shop.list({"git": url, "revision": "v1"})
    env = {"GIT_ALLOW_PROTOCOL": "https", "GIT_TERMINAL_PROMPT": "0"}
    texts = [shop.deps(code=2, DBT_ENV_SECRET_TOKEN=TOKEN, **env)]
    env["GIT_SSL_CAINFO"] = str(keys / "authority.pem")
    texts += [shop.deps(code=2, DBT_ENV_SECRET_TOKEN=TOKEN + "x", **env), shop.deps(DBT_ENV_SECRET_TOKEN=TOKEN, **env)]
    assert "certificate" in texts[0] and "Authentication failed" in texts[1]
    assert shop.installed() == {"lib": "1"}
    assert TOKEN not in "".join(texts + [path.read_text() for path in shop.root.rglob("*") if path.is_file()])


@pytest.fixture
def ssh(shop, tmp_path):
    """The port of a server of git repositories. `tmp_path` has the key that it accepts, another, and `known_hosts`."""
    made = {name: asyncssh.generate_private_key("ssh-ed25519") for name in ("host", "mine", "other")}
    for name, key in made.items():
        (tmp_path / name).touch(0o600)
        key.write_private_key(tmp_path / name)

    async def serve(process):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        git = await asyncio.create_subprocess_exec("git", "upload-pack", shlex.split(process.command)[-1], **pipes)
        await process.redirect(stdin=git.stdin)
        while piece := await git.stdout.read(1 << 16):
            process.stdout.write(piece)
        process.exit(await git.wait())

    async def listen():
        accepted = asyncssh.import_authorized_keys(made["mine"].export_public_key().decode())
        options = {"server_host_keys": [made["host"]], "authorized_client_keys": accepted, "encoding": None}
        return await asyncssh.listen("127.0.0.1", 0, process_factory=serve, **options)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(listen())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    port = server.get_port()
    (tmp_path / "known_hosts").write_text(f"[127.0.0.1]:{port} {made['host'].export_public_key().decode()}")
    yield port
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    server.close()
    loop.close()


def test_git_over_ssh_needs_a_known_host_and_an_accepted_key(shop, ssh, tmp_path):
    def deps(key, hosts="known_hosts", code=0):
        options = ["BatchMode=yes", "IdentitiesOnly=yes", f"UserKnownHostsFile={tmp_path / hosts}"]
        command = shlex.join(["ssh", "-F", "none", "-i", str(tmp_path / key), *(f"-o{each}" for each in options)])
        return shop.deps(code=code, GIT_ALLOW_PROTOCOL="ssh", GIT_SSH_COMMAND=command)

    shop.list({"git": f"ssh://git@127.0.0.1:{ssh}{shop.hub.repository.path}", "revision": "v1"})
    assert "Host key verification failed" in deps("mine", hosts="no_hosts", code=2)
    assert "Permission denied" in deps("other", code=2)
    deps("mine")
    assert shop.installed() == {"lib": "1"}
