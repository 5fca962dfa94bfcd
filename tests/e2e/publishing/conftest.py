import pytest

GOOD = [(1, "a"), (2, "b")]
TESTS = "columns: [{name: id, data_tests: [not_null]}, {name: v, data_tests: [unique]}]"


class Shop:
    """A model `fact` over a table `raw` that the test fills. Its `v` must be unique, and its `id` not NULL."""

    def __init__(self, project):
        self.project = project
        self.on_duckdb = project.engine == "duckdb"
        project.write({"models/schema.yml": f"models:\n  - name: fact\n    {TESTS}\n"})
        self.model()
        self.fill(GOOD)

    def model(self, query="select * from raw", name="fact", **config):
        settings = ", ".join(f"{key}={value!r}" for key, value in ({"materialized": "table"} | config).items())
        self.project.write({f"models/{name}.sql": f"{{{{ config({settings}) }}}}\n{query}"})

    def test(self, name, query):
        self.project.write({f"tests/{name}.sql": query})

    def fill(self, rows, table="raw"):
        self.project.replace_table(table, "id int, v text", rows)

    def build(self, *args, code=0):
        return self.project.run("build", "--test-before-publish", *args, code=code).out

    def rows(self, table="fact"):
        return self.project.rows(table)

    def statuses(self):
        results = self.project.results()["results"]
        statuses = {result["unique_id"].split(".")[2]: result["status"] for result in results}
        assert len(statuses) == len(results)
        return statuses

    def stored(self, test):
        return self.project.rows(f"{self.project.schema}_dbt_test__audit.{test}")


@pytest.fixture
def shop(any_project):
    return Shop(any_project)


@pytest.fixture
def duck(project):
    return Shop(project)


@pytest.fixture
def house(server_project):
    return Shop(server_project)


@pytest.fixture
def shop_in():
    return Shop
