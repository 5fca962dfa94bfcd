"""A project's own incremental materialization gets the guarantees of the built-in one from the macros that it calls."""

import pytest

STACKED = """
    {% materialization stacked, default %}
      {% set table = this.incorporate(type='table') %}
      {% if load_cached_relation(this) is none %}
        {% call statement('main') %}{{ create_table_as(false, table, sql) }}{% endcall %}
      {% else %}
        {% set batch = make_temp_relation(table).include(database=false, schema=false) %}
        {% do run_query(create_table_as(true, batch, sql)) %}
        {% set policy = config.get('on_schema_change') %}
        {% set columns = policy and process_schema_changes(policy, batch, table) %}
        {% set columns = columns or adapter.get_columns_in_relation(table) %}
        {% set write = adapter.get_incremental_strategy_macro(context, config.get('incremental_strategy')) %}
        {% set key = config.get('unique_key') %}
        {% call statement('main') %}
          {{ write(dict(target_relation=table, temp_relation=batch, unique_key=key, dest_columns=columns)) }}
        {% endcall %}
      {% endif %}
      {% do adapter.commit() %}
      {{ return({'relations': [table]}) }}
    {% endmaterialization %}
"""
STEPPED = """
    {% materialization stacked, default %}
      {% set old, strategy = load_cached_relation(this), config.get('incremental_strategy') %}
      {% if not old %}
        {% call statement('main') %}{{ create_table_as(false, this, sql) }}{% endcall %}
      {% elif strategy == 'append' %}
        {% call statement('main') %}{{ clickhouse__insert_into(old, sql, false) }}{% endcall %}
      {% elif strategy == 'legacy' %}
        {% set draft = make_intermediate_relation(old) %}
        {% do clickhouse__incremental_legacy(old, draft, none, 'id') %}
        {% do log('still %d rows' % run_query('select count() from ' ~ old)[0][0], true) %}
        {% do adapter.rename_relation(draft, old) %}
      {% else %}
        {% do clickhouse__incremental_delete_insert(old, 'id', []) %}
      {% endif %}
      {{ return({'relations': [this]}) }}
    {% endmaterialization %}
"""


@pytest.fixture(params=["project", "server_project"])
def both(request):
    return request.getfixturevalue(request.param)


def define(project, macro, **models):
    files = {
        f"models/{name}.sql": f"{{{{ config(materialized='stacked', {config}) }}}} select * from raw"
        for name, config in models.items()
    }
    project.write({"macros/stacked.sql": macro} | files)


def load(project, kind, rows, code=0):
    project.replace_table("raw", f"id int, amount {kind}", rows)
    return project.run("run", code=code).out


def stored(project, name):
    return project.query(f"select id, amount from {name} order by amount")


def test_a_strategys_macro_widens_a_column_and_matches_null_keys(both):
    define(
        both,
        STACKED,
        added="incremental_strategy='append'",
        keyed="incremental_strategy='delete+insert', unique_key='id', on_schema_change='ignore'",
    )
    load(both, "int", [(1, 1), (None, 2)])
    load(both, "double", [(None, 2.6)])
    assert stored(both, "added") == [(1, 1), (None, 2), (None, 2.6)]
    assert stored(both, "keyed") == [(1, 1), (None, 2.6)]

    assert load(both, "text", [(1, "many")], code=1).count("Type mismatch: column amount") >= 2
    assert stored(both, "keyed") == [(1, 1), (None, 2.6)]
    assert set(both.relations()) == {"raw", "added", "keyed"}


def test_syncing_columns_does_not_round_the_values_that_are_stored(both):
    define(both, STACKED, m="incremental_strategy='append', on_schema_change='sync_all_columns'")
    load(both, "double", [(1, 1.5)])
    load(both, "int", [(2, 2)])
    assert stored(both, "m") == [(1, 1.5), (2, 2)]


def test_a_merge_refuses_a_repeated_key(project):
    define(project, STACKED, m="incremental_strategy='merge', unique_key='id'")
    load(project, "int", [(1, 1)])
    assert "id = 2 (2 rows)" in load(project, "int", [(2, 2), (2, 3)], code=1)
    assert stored(project, "m") == [(1, 1)]


def test_an_operation_gets_the_guarantees_too(both):
    macro = """
        {% macro top_up() %}
          {% set table = adapter.get_relation(target.database, target.schema, 't') %}
          {% set batch = adapter.get_relation(target.database, target.schema, 'raw') %}
          {% do run_query(get_delete_insert_merge_sql(table, batch, 'id', adapter.get_columns_in_relation(table))) %}
        {% endmacro %}
    """
    both.write({"macros/top_up.sql": macro})
    both.replace_table("t", "id int, amount int", [(1, 1), (2, 2)])
    both.replace_table("raw", "id int, amount double", [(2, 2.6)])
    both.run("run-operation", "top_up")
    assert stored(both, "t") == [(1, 1), (2, 2.6)]


def test_compiling_a_strategys_sql_changes_no_table(project):
    project.replace_table("t", "amount int", [(1,)])
    project.replace_table("raw", "amount double", [(2.6,)])
    table, batch = (f"adapter.get_relation(target.database, 'main', '{name}')" for name in ("t", "raw"))
    call = f"get_insert_into_sql({table}, {batch}, adapter.get_columns_in_relation({table}))"
    assert "insert into" in project.run("compile", "--inline", f"{{{{ {call} if execute }}}}").out
    assert project.columns("t") == {"amount": "INTEGER"}


def test_clickhouses_strategy_macros_round_no_value(server_project):
    names = ["append", "legacy", "delete_insert"]
    define(server_project, STEPPED, **{f"by_{name}": f"incremental_strategy='{name}'" for name in names})
    load(server_project, "int", [(1, 1), (None, 2)])
    assert "still 2 rows" in load(server_project, "double", [(None, 2.6), (3, 3)])
    assert stored(server_project, "by_append") == [(1, 1), (None, 2), (None, 2.6), (3, 3)]
    assert stored(server_project, "by_legacy") == [(1, 1), (None, 2.6), (3, 3)]
    assert stored(server_project, "by_delete_insert") == [(1, 1), (None, 2.6), (3, 3)]


@pytest.mark.parametrize("engine", ["MergeTree", "Log"])
def test_clickhouses_legacy_macro_copies_the_stored_rows_once(server_project, engine):
    define(server_project, STEPPED, m=f"incremental_strategy='legacy', engine='{engine}'")
    load(server_project, "int", [(1, 1), (2, 2)])
    server_project.replace_table("raw", "id int, amount int", [(2, 5), (3, 6)])
    sent = server_project.run("run", "--debug").out
    assert stored(server_project, "m") == [(1, 1), (2, 5), (3, 6)]
    assert sent.count("max_partitions_per_insert_block = 0") == 1
    assert set(server_project.relations()) == {"raw", "m"}


def test_a_kill_after_the_delete_of_clickhouses_macro_loses_no_row(server_project, proxy):
    define(server_project, STEPPED, m="incremental_strategy='delete_insert'")
    load(server_project, "int", [(1, 1), (2, 2)])
    server_project.replace_table("raw", "id int, amount int", [(2, 20)])
    fault = proxy.fault("kill_after", match=r"^\s*(/\*.*?\*/\s*)?delete from")
    with server_project.start("run") as process:
        process.communicate()
    proxy.reset()
    assert fault.reached.is_set()
    load(server_project, "int", [(3, 30)])
    assert stored(server_project, "m") in ([(1, 1), (2, 2), (3, 30)], [(1, 1), (2, 20), (3, 30)])
