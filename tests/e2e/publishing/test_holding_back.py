"""A write whose tests fail is never seen, and nothing is lost."""

import json
import signal

import pytest

GOOD = [(1, "a"), (2, "b")]
BAD = [*GOOD, (3, "c"), (4, "a")]
MENDED = [*GOOD, (3, "c"), (4, "d")]
NEW_ROWS = "select * from raw {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"


def test_a_failing_table_keeps_its_old_rows_and_its_children_are_skipped(shop):
    shop.model("select * from {{ ref('fact') }}", name="child")
    shop.build()
    shop.fill([*BAD, (None, "e")])
    out = shop.build(code=1)
    assert shop.rows() == shop.rows("child") == GOOD
    assert set(shop.project.relations()) == {"raw", "fact", "child"}
    assert shop.statuses() == {"fact": "error", "not_null_fact_id": "fail", "unique_fact_v": "fail", "child": "skipped"}
    message = shop.project.results()["results"][0]["message"]
    assert message.startswith("Held back by 2 failing tests: not_null_fact_id, unique_fact_v.")
    assert message in out and "HELD BACK" in out
    for result in shop.project.results()["results"]:
        assert "__flowstone" not in (result["compiled_code"] or "")
    assert "__flowstone" not in shop.project.read("target/compiled/shop/models/schema.yml/unique_fact_v.sql")


def test_a_first_build_that_fails_leaves_no_table(shop):
    shop.fill(BAD)
    shop.build(code=1)
    assert set(shop.project.relations()) == {"raw"}


def test_each_test_runs_once(shop):
    shop.build()
    assert shop.statuses() == {"fact": "success", "not_null_fact_id": "pass", "unique_fact_v": "pass"}
    assert shop.project.read("logs/dbt.log").count("having count(*) > 1") == 1


STRATEGIES = [
    "duckdb append",
    "duckdb delete+insert",
    "duckdb merge",
    "server append",
    "server legacy",
    "server delete+insert",
    "server insert_overwrite",
    "embedded delete+insert",
]


@pytest.mark.parametrize("choice", STRATEGIES)
def test_an_increment_is_tested_together_with_the_old_rows_and_loaded_once_mended(request, choice):
    engine, strategy = choice.split()
    project = request.getfixturevalue("project" if engine == "duckdb" else f"{engine}_project")
    shop = request.getfixturevalue("shop_in")(project)
    config = {"append": {}, "insert_overwrite": {"partition_by": "assumeNotNull(id)"}}.get(
        strategy, {"unique_key": "id"}
    )
    shop.model(NEW_ROWS, materialized="incremental", incremental_strategy=strategy, **config)
    shop.build()
    shop.fill(BAD)
    shop.build(code=1)
    assert shop.rows() == GOOD
    assert set(project.relations()) == {"raw", "fact"}
    shop.fill(MENDED)
    shop.build()
    assert shop.rows() == MENDED
    assert set(project.relations()) == {"raw", "fact"}


def test_a_new_column_is_tested_and_held_back_with_its_rows(shop):
    config = {"materialized": "incremental", "unique_key": "id", "on_schema_change": "append_new_columns"}
    shop.model(**config)
    shop.build()
    shop.model("select *, id - 1 as n from raw", **config)
    shop.test("positive", "select * from {{ ref('fact') }} where n < 1")
    shop.build(code=1)
    assert shop.statuses()["positive"] == "fail"
    assert list(shop.project.columns("fact")) == ["id", "v"]


def test_a_full_refresh_that_fails_keeps_the_table(shop):
    shop.model(NEW_ROWS, materialized="incremental")
    shop.build()
    shop.fill(BAD)
    shop.build("--full-refresh", code=1)
    assert shop.rows() == GOOD


