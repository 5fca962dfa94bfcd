"""A query that ClickHouse 26.7 cannot plan while it reorders joins."""


def test_joins_with_a_view_of_a_join_when_embedded(embedded_project):
    embedded_project.replace_table("t", "id int, n int", [(1, 2)])
    embedded_project.query("create view v as select a.id as id, b.n as n from t as a join t as b on a.id = b.id")
    joins = """
        {% macro joins() %}
          {% set setting = "select getSetting('query_plan_optimize_join_order_limit')" %}
          {% set before = run_query(setting)[0][0] %}
          {% set rows = run_query('select x.id as id, x.n as n, z.n as m from t as x join v as y on x.id = y.id
                                   left join v as z on y.n = z.n and x.id = z.id') %}
          {{ print('%s %s' % (rows[0] | list, run_query(setting)[0][0] == before)) }}
        {% endmacro %}"""
    embedded_project.write({"macros/joins.sql": joins})
    assert "[1, 2, 2] True" in embedded_project.run("run-operation", "joins").out
