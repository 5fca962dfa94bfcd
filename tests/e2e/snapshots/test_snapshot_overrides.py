"""A project's own snapshot steps and materialization."""

from support.snapshots import CHECK, TIMESTAMP, Snapshots, day

AUDITED_MERGE = """
{% macro snapshot_merge_sql(source, target, insert_cols) %}
  insert into audit select '{{ target.identifier }}', dbt_change_type from {{ source }};
  {{ dbt[adapter.type() ~ '__snapshot_merge_sql'](target, source, insert_cols) }}
{% endmacro %}
"""
LATEST_ONLY = """
{% macro snapshot_staging_table(strategy, source_sql, target_relation) %}
  {% set latest = 'select * from (%s) as q qualify row_number() over (partition by id order by changed desc) = 1' %}
  {{ dbt.default__snapshot_staging_table(strategy, latest % source_sql, target_relation) }}
{% endmacro %}
"""
MATERIALIZATION = """
{% materialization snapshot, default %}
  {% set exists, table = get_or_create_relation(model.database, model.schema, model.alias, 'table') %}
  {% set strategy = strategy_dispatch(config.get('strategy'))(model, 'snapshotted_data', 'source_data', {}, exists) %}
  {% if exists %}
    {% set names = config.get('snapshot_table_column_names') %}
    {% do adapter.assert_valid_snapshot_target_given_strategy(table, names, strategy) %}
    {% do check_time_data_types(snapshot_staging_table(strategy, sql, table)) %}
    {% set staging = build_snapshot_staging_table(strategy, sql, table) %}
    {% set staged = adapter.get_columns_in_relation(staging) | map(attribute='name') | list %}
    {% do log('staged ' ~ staged | join(' '), true) %}
    {% set marks = ['dbt_change_type', 'dbt_unique_key'] %}
    {% do create_columns(table, adapter.get_missing_columns(staging, table) | rejectattr('name', 'in', marks) | list) %}
    {% set main = snapshot_merge_sql(table, staging, staged | reject('in', marks) | list) %}
  {% else %}
    {% set main = create_table_as(false, table, build_snapshot_table(strategy, sql)) %}
  {% endif %}
  {% call statement('main') %}{{ main }}{% endcall %}
  {% do adapter.commit() %}
  {% do post_snapshot(staging) if exists %}
  {{ return({'relations': [table]}) }}
{% endmaterialization %}
"""


def test_an_overridden_merge_keeps_one_current_version_and_no_overlap(any_project):
    shots = Snapshots(any_project)
    any_project.write({"macros/own.sql": AUDITED_MERGE})
    any_project.replace_table("audit", "name text, kind text", [])
    shots.define("t", TIMESTAMP, hard_deletes="invalidate")
    shots.define(
        "c", CHECK, hard_deletes="new_record", unique_key=["id"], dbt_valid_to_current="cast('2020-04-09' as timestamp)"
    )
    shots.take(10, [(1, "a", day(1)), (2, "b", day(1)), (None, "n", day(1))])
    assert "INSERT 2, UPDATE 2" in shots.take(20, [(1, "b", day(15)), (3, "c", day(2)), (None, "n", day(1))])
    assert any_project.query("select kind, count(*) from audit where name = 't' group by kind order by kind") == [
        ("delete", 1),
        ("insert", 2),
        ("update", 1),
    ]
    returned = [(1, "b", day(15)), (2, "b", day(1)), (3, "c", day(2)), (None, "n", day(1))]
    shots.take(30, returned)
    shots.take(31, returned)
    assert "left as it is" in shots.take(40, [], "--empty")
    assert "duplicate values of the unique_key" in shots.take(50, returned * 2, code=1)

    assert shots.versions("t") == [
        *[(1, "a", 1, 15), (1, "b", 15, None)],
        *[(2, "b", 1, 20), (2, "b", 30, None)],
        *[(3, "c", 2, None), (None, "n", 1, None)],
    ]
    assert shots.versions("c", "id, dbt_is_deleted") == [
        *[(1, "False", 10, 20), (1, "False", 20, 100)],
        *[(2, "False", 10, 20), (2, "False", 30, 100), (2, "True", 20, 30)],
        *[(3, "False", 20, 100), (None, "False", 10, 100)],
    ]
    assert any_project.query("select count(distinct dbt_scd_id) from t") == [(6,)]


