"""Views, tables, ephemeral models, hooks and a project's own materializations."""

import re
import subprocess
from pathlib import Path

import pytest

TABLE = "{{ config(materialized='table') }}"
EPHEMERAL = "{{ config(materialized='ephemeral') }}"


def test_a_model_changes_between_view_and_table(project):
    for number, (config, kind) in enumerate([("", "VIEW"), (TABLE, "BASE TABLE"), (TABLE, "BASE TABLE"), ("", "VIEW")]):
        project.write({"models/m.sql": f"{config} select {number} as n;", "models/child.sql": "from {{ ref('m') }}"})
        project.run("run")
        assert project.relations() == {"m": kind, "child": "VIEW"}
        assert project.rows("child") == [(number,)]


def test_a_table_may_read_its_old_self(project):
    project.query("create table m as select 1 as n")
    project.write({"models/m.sql": TABLE + "select n + 1 as n from {{ this }}"})
    project.run("run")
    assert project.rows("m") == [(2,)]


@pytest.mark.parametrize(
    "query",
    [
        "select n from {{ ref('b') }}",
        "-- with a comment\nwith x as (from {{ ref('b') }}) select n from x",
        "with recursive x(n) as (select n from {{ ref('b') }} union all select n + 1 from x where n < 0) from x",
        "select b.n from {{ ref('b') }} as b, {{ ref('a') }} as a",
    ],
)
def test_ephemeral_models_become_ctes(project, query):
    project.write(
        {
            "models/a.sql": EPHEMERAL + "select 1 as n; -- one",
            "models/b.sql": EPHEMERAL + "with y as (from {{ ref('a') }}) select n + 1 as n from y -- two",
            "models/m.sql": query,
        }
    )
    project.run("run")
    assert project.relations() == {"m": "VIEW"}
    assert project.rows("m") == [(2,)]


def test_hooks_run_in_order_around_the_transaction(project):
    project.query("create table audit (what text)")
    note = "insert into audit values ('{}')".format
    config = {
        "pre_hook": [note("pre"), {"sql": note("first"), "transaction": False}],
        "post_hook": [{"sql": note("last"), "transaction": False}, note("post {{ this.name }}"), "-- nothing"],
    }
    project.write({"models/m.sql": f"{{{{ config(materialized='table', **{config}) }}}} select count(*) from audit"})
    project.run("run")
    assert project.query("from audit") == [("first",), ("pre",), ("post m",), ("last",)]
    assert project.rows("m") == [(2,)]


def test_what_a_hook_sets_does_not_reach_the_next_model(project):
    project.write(
        {
            "models/a.sql": TABLE + "{{ config(pre_hook='set variable v = 1') }} select getvariable('v') as v",
            "models/b.sql": TABLE + "select getvariable('v')::int as v from {{ ref('a') }}",
        }
    )
    project.run("run", "--threads", "1")
    assert (project.rows("a"), project.rows("b")) == ([(1,)], [(None,)])


def test_sql_header_comments_and_indexes(project):
    project.write(
        {
            "models/m.sql": """
                {{ config(materialized='table', indexes=[{'columns': ['n']}]) }}
                {{ config(persist_docs={'relation': true, 'columns': true}) }}
                {% call set_sql_header(config) %} create temp macro twice(x) as 2 * x; {% endcall %}
                select twice(2) as n""",
            "models/m.yml": """models: [{name: m, description: "it's $$", columns: [{name: N, description: "a'b"}]}]""",
        }
    )
    for _ in range(2):
        project.run("run")
    assert project.rows("m") == [(4,)]
    assert project.query("select comment, index_count from duckdb_tables()") == [("it's $$", 1)]
    assert project.query("select comment from duckdb_columns() where table_name = 'm'") == [("a'b",)]


def test_names_stay_text(project):
    project.write(
        {"models/m.sql": """{{ config(materialized='incremental', alias='a"b; --', schema="o'x") }} select 1"""}
    )
    for _ in range(2):
        project.run("run")
    assert project.rows('"main_o\'x"."a""b; --"') == [(1,), (1,)]


def test_empty_reads_no_rows(project):
    project.write({"seeds/s.csv": "n\n1\n", "models/m.sql": TABLE + "select s.n from {{ ref('s') }} as s"})
    project.run("seed")
    project.run("run", "--empty")
    assert (project.columns("m"), project.rows("m")) == ({"n": "INTEGER"}, [])


