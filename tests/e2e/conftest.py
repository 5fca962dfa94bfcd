"""Scratch projects on each engine, and the ClickHouse server that they need."""

import os
import re
import subprocess

import pytest

pytest.register_assert_rewrite("support")

from support.clickhouse_project import EmbeddedProject, ServerProject  # noqa: E402
from support.clickhouse_server import Server, running_server  # noqa: E402
from support.project import Project  # noqa: E402
from support.proxy import Proxy  # noqa: E402
from support.rig import Rig  # noqa: E402

CLICKHOUSE_FIXTURES = {"server", "own_server", "embedded_project", "shards"}
CLICKHOUSE_CHOICES = "server|embedded|house|cluster"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests that need ClickHouse. A fixture that chooses its engine has the choice in the test's id."""
    for item in items:
        choice = item.callspec.id if hasattr(item, "callspec") else ""
        in_folder = item.path.parent.name in ("clickhouse", "cluster", "production")
        if in_folder or CLICKHOUSE_FIXTURES & set(item.fixturenames) or re.search(CLICKHOUSE_CHOICES, choice):
            item.add_marker("clickhouse")
        # Each worker that runs one of these starts servers of its own, so the quick ones stay together.
        if item.path.parent.name == "production" and not item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.xdist_group("production"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "shop")


@pytest.fixture(scope="session")
def own_server(tmp_path_factory):
    """Always started by this process, so it has the restricted users."""
    with running_server(tmp_path_factory.mktemp("clickhouse")) as server:
        yield server


@pytest.fixture(scope="session")
def server(request, tmp_path_factory):
    """FLOWSTONE_TEST_PORT names one that is already running on loopback, and FLOWSTONE_TEST_RELEASE one to start."""
    if port := os.environ.get("FLOWSTONE_TEST_PORT"):
        yield Server(int(port))
    elif release := os.environ.get("FLOWSTONE_TEST_RELEASE"):
        with Rig(tmp_path_factory.mktemp("rig"), release, shards=(1,)) as rig:
            yield rig.servers[0]
    else:
        yield request.getfixturevalue("own_server")


@pytest.fixture
def server_project(tmp_path, server):
    project = ServerProject(tmp_path / "shop", server)
    yield project
    project.drop_databases()


@pytest.fixture
def guarded(tmp_path, own_server):
    """A project on the server that has restricted users."""
    project = ServerProject(tmp_path / "shop", own_server)
    yield project
    project.drop_databases()


@pytest.fixture
def embedded_project(tmp_path):
    project = EmbeddedProject(tmp_path / "shop")
    yield project
    project.release()


@pytest.fixture(params=["server", "embedded"])
def clickhouse_project(request):
    return request.getfixturevalue(f"{request.param}_project")


@pytest.fixture(params=["duckdb", "server", "embedded"])
def any_project(request):
    return request.getfixturevalue("project" if request.param == "duckdb" else f"{request.param}_project")


@pytest.fixture
def proxy(server_project):
    """Stands between the binary and the server of `server_project`. The test's own queries do not pass through it."""
    with Proxy(server_project) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """A folder with <name>.pem and <name>.key for an authority, and for a server and a client that it has signed."""
    folder = tmp_path_factory.mktemp("keys")

    def make(name, *options):
        command = f"openssl req -x509 -newkey ed25519 -nodes -subj /CN={name} -keyout {name}.key -out {name}.pem"
        subprocess.run([*command.split(), *options], cwd=folder, check=True, capture_output=True)

    make("authority")
    signed = ["-CA", "authority.pem", "-CAkey", "authority.key"]
    make("server", *signed, "-addext", "subjectAltName=DNS:warehouse.test,IP:127.0.0.1")
    make("client", *signed)
    return folder
