"""Built-in macros that only a project's own code calls."""

import pytest

APPENDING = """
    {% materialization appending, default %}
      {% set existing = load_cached_relation(this) %}
      {% set batch = make_temp_relation(this) %}
      {% if existing %}
        {% do run_query(create_table_as(true, batch, sql)) %}
        {% set policy = incremental_validate_on_schema_change(config.get('on_schema_change')) %}
        {% set columns = process_schema_changes(policy, batch, existing) or adapter.get_columns_in_relation(existing) %}
      {% endif %}
      {% call statement('main') %}
        {{ get_insert_into_sql(this, batch, columns) if existing else create_table_as(false, this, sql) }}
      {% endcall %}
      {{ return({'relations': [this]}) }}
    {% endmaterialization %}
"""


@pytest.mark.parametrize(
    ("policy", "query", "rows"),
    [
        ("ignore", "select 2 as id, 6 as old, 7 as new", [(1, 5), (2, 6)]),
        ("append_new_columns", "select 2 as id, 7 as new", [(1, 5, None), (2, None, 7)]),
        ("sync_all_columns", "select 2.5::double as id, 7 as new", [(1, None), (2.5, 7)]),
        ("fail", "select 2 as id, 7 as new", [(1, 5)]),
    ],
)
def test_a_projects_materialization_can_follow_schema_changes(project, policy, query, rows):
    config = f"{{{{ config(materialized='appending', on_schema_change='{policy}') }}}}"
    project.write({"macros/appending.sql": APPENDING, "models/m.sql": config + "select 1 as id, 5 as old"})
    project.run("run")
    project.write({"models/m.sql": config + query})
    out = project.run("run", code=int(policy == "fail")).out
    assert ("column new exists in model but not in target table" in out) == (policy == "fail")
    assert project.rows("m") == rows


def test_ranges_of_dates(project):
    calls = "{{ partition_range('20240228, 20240301') }} {{ dates_in_range('2024-01-31', in_fmt='%Y-%m-%d') }}"
    assert "['20240228', '20240229', '20240301'] ['20240131']" in project.run("compile", "--inline", calls).out
