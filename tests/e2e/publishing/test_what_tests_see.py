"""How a test reaches an unpublished write, and what it cannot do to it."""

import pytest

GOOD = [(1, "a"), (2, "b")]
BAD = [*GOOD, (3, "c"), (4, "a")]
MENDED = [*GOOD, (3, "c"), (4, "d")]
RELATED = """
    models:
      - name: fact
        columns:
          - name: id
            data_tests: [{relationships: {arguments: {to: "ref('dim')", field: id}}}]
"""
RELATION_TEST = "relationships_fact_id__id__ref_dim_"


@pytest.mark.parametrize("threads", [1, 4])
def test_a_test_of_two_models_holds_back_the_one_that_declares_it(shop, threads):
    shop.project.write({"models/schema.yml": RELATED})
    shop.model("select * from raw_dim", name="dim")
    for facts, dims, code, published in [
        (GOOD, GOOD, 0, GOOD),
        (MENDED, MENDED[:3], 1, GOOD),
        (MENDED, MENDED, 0, MENDED),
    ]:
        shop.fill(facts)
        shop.fill(dims, "raw_dim")
        shop.build("--threads", threads, code=code)
        assert (shop.rows(), shop.rows("dim")) == (published, dims)


def test_a_test_of_a_model_and_its_child_holds_back_the_child(duck):
    duck.project.write({"models/schema.yml": RELATED})
    duck.model("select * from {{ ref('fact') }} where id < 3", name="dim")
    duck.build("--threads", 1)
    duck.fill(MENDED)
    duck.build(code=1)
    assert duck.statuses() == {"fact": "success", "dim": "error", RELATION_TEST: "fail"}


def test_a_model_is_tested_against_the_old_rows_of_one_that_was_held_back(duck):
    duck.project.write({"models/schema.yml": RELATED})
    duck.model(name="dim")
    duck.test("few", "select * from {{ ref('dim') }} where id > 3")
    duck.build()
    duck.fill(MENDED)
    duck.build(code=1)
    assert duck.rows() == duck.rows("dim") == GOOD


def test_a_test_reads_the_new_rows_through_an_ephemeral_model(shop):
    names = "{{ adapter.get_columns_in_relation(ref('fact')) | map(attribute='name') | join(', ') }}"
    shop.model(f"select {names} from {{{{ ref('fact') }}}}", name="passing", materialized="ephemeral")
    shop.model("select * from {{ ref('passing') }}", name="child")
    shop.test("few", "select * from {{ ref('passing') }} where id > 3")
    shop.build()
    assert shop.rows("child") == GOOD
    shop.fill(MENDED)
    shop.build(code=1)
    assert shop.rows() == GOOD


def test_a_views_test_holds_back_the_table_that_the_view_shows(shop):
    shop.model("select * from {{ ref('fact') }}", name="near", materialized="view")
    shop.model("select * from {{ ref('near') }}", name="far", materialized="view")
    shop.test("few", "select * from {{ ref('far') }} where id > 3")
    shop.build()
    shop.fill(MENDED)
    shop.build(code=1)
    assert shop.rows("far") == GOOD
    assert {name: shop.statuses()[name] for name in ("fact", "few", "far")} == {
        "fact": "error",
        "few": "fail",
        "far": "skipped",
    }
    shop.fill(MENDED[:3])
    shop.build()
    assert shop.rows("far") == MENDED[:3]
    assert set(shop.project.relations()) == {"raw", "fact", "near", "far"}


def test_a_broken_view_does_not_hold_back_its_table(shop):
    shop.model("select * from {{ ref('fact') }}", name="near", materialized="view")
    shop.test("few", "select * from {{ ref('near') }} where id > 9")
    shop.build()
    shop.fill(MENDED)
    shop.model("select no_such_column from {{ ref('fact') }}", name="near", materialized="view")
    assert "The test few cannot run before fact is published" in shop.build(code=1)
    assert shop.rows() == MENDED


def test_a_view_that_is_not_selected_shows_the_new_rows_to_a_test(shop):
    shop.model("select * from {{ ref('fact') }}", name="near", materialized="view")
    shop.test("same", "select id from {{ ref('fact') }} where id not in (select id from {{ ref('near') }})")
    shop.build()
    shop.fill(MENDED)
    shop.build("--select", "fact")
    assert shop.statuses()["same"] == "pass"


@pytest.mark.parametrize(
    "source",
    [
        "{{ ref('fact').schema }}.{{ ref('fact').identifier }}",
        "{{ target.schema }}.fact -- {{ ref('fact') }}\n",
        "{{ load_relation(ref('fact')) or ref('fact') }}",
    ],
)
def test_a_test_that_spells_out_the_name_reads_the_new_rows(house, source):
    house.test("few", f"select * from {source} where id > 3")
    house.build()
    house.fill(MENDED)
    house.build(code=1)
    assert house.statuses()["few"] == "fail"