def test_an_overridden_staging_table_decides_what_changed(any_project):
    shots = Snapshots(any_project)
    any_project.write({"macros/own.sql": LATEST_ONLY})
    shots.define("s", TIMESTAMP)
    shots.take(10, [(1, "a", day(1))])
    rows = [(1, "b", day(2), 7), (1, "c", day(3), 8), (2**40, "d", day(4), 9)]
    shots.take(20, rows, columns="id bigint, v text, changed timestamp, n int")
    assert shots.versions("s", "id, v, n") == [(1, "a", None, 1, 3), (1, "c", 8, 3, None), (2**40, "d", 9, 4, None)]
    assert not shots.leftovers()


def test_tables_can_be_exchanged_by_names_that_are_text(server_project):
    server_project.replace_table("a", "n int", [(1,)])
    server_project.replace_table("b", "n int", [(2,)])
    server_project.write({"macros/own.sql": "{% macro swap() %}{{ exchange_tables_atomic('a', 'b') }}{% endmacro %}"})
    server_project.run("run-operation", "swap")
    assert server_project.rows("a") == [(2,)]


def test_a_materialization_is_built_from_the_steps(any_project):
    shots = Snapshots(any_project)
    any_project.write({"macros/own.sql": MATERIALIZATION})
    shots.define("s", CHECK, hard_deletes="invalidate", snapshot_meta_column_names={"dbt_scd_id": "sid"})
    shots.take(10, [(1, "a", None), (2, "b", None)])
    out = shots.take(20, [(1, "b", None)])
    assert "staged dbt_change_type id v changed dbt_unique_key dbt_updated_at dbt_valid_from dbt_valid_to sid\n" in out
    shots.take(30, [], "--empty")
    assert shots.versions("s") == [(1, "a", 10, 20), (1, "b", 20, None), (2, "b", 10, 20)]
    assert not shots.leftovers()
    shots.define("s", CHECK)
    assert 'missing "dbt_scd_id"' in shots.take(40, [], code=1)


def test_an_overridden_merge_does_not_run_after_the_mark_of_current_versions_has_changed(any_project):
    shots = Snapshots(any_project)
    any_project.write({"macros/own.sql": AUDITED_MERGE})
    any_project.replace_table("audit", "name text, kind text", [])
    shots.define("s", CHECK, dbt_valid_to_current="cast('2020-04-09' as timestamp)")
    shots.take(10, [(1, "a", None)])
    shots.define("s", CHECK)
    assert "dbt_valid_to_current" in shots.take(20, [(1, "a", None)], code=1)
    assert shots.versions("s") == [(1, "a", 10, 100)]


def test_a_materialization_that_is_built_from_the_steps_rounds_no_value_and_no_time(any_project):
    shots = Snapshots(any_project)
    any_project.write({"macros/own.sql": MATERIALIZATION})
    shots.define("s", TIMESTAMP)
    shots.take(10, [(1, 2, "2020-01-01"), (None, 7, "2020-01-01")], columns="id int, v int, changed date")
    noon = day(2).replace(hour=12)
    shots.take(20, [(1, 2.5, noon), (None, 7, day(1))], columns="id int, v double, changed timestamp")
    assert any_project.query("select v, dbt_valid_from, dbt_valid_to from s order by v") == [
        (2, day(1), noon),
        (2.5, noon, None),
        (7, day(1), None),
    ]


def test_the_staging_table_is_made_from_one_evaluation_of_the_query(any_project):
    shots = Snapshots(any_project)
    any_project.write({"macros/own.sql": AUDITED_MERGE})
    any_project.replace_table("audit", "name text, kind text", [])
    coin = "random() < 0.5" if shots.on_duckdb else "rand() % 2 = 0"
    shots.define("s", CHECK, query=f"select * from raw where v = 'a' or {coin}", hard_deletes="new_record")
    shots.take(10, [(key, "a", None) for key in range(200)])
    shots.take(20, [(key, "b", None) for key in range(200)])
    # Each key has either changed or gone, and never both or neither.
    assert any_project.query("select count(*), count(distinct id) from s where dbt_valid_to is null") == [(200, 200)]
    assert any_project.query("select count(*) from s") == [(400,)]
