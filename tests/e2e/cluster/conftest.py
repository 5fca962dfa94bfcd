"""Projects on a cluster of two shards."""

import pytest
from support.cluster import ClusterProject, ClusterProxy, Shards


@pytest.fixture(scope="session")
def shards(tmp_path_factory):
    with Shards(tmp_path_factory.mktemp("shards")) as shards:
        yield shards


@pytest.fixture
def cluster(tmp_path, shards):
    """A project whose profile leads to `cluster.proxy`, and through it to the first shard."""
    project = ClusterProject(tmp_path / "shop", shards)
    with ClusterProxy(project) as project.proxy:
        yield project
    shards.start_all()
    project.drop_databases()
