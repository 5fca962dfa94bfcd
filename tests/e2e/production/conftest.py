"""Projects on full servers of the LTS releases, with replicas, Kafka and users that have few grants."""

import contextlib
import os

import pytest
from support.rig import Rig
from support.rig_project import RigProject


def started(tmp_path_factory, variable, *arguments):
    """The variable gives the first port of a rig that is already running."""
    return Rig(tmp_path_factory.mktemp("rig"), *arguments, port=int(os.environ.get(variable, 0)))


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    with started(tmp_path_factory, "FLOWSTONE_TEST_RIG") as rig:
        yield rig


@pytest.fixture(scope="session")
def old_rig(tmp_path_factory):
    with started(tmp_path_factory, "FLOWSTONE_TEST_OLD_RIG", "24.8") as rig:
        yield rig


@pytest.fixture(scope="session")
def own_rig(tmp_path_factory):
    """Two replicas of the first shard, and one of the second. It is always started here, so a test may stop a host."""
    with Rig(tmp_path_factory.mktemp("rig"), shards=(1, 1, 2)) as rig:
        yield rig


@contextlib.contextmanager
def project_on(tmp_path, rig, layout):
    project = RigProject(tmp_path / "shop", rig, layout)
    yield project
    rig.start(*range(len(rig.servers)))
    project.drop_databases()


@pytest.fixture
def single(tmp_path, rig):
    """A project on one server of ClickHouse 25.8."""
    with project_on(tmp_path, rig, "single") as project:
        yield project


@pytest.fixture
def replicas(tmp_path, rig):
    """A project whose profile has `cluster`, on two replicas."""
    with project_on(tmp_path, rig, "cluster") as project:
        yield project


@pytest.fixture(params=["single", "cluster", "database"])
def any_layout(request, tmp_path, rig):
    """Each of the above, and a project in a Replicated database."""
    with project_on(tmp_path, rig, request.param) as project:
        yield project


@pytest.fixture(params=["single", "cluster"])
def old(request, tmp_path, old_rig):
    """A project on ClickHouse 24.8."""
    with project_on(tmp_path, old_rig, request.param) as project:
        yield project


@pytest.fixture
def sharded(tmp_path, own_rig):
    with project_on(tmp_path, own_rig, "cluster") as project:
        yield project