def test_no_batch_of_a_microbatch_model_is_published_before_its_tests(shop):
    def fill(rows):
        shop.project.replace_table("events", "id int, v text", rows)

    def build(end, code=0):
        shop.build("--event-time-start", "2024-01-01", "--event-time-end", end, code=code)

    day = "cast('2023-12-31' as date) + cast(id as int)"
    shop.model(f"select *, {day} as day from events", name="dated", event_time="day")
    shop.model(
        "select * from {{ ref('dated') }}",
        materialized="incremental",
        incremental_strategy="microbatch",
        event_time="day",
        batch_size="day",
        begin="2024-01-01",
    )
    fill(GOOD)
    build("2024-01-03")
    fill(BAD)
    build("2024-01-05", code=1)
    assert [row[:2] for row in shop.rows()] == GOOD
    fill(MENDED)
    shop.project.run("build", "--select", "dated")
    shop.project.run("retry")
    build("2024-01-05")
    assert [row[:2] for row in shop.rows()] == MENDED


def test_a_seed_is_held_back(shop):
    files = {"seeds/schema.yml": "seeds: [{name: codes, columns: [{name: v, data_tests: [unique]}]}]"}
    shop.project.write({**files, "seeds/codes.csv": "id,v\n1,a\n2,b\n"})
    shop.build()
    shop.project.write({"seeds/codes.csv": "id,v\n1,a\n2,a\n"})
    shop.build(code=1)
    assert shop.rows("codes") == GOOD


def test_a_snapshot_is_held_back_and_records_no_bad_version(shop):
    shop.model("select 1 as id, 'a' as v")
    config = "{{ config(unique_key='id', strategy='check', check_cols='all') }}"
    shop.project.write({"snapshots/past.sql": f"{{% snapshot past %}}{config} select * from raw {{% endsnapshot %}}"})
    shop.test("no_x", "select * from {{ ref('past') }} where v = 'x'")
    shop.build()
    before = shop.rows("past")
    shop.fill([(1, "x"), (2, "b")])
    shop.build(code=1)
    assert shop.rows("past") == before
    shop.fill([(1, "z"), (2, "b")])
    shop.build()
    assert shop.project.query("select v from past where id = 1 order by v") == [("a",), ("z",)]


def test_a_view_keeps_its_old_query(shop):
    shop.model(materialized="view")
    shop.build()
    shop.model("select id, 'same' as v from raw", materialized="view")
    shop.build(code=1)
    assert shop.rows() == GOOD
    assert set(shop.project.relations()) == {"raw", "fact"}


def test_a_warning_publishes_unless_warnings_are_errors(shop):
    shop.test("few", "{{ config(severity='warn') }} select * from {{ ref('fact') }} where id > 2")
    shop.build()
    shop.fill(MENDED)
    shop.build("--warn-error", code=1)
    assert shop.rows() == GOOD
    assert "| 4  | d |" in shop.build()
    assert shop.rows() == MENDED


def test_a_test_that_errors_holds_the_model_back(shop):
    shop.build()
    shop.fill(MENDED)
    shop.test("a_broken", "select * from {{ ref('fact') }} where no_such_column = 1")
    shop.build(code=1)
    assert shop.rows() == GOOD
    assert shop.statuses() == {
        "fact": "error",
        "a_broken": "error",
        "not_null_fact_id": "pass",
        "unique_fact_v": "pass",
    }


def test_tests_after_an_error_that_ends_the_transaction_are_skipped(duck):
    duck.test("a_broken", "select * from {{ ref('fact') }} where cast(v as int) = 1")
    assert "An error ended its transaction" in duck.build(code=1)
    assert duck.statuses()["unique_fact_v"] == "skipped"
    assert set(duck.project.relations()) == {"raw"}


def test_fail_fast_still_reports_all_of_the_models_tests(duck):
    duck.fill([*BAD, (None, "e")])
    duck.build("--fail-fast", code=1)
    assert duck.statuses() == {"fact": "error", "not_null_fact_id": "fail", "unique_fact_v": "fail"}


def test_retry_repeats_the_tests_that_had_passed(duck):
    duck.fill(BAD)
    duck.build(code=1)
    duck.fill([(None, "a")])
    duck.project.run("retry", code=1)
    assert duck.statuses() == {"fact": "error", "not_null_fact_id": "fail", "unique_fact_v": "pass"}
    duck.fill(MENDED)
    duck.project.run("retry")
    assert duck.rows() == MENDED


