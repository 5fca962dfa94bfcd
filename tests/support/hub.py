"""A package hub on loopback, and archives and git repositories for it to name."""

import io
import json
import os
import re
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml


def entry(name, kind=tarfile.REGTYPE, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


def archive(files, extra=()):
    """A tar.gz of the texts by name, and then of entries with no content."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in files.items():
            info = entry(name)
            info.size = len(text.encode())
            tar.addfile(info, io.BytesIO(text.encode()))
        for info in extra:
            tar.addfile(info)
    return buffer.getvalue()


def package_files(name, version="", top=""):
    """Its macro `version()` tells which one is installed."""
    return {
        f"{top}dbt_project.yml": f"name: {name}\n",
        f"{top}macros/version.sql": f"{{% macro version() %}}{version}{{% endmacro %}}",
    }


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        answer = self.server.files.get(self.path, 404)
        if isinstance(answer, list):
            answer = answer.pop(0)
        if isinstance(answer, dict):
            answer = json.dumps(answer).encode()
        body = answer if isinstance(answer, bytes) else b""
        self.send_response({bytes: 200, str: 302}.get(type(answer), answer))
        if isinstance(answer, str):
            self.send_header("Location", answer)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)


class Hub(ThreadingHTTPServer):
    """`files` has, by path: bytes, JSON, a status, a path to redirect to, or a list of these to give in turn."""

    def __init__(self, tls=None, handler=Handler):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.files = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def listing(self, package):
        owner, name = package.split("/")
        return self.files.setdefault(f"/api/v1/{package}.json", {"namespace": owner, "name": name, "versions": {}})

    def publish(self, package, *versions, needs=None, dbt=()):
        name = package.split("/")[1]
        for version in versions:
            path = f"/tar/{package}/{version}"
            self.files[path] = archive(package_files(name, version, f"{name}-{version}/"))
            self.listing(package)["versions"][version] = {
                "name": name,
                "packages": [{"package": other, "version": wanted} for other, wanted in (needs or {}).items()],
                "require_dbt_version": dbt,
                "downloads": {"tarball": self.url + path},
            }


class Repository:
    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--initial-branch=main")

    def git(self, *words):
        identity = ["-c", "user.name=Ann", "-c", "user.email=ann@example.test"]
        env = {"PATH": os.environ["PATH"], "HOME": str(self.path)}
        return subprocess.check_output(["git", *identity, *words], cwd=self.path, env=env, text=True).strip()

    def commit(self, files, tag=None):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self.git("add", ".")
        self.git("commit", "-m", "Change")
        if tag:
            self.git("tag", "-a", tag, "-m", tag)
        return self.git("rev-parse", "HEAD")


class Shop:
    """A project that installs packages from a hub."""

    def __init__(self, project, hub):
        self.project, self.hub, self.root = project, hub, project.root
        self.home = project.root / "dbt_packages"

    def list(self, *packages, file="packages.yml"):
        self.project.write({file: json.dumps({"packages": packages}, indent=1)})

    def deps(self, *flags, code=0, **env):
        env = {"DBT_PACKAGE_HUB_URL": self.hub.url, "GIT_ALLOW_PROTOCOL": "file", **env}
        return self.project.run("deps", *flags, code=code, env=env).out

    def installed(self):
        return {
            folder.name: re.search("%}(.*){%", (folder / "macros/version.sql").read_text())[1]
            for folder in self.home.iterdir()
        }

    def locked(self):
        return yaml.safe_load(self.project.read("package-lock.yml"))["packages"]

    def files(self):
        """All around the project too, but for its log."""
        found = (path for path in self.root.parent.rglob("*") if "logs" not in path.parts)
        return {path: path.is_file() and path.read_bytes() for path in found}


def from_hub(name, version, **keys):
    return {"package": f"acme/{name}", "version": version, **keys}
