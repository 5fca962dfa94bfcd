import pytest
from support.plans import declare_sources
from support.views import s  # noqa: F401


@pytest.fixture(params=["duckdb", "server"])
def p(request):
    """A project with the sources `raw.orders` and `raw.customers`."""
    project = request.getfixturevalue("project" if request.param == "duckdb" else "server_project")
    project.replace_table("orders", "id bigint, customer bigint, amount bigint", [(1, 1, 10), (2, 1, 20), (3, 2, 30)])
    project.replace_table("customers", "id bigint, name varchar", [(1, "Ada"), (2, "Bo")])
    declare_sources(project, "orders", "customers")
    return project