@pytest.mark.parametrize(
    "commit",
    ["{% do adapter.commit() %}", "{% do run_query('commit') %}", "{% do run_query('select 1; commit; begin') %}"],
)
def test_a_test_cannot_commit_the_models_rows(duck, commit):
    duck.test("a_commits", commit + "select * from {{ ref('fact') }} where false")
    duck.build()
    duck.fill(BAD)
    duck.build(code=1)
    assert duck.statuses()["a_commits"] == "pass"
    assert duck.rows() == GOOD


@pytest.mark.parametrize("hook", ["commit", "{% do adapter.commit() %}", "delete from {{ this }} where id = 3; commit"])
def test_a_post_hook_cannot_commit_ahead_of_the_tests(duck, hook):
    duck.model(post_hook=hook)
    duck.build()
    duck.fill(BAD)
    duck.build(code=1)
    assert duck.rows() == GOOD


@pytest.mark.parametrize("materialized", ["table", "incremental"])
def test_tests_see_what_a_post_hook_does_to_the_table_and_it_happens_once(shop, materialized):
    update = "update {{ this }} set" if shop.on_duckdb else "alter table {{ this }} update"
    hooks = ["delete from {{ this }} where id = 4", f"{update} v = concat(v, '!') where id = 3"]
    shop.model(NEW_ROWS, materialized=materialized, post_hook=hooks)
    shop.build()
    shop.fill(BAD)
    shop.build()
    assert shop.rows() == [*GOOD, (3, "c!")]


NEW_ROWS = "select * from raw {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"


@pytest.mark.parametrize("kind", ["table", "view"])
def test_stored_failures_outlast_the_write_that_was_held_back(shop, kind):
    query = "select id, v, [id] as ids from {{ ref('fact') }} where id > 2"
    shop.test("few", f"{{{{ config(store_failures_as='{kind}') }}}} {query}")
    shop.build()
    assert shop.project.relations()["few"] == {"table": "BASE TABLE", "view": "VIEW"}[kind]
    assert shop.stored("few") == []
    shop.fill([*GOOD, (3, None), (4, "it's")])
    assert "See test failures" in shop.build(code=1)
    assert shop.rows() == GOOD
    assert shop.stored("few") == [(3, None, [3]), (4, "it's", [4])]


def test_the_stored_failures_of_a_test_that_passes_are_emptied(shop):
    shop.fill(BAD)
    shop.build("--store-failures", code=1)
    assert shop.stored("unique_fact_v") == [("a", 2)]
    shop.fill([(None, "a")])
    shop.build("--store-failures", code=1)
    assert (shop.stored("unique_fact_v"), shop.stored("not_null_fact_id")) == ([], [(None, "a")])


def test_failures_can_be_stored_in_another_database(duck):
    other = duck.project.root / "other.duckdb"
    duck.project.profile(attach=[{"path": str(other), "alias": "other"}])
    config = "{{ config(store_failures=true, database='other', severity='warn') }}"
    duck.test("few", config + "select * from {{ ref('fact') }} where id > 1")
    duck.build()
    assert duck.project.query(f"attach '{other}'; select * from other.main_dbt_test__audit.few") == [(2, "b")]


def test_a_projects_own_test_materialization_runs_before_publishing(shop):
    own = """
        {% materialization test, default %}
          {% call statement('main', fetch_result=true) %}
            select count(*) as failures, count(*) > 0 as should_warn, count(*) > 0 as should_error from ({{ sql }})
          {% endcall %}
          {% do adapter.commit() %}
        {% endmaterialization %}"""
    shop.project.write({"macros/own.sql": own})
    shop.build()
    shop.fill(BAD)
    shop.build(code=1)
    assert shop.rows() == GOOD


def test_a_version_of_a_model_is_held_back_with_its_where_config(shop):
    schema = """
        models:
          - name: fact
            latest_version: 1
            versions: [{v: 1, defined_in: fact}]
            columns: [{name: v, data_tests: [{unique: {config: {where: id < 9}}}]}]
    """
    shop.project.write({"models/schema.yml": schema})
    shop.fill([*GOOD, (9, "a")])
    shop.build()
    shop.fill(BAD)
    shop.build(code=1)
    assert shop.rows("fact_v1") == [*GOOD, (9, "a")]


def test_the_empty_flag_builds_and_tests_no_rows(shop):
    shop.model("select * from {{ ref('fact') }}", name="child")
    shop.test("none", "select * from {{ ref('child') }}")
    shop.build("--empty")
    assert shop.rows("child") == []
