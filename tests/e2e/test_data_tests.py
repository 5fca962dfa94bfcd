import json

import pytest

SEED = "id,parent,status\n1,1,it's\n2,9,ok\n2,,bad\n,9,bad\n,1,\n"


def run_test(project, column, test, *args, code):
    properties = {"seeds": [{"name": "s", "columns": [{"name": column, "data_tests": [test]}]}]}
    project.write({"seeds/s.csv": SEED, "seeds/s.yml": json.dumps(properties)})
    project.run("seed")
    project.run("test", *args, code=code)
    (result,) = project.results()["results"]
    return result["status"], result["failures"]


@pytest.mark.parametrize(
    ("column", "test", "failures"),
    [
        ("id", "unique", 1),
        ("id", "not_null", 2),
        ("status", {"accepted_values": {"values": ["ok", "it's"]}}, 1),
        ("status", {"accepted_values": {"values": ["ok", "it''s"]}}, 1),
        ("id", {"accepted_values": {"values": [1], "quote": False}}, 1),
        ("parent", {"relationships": {"to": "ref('s')", "field": "id"}}, 2),
    ],
)
def test_built_in_tests_count_failures(any_project, column, test, failures):
    # On ClickHouse a blank cell of text is '', which is one more value that is not accepted.
    blanks = column == "status" and any_project.engine == "clickhouse"
    assert run_test(any_project, column, test, code=1) == ("fail", failures + blanks)


def test_a_default_value_is_no_parent_in_columns_without_null(clickhouse_project):
    tests = ["not_null", "unique", {"relationships": {"to": "ref('parent')", "field": "id"}}]
    properties = {"models": [{"name": "child", "columns": [{"name": "id", "data_tests": tests}]}]}
    clickhouse_project.write(
        {
            "models/parent.sql": "select toUInt8(arrayJoin([1, 1])) as id",
            "models/child.sql": "select toInt32(arrayJoin([0, 1, 257])) as id",
            "models/m.yml": json.dumps(properties),
        }
    )
    clickhouse_project.run("build", code=1)
    tested = [result for result in clickhouse_project.results()["results"] if result["unique_id"].startswith("test")]
    failures = {result["unique_id"].split(".")[2].split("_")[0]: result["failures"] for result in tested}
    assert failures == {"not": 0, "unique": 0, "relationships": 2}


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"severity": "warn"}, ("warn", 2)),
        ({"error_if": ">2"}, ("warn", 2)),
        ({"error_if": ">2", "warn_if": ">2"}, ("pass", 0)),
        ({"error_if": ">1", "warn_if": ">5"}, ("fail", 2)),
        ({"where": "parent = 9"}, ("fail", 1)),
        ({"where": "status = 'ok'"}, ("pass", 0)),
        ({"limit": 1}, ("fail", 1)),
        ({"fail_calc": "count(*) * 1.5"}, ("fail", 3)),
    ],
)
def test_severity_thresholds_and_filters(project, config, expected):
    status, failures = run_test(project, "id", {"not_null": {"config": config}}, code=int(expected[0] == "fail"))
    assert status == expected[0]
    assert status == "pass" or failures == expected[1]


@pytest.mark.parametrize(
    ("config", "flags", "kind"),
    [
        ({"store_failures": True}, [], "BASE TABLE"),
        ({}, ["--store-failures"], "BASE TABLE"),
        ({"store_failures_as": "view"}, [], "VIEW"),
    ],
)
def test_failures_are_stored(any_project, config, flags, kind):
    for _ in range(2):
        run_test(any_project, "id", {"unique": {"config": config}}, *flags, code=1)
    assert any_project.relations() == {"s": "BASE TABLE", "unique_s_id": kind}
    stored = f"{any_project.schema}_dbt_test__audit.unique_s_id"
    assert any_project.query(f"select unique_field, n_records from {stored}") == [(2, 2)]


def test_a_projects_own_generic_test(project):
    macro = """
        {% test below(model, column_name, bound) %} from {{ model }} where {{ column_name }} >= {{ bound }}
        {% endtest %}
    """
    project.write({"tests/generic/below.sql": macro})
    assert run_test(project, "parent", {"below": {"arguments": {"bound": "{{ var('bound', 5) }}"}}}, code=1) == (
        "fail",
        2,
    )


def test_a_singular_test_may_use_an_ephemeral_model(project):
    project.write(
        {
            "models/e.sql": "{{ config(materialized='ephemeral') }} select unnest([1, -1, -2]) as n",
            "tests/positive.sql": "select * from {{ ref('e') }} where n < 0; -- none expected",
        }
    )
    project.run("test", code=1)
    assert project.results()["results"][0]["failures"] == 2


def test_a_fail_calc_that_gives_no_number_is_an_error(project):
    test = {"unique": {"config": {"fail_calc": "sum(n_records)", "where": "id = 1"}}}
    assert run_test(project, "id", test, code=1)[0] == "error"
