"""Snapshots and seeds are tested before they are published, also where the project overrides their macros."""

import pytest
from support.snapshots import CHECK, Snapshots

NO_NEGATIVE = "select * from {{ ref('s') }} where v < 0"
OWN_STEPS = {
    "built_in": "",
    "staging": """
        {% macro snapshot_staging_table(strategy, source_sql, target_relation) %}
          {{ dbt.default__snapshot_staging_table(strategy, source_sql, target_relation) }}
        {% endmacro %}
    """,
    "merge": """
        {% macro snapshot_merge_sql(target, source, insert_cols) %}
          {{ dbt[adapter.type() ~ '__snapshot_merge_sql'](target, source, insert_cols) }}
        {% endmacro %}
    """,
}
OWN_LOAD = """
    {% macro load_csv_rows(model, table) %}
      {% for row in table.rows %}{% do run_query('insert into %s values (%s)' % (this, row[0])) %}{% endfor %}
    {% endmacro %}
"""


@pytest.fixture(params=["project", "server_project"])
def both(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("steps", OWN_STEPS)
def test_a_snapshot_that_fails_a_test_keeps_its_rows_and_its_columns(both, steps):
    shots = Snapshots(both)
    both.write({"macros/own.sql": OWN_STEPS[steps], "tests/no_negative.sql": NO_NEGATIVE})
    shots.define("s", CHECK)

    def build(today, columns, rows, code):
        both.replace_table("raw", columns, rows)
        return both.run("build", "--test-before-publish", *shots.command(today)[1:], code=code).out

    build(5, "id int, v int", [(1, -1)], 1)
    assert "s" not in both.relations()
    build(10, "id int, v int", [(1, 1)], 0)
    columns = both.columns("s")
    wider = "id int, v double, fresh int"
    build(20, wider, [(1, -1.5, 7)], 1)
    assert (both.columns("s"), shots.versions("s")) == (columns, [(1, 1, 10, None)])
    build(30, wider, [(1, 1.5, 7)], 0)
    assert "PASS=2" in build(40, wider, [(1, 1.5, 7)], 0)
    assert shots.versions("s", "v, fresh") == [(1, None, 10, 30), (1.5, 7, 30, None)]
    assert not shots.leftovers()


def test_a_seed_that_the_projects_macros_load_is_tested_before_it_is_published(both):
    def build(value, code):
        both.write({"seeds/s.csv": f"v\n{value}\n"})
        both.run("build", "--test-before-publish", code=code)

    both.write({"macros/own.sql": OWN_LOAD, "tests/no_negative.sql": NO_NEGATIVE})
    build(-1, 1)
    assert "s" not in both.relations()
    build(1, 0)
    build(-2, 1)
    assert both.rows("s") == [(1,)]
    build(3, 0)
    assert both.rows("s") == [(3,)]
    assert set(both.relations()) == {"s"}