@pytest.mark.parametrize(
    ("config", "flags", "is_held"),
    [
        ({"test_before_publish": True}, [], True),
        ({"meta": {"test_before_publish": True}}, [], True),
        ({"test_before_publish": False}, ["--test-before-publish"], False),
        ({"on_error": "continue"}, ["--test-before-publish"], True),
        ({}, [], False),
    ],
)
def test_the_config_outranks_the_flag(duck, config, flags, is_held):
    duck.model(**config)
    duck.fill(BAD)
    duck.project.run("build", *flags, code=1)
    assert ("fact" not in duck.project.relations()) == is_held


def test_the_environment_can_set_the_flag(duck):
    duck.fill(BAD)
    duck.project.run("build", code=1, env={"DBT_TEST_BEFORE_PUBLISH": "true"})
    assert "fact" not in duck.project.relations()


def test_a_config_that_is_not_a_flag_stops_the_run_before_anything_is_built(duck):
    duck.model(test_before_publish="yes please")
    assert "must be true or false" in duck.project.run("build", code=2).out
    assert "fact" not in duck.project.relations()


def test_run_says_that_it_publishes_without_the_tests(duck):
    duck.model(test_before_publish=True)
    duck.fill(BAD)
    assert "publishes without 2 tests: not_null_fact_id, unique_fact_v" in duck.project.run("run", "--warn-error").out
    assert duck.rows() == BAD


def test_a_materialized_view_is_named_and_tested_afterwards(house):
    house.model(f"select * from {house.project.schema}.raw", materialized="materialized_view")
    house.fill(BAD)
    assert "cannot hold back the model fact (models/fact.sql): it is a materialized view" in house.build(code=1)
    assert house.statuses() == {"fact": "success", "not_null_fact_id": "pass", "unique_fact_v": "fail"}


def test_a_projects_own_materialization_is_named_and_tested_afterwards(duck):
    own = """
        {% materialization plain, default %}
          {% call statement('main') %} create or replace table {{ this }} as {{ sql }} {% endcall %}
          {{ return({'relations': [this]}) }}
        {% endmaterialization %}"""
    duck.project.write({"macros/plain.sql": own})
    duck.model(materialized="plain")
    duck.fill(BAD)
    assert "cannot hold back the model fact (models/fact.sql): the project's materialization" in duck.build(code=1)
    assert duck.statuses()["unique_fact_v"] == "fail"


def test_the_starter_project_has_it_on(project):
    project.run("init", "fresh")
    root = project.root / "fresh"
    project.run("build", cwd=root)
    with (root / "seeds/raw_orders.csv").open("a") as seed:
        seed.write("5,Ada,lost,1,2026-02-01 00:00:00\n")
    assert "Held back by 1 failing test" in project.run("build", code=1, cwd=root).out
    shown = project.run("show", "-q", "--output", "json", "--inline", "select status from orders", cwd=root).out
    assert len(json.loads(shown)["show"]) == 4


def test_a_kill_during_a_test_publishes_nothing(duck):
    duck.model(NEW_ROWS, materialized="incremental")
    duck.build()
    duck.fill(MENDED)
    duck.test("slow", "select * from {{ ref('fact') }}, range(1000000000000) as r(i) where hash(i) = id")
    with duck.project.start("build", "--test-before-publish") as process:
        next(line for line in process.stdout if "START test slow" in line)
        process.kill()
    assert duck.rows() == GOOD
    duck.build("--exclude", "slow")
    assert duck.rows() == MENDED


def test_retry_after_an_interrupt_waits_for_the_tests_that_had_not_started(duck):
    duck.fill(BAD)
    duck.test("slow", "select * from {{ ref('fact') }}, range(1000000000000) as r(i) where hash(i) = id")
    with duck.project.start("build", "--test-before-publish") as process:
        next(line for line in process.stdout if "START test slow" in line)
        process.send_signal(signal.SIGINT)
        process.communicate()
    duck.test("slow", "select * from {{ ref('fact') }} where false")
    duck.project.run("retry", code=1)
    assert duck.statuses()["unique_fact_v"] == "fail"
    assert "fact" not in duck.project.relations()


def test_an_external_model_keeps_its_old_file(duck):
    file = duck.project.root / "fact.parquet"
    duck.model(materialized="external", location=str(file))
    duck.build()
    duck.fill(BAD)
    duck.build(code=1)
    assert duck.rows(f"'{file}'") == GOOD
