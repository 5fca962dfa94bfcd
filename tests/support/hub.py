"""A package hub on loopback, and archives and git repositories for it to name."""

import io
import json
import os
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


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

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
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