def test_built_in_materializations_call_a_projects_macros(project):
    macro = """{% macro duckdb__create_table_as(temporary, relation, sql) %}
        create table {{ relation }} as select *, 'stamped' as stamp from ({{ sql }}) {% endmacro %}"""
    project.write({"macros/m.sql": macro, "models/m.sql": TABLE + "select 1"})
    project.run("run")
    assert project.rows("m") == [(1, "stamped")]


@pytest.mark.parametrize("header", ["doubled, default", "table, adapter='duckdb'"])
def test_a_projects_own_materialization(project, header):
    macro = """
        {% materialization HEADER %}
          {% set target = this.incorporate(type='table') %}
          {% set draft = make_intermediate_relation(target) %}
          {{ run_hooks(pre_hooks) }}
          {% call statement('main') %}{{ create_table_as(false, draft, sql ~ ' union all ' ~ sql) }}{% endcall %}
          {% do drop_relation_if_exists(load_cached_relation(this)) %}
          {% do adapter.rename_relation(draft, target) %}
          {% do adapter.commit() %}
          {{ return({'relations': [target]}) }}
        {% endmaterialization %}"""
    model = f"{{{{ config(materialized='{header.split(',')[0]}') }}}} select 1"
    project.write({"macros/m.sql": macro.replace("HEADER", header), "models/m.sql": model})
    for _ in range(2):
        project.run("run")
    assert project.rows("m") == [(1,), (1,)]


def test_many_models_on_many_threads(project):
    kinds = ["table", "view", "incremental"]
    project.write({"models/m0.sql": "select 0 as n"})
    for i in range(1, 60):
        config = f"{{{{ config(materialized='{kinds[i % 3]}', unique_key='n') }}}}"
        project.write({f"models/m{i}.sql": config + f"select n + 1 as n from {{{{ ref('m{i // 4}') }}}}"})
    for _ in range(3):
        project.run("run", "--threads", "8")
    assert project.rows("m59") == [(3,)]
    assert len(project.relations()) == 60


def test_a_sql_error_points_at_the_models_own_line(project):
    project.write(
        {
            "macros/m.sql": "{% macro three_lines() %}1 as a,\n2 as b,\n3 as c{% endmacro %}",
            "models/m.sql": TABLE + "\nselect\n  {{ three_lines() }},\n  nmae\nfrom (select 1 as name)",
        }
    )
    out = project.run("run", code=1).out
    assert "Database Error in model m (models/m.sql)" in out
    assert "--> models/m.sql:4:3" in out
    assert "4 |   nmae" in out


def test_a_sql_error_in_a_macros_output_points_at_the_compiled_file(project):
    project.write({"macros/m.sql": "{% macro bad() %}1 +* 1{% endmacro %}", "models/m.sql": "select\n{{ bad() }}\n, 2"})
    assert "--> target/compiled/shop/models/m.sql:2" in project.run("run", code=1).out


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"models/m.sql": "{{ config(materialized='tabel') }} select 1"}, "Did you mean 'table'?"),
        ({"models/m.sql": "-- nothing"}, "The query is empty"),
    ],
)
def test_what_cannot_be_built_is_named(project, files, words):
    project.write(files)
    assert words in project.run("run", code=1).out


def test_the_demo(project):
    script = Path(__file__).parents[2] / "examples/demo.sh"
    out = subprocess.run([script, project.binary], capture_output=True, text=True, check=True).stdout
    counts = [line.split("[INSERT ")[1].split()[0] for line in out.splitlines() if "OK created sql incremental" in line]
    assert counts == ["5", "0", "1", "6", "0"]
    found, repaired, patched = out.split("$ flowstone verify")[1:]
    assert re.findall(r"latest_clicks \.+ \[(OK|UNCHANGED|PATCH)", repaired) == ["OK", "UNCHANGED", "PATCH"]
    assert "MATCH main.latest_clicks [" in patched
    assert "DRIFT main.fact_orders: 1 missing" in found
    assert "missing: order_id = 7" in found
    assert "REPAIRED main.fact_orders: 1 missing" in repaired


def test_run_query_gives_the_rows_of_the_last_statement(project):
    query = "select 1; create temporary table t as select ';' as a; select a from t; -- done"
    project.write({"models/m.sql": f"""select '{{{{ run_query("{query}")[0][0] if execute }}}}' as a"""})
    project.run("run")
    assert project.rows("m") == [(";",)]


def test_a_post_hook_can_load_the_main_result(project):
    hook = "create table audit as select {{ load_result('main').response.rows_affected if execute }} as n"
    project.write({"models/m.sql": f"""{{{{ config(materialized='table', post_hook="{hook}") }}}} from range(3)"""})
    project.run("run")
    assert project.rows("audit") == [(3,)]
