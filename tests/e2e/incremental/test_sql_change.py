"""The warning that a model's SQL has changed since its table was fully built."""

import json
import re

import pytest
from support.drift import only_new, write


@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_run_says_when_the_sql_has_changed(request, engine):
    project = request.getfixturevalue(engine)

    def says(*args, query=None, macro=None):
        if query:
            write(project, {"fact": (query, {"unique_key": "id"})})
        if macro:
            project.write({"macros/rate.sql": f"{{% macro rate() %}}{macro}{{% endmacro %}}"})
        out = project.run("run", *args).out
        return "has changed since" in out and "flowstone verify --select fact" in out

    query = (
        "select 1 as id, {{ rate() }} as r, '{{ invocation_id }}' as run, '{{ modules.datetime.datetime.now() }}' as t"
    )
    assert not says(query=query, macro="2")
    assert not says()
    assert not says(
        query="-- Why.\n{# How. #}" + query.replace(", ", ",\n  ").replace("select", "SELECT") + only_new("1 = 1")
    )
    assert says(macro="3")
    assert says()
    assert not says(macro="2 /* as before */")
    assert says(query=query.replace("1 as", "5 as"))
    assert not says("--full-refresh")
    assert not says()
    project.replace_table("fact", "id int, r int, run text, t text", [(1, 1, "", "")])
    assert not says(macro="4")


def warned(project, *args, env=None):
    """The names of the models of which a run says that their SQL has changed."""
    return sorted(re.findall(r"The SQL of model (\w+) .* has changed since", project.run("run", *args, env=env).out))


def set_vars(project, **values):
    project.write({"dbt_project.yml": json.dumps({"name": "shop", "profile": "shop", "vars": values})})


def keyed(**queries):
    return {name: (query, {"unique_key": "id"}) for name, query in queries.items()}


@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_a_changed_variable_warns_where_it_shapes_the_rows(request, engine):
    project = request.getfixturevalue(engine)
    models = keyed(
        product="select 1 as id, {{ var('days') * 24 }} as hours",
        branch="select 1 as id, {{ 1 if var('days') > 40 else 0 }} as long",
        executed="select 1 as id, {% if execute %} {{ var('days') + 1 }} {% else %} 0 {% endif %} as n",
        cutoff="select 1 as id, '{{ var('cutoff') }}' as cutoff",
        region="select 1 as id, '{{ env_var('REGION', 'north') }}' as region",
        lookback="select 1 as id " + only_new("id > {{ var('days') }}"),
    )
    write(project, models)
    by_days = ["branch", "executed", "product"]
    set_vars(project, days=30, cutoff="2020-01-01")
    assert warned(project) == []
    assert warned(project, "--vars", "{days: 30, other: 1}", env={"REGION": "north"}) == []
    assert warned(project, "--vars", "{days: 60}", env={"REGION": "hidden-south"}) == [*by_days, "region"]
    set_vars(project, days=60, cutoff="2021-01-01")
    assert warned(project) == sorted([*by_days, "cutoff"])
    assert warned(project, "--full-refresh", env={"REGION": "hidden-south"}) == []
    assert warned(project) == ["region"]
    ledger = "_flowstone._flowstone_ledger" if engine == "project" else "_flowstone_ledger"
    assert "hidden-south" not in str(project.query(f"select state from {ledger}"))


def test_what_differs_on_every_run_raises_no_warning(project):
    count = "run_query('select count(*) from raw').columns[0].values()[0] if execute else 0"
    models = keyed(
        clock="select 1 as id, {{ run_started_at.timestamp() }} as started",
        now="select 1 as id, {{ modules.datetime.datetime.now().microsecond }} as rendered",
        fetched=f"select 1 as id, {{{{ {count} }}}} as n",
        flag="select 1 as id, '{{ flags.FULL_REFRESH }}' as whole",
        window="select 1 as id where '{{ var('start', '2020-01-01') }}' < '{{ env_var('UNTIL', '2999-01-01') }}'",
        backfill="select 1 as id {% if var('start', none) %} where '{{ var('start') }}' > '' {% endif %}",
        asked="select 1 as id, {{ var.has_var('unset') }} as is_set, '{{ var('dag_run_id', 'manual') }}' as run",
        scheduled="select 1 as id, '{{ env_var('JOB_RUN_ID', 'manual') }}' as run",
    )
    write(project, models)
    project.replace_table("raw", "id int", [(1,)])
    assert warned(project, "--full-refresh") == []
    project.replace_table("raw", "id int", [(1,), (2,)])
    write(project, {name: (query + "\n-- A comment.", config) for name, (query, config) in models.items()})
    tonight = ("--vars", "{start: 2026-03-01, dag_run_id: nightly-9}")
    env = {"UNTIL": "2026-03-02 00:00:00", "JOB_RUN_ID": "417"}
    assert warned(project, *tonight, env=env) == []
    write(project, keyed(window=models["window"][0].replace("1 as", "2 as")))
    assert warned(project, *tonight, env=env) == ["window"]


@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_a_changed_view_warns_the_models_below_it_up_to_the_next_table(request, engine):
    project = request.getfixturevalue(engine)

    def define(name, materialized, query):
        project.write({f"models/{name}.sql": f"{{{{ config(materialized='{materialized}') }}}} {query}"})

    def read(name):
        return f"select * from {{{{ ref('{name}') }}}}"

    define("staged", "view", "select 1 as id, 500 / {{ var('unit', 100) }} as amount")
    define("inlined", "ephemeral", read("staged"))
    define("joined", "view", read("inlined"))
    define("stored", "table", read("staged"))
    marks = "-- depends_on: {{ ref('staged') }}\nselect 1 as id " + only_new(
        f"id in (select id from ({read('staged')}))"
    )
    write(project, keyed(near=read("staged"), far=read("joined"), beyond=read("stored"), marks=marks))
    assert warned(project) == []
    define("staged", "view", "-- Cents.\nSELECT 1 AS id,\n  500 / {{ var('unit', 100) }} AS amount")
    assert warned(project) == []
    assert warned(project, "--vars", "{unit: 1000}") == ["far", "near"]
    define("inlined", "ephemeral", read("staged") + " where id > 0")
    assert warned(project) == ["far"]
    define("joined", "table", read("inlined"))
    assert warned(project) == []


def test_a_table_of_the_first_release_sees_its_views_after_one_unchanged_run(project):
    query = "select id, 7 as n from {{ ref('staged') }}"
    project.write({"models/staged.sql": "select 1 as id"})
    write(project, keyed(fact=query))
    project.run("run")
    # The first release wrote these for this project.
    hashes = {
        "files": "1f7ebfed085ee46e1fa0c2eb138883f0822f9683c03f0504cb1c4faac14e1873",
        "logic": "31bf997d69a008c664fa818daf0980f4221bfc32f0dcf23f20ef32c291cbe3b1",
    }
    project.query("update _flowstone._flowstone_ledger set state = ?", [json.dumps(hashes)])
    write(project, keyed(fact=query.replace("7", "8")))
    assert warned(project) == ["fact"]
    write(project, keyed(fact=query + " -- As before."))
    assert warned(project) == []
    project.write({"models/staged.sql": "select 2 as id"})
    assert warned(project) == ["fact"]


def test_a_changed_config_warns_only_where_the_query_reads_it(project):
    def set_rate(rate):
        keys = {"name": "shop", "profile": "shop", "models": {"+meta": {"rate": rate}}}
        project.write({"dbt_project.yml": json.dumps(keys)})

    write(project, keyed(reads="select 1 as id, {{ config.get('meta').rate }} as rate", other="select 1 as id"))
    set_rate(1)
    assert warned(project) == []
    set_rate(2)
    assert warned(project) == ["reads"]


def test_a_changed_header_warns_only_where_it_defines_something(project):
    def with_header(header, query="select 1 as id, getvariable('x') as x"):
        return f"{{% call set_sql_header(config) %}} {header} {{% endcall %}} {query}"

    write(
        project,
        keyed(
            variable=with_header("set variable x = {{ var('days') }};"),
            cutoff="""{{ config(sql_header="set variable x = '" ~ var('cutoff') ~ "';") }} select 1 as id""",
            macro=with_header("create temp macro f() as {{ var('days') }};", "select 1 as id, f() as x"),
            tuned=with_header("set threads = {{ var('days') }}; set variable x = 1;"),
            clock=with_header("set variable x = '{{ run_started_at }}';"),
            job=with_header("set variable x = {{ var('run_id', 0) }};"),
        ),
    )
    set_vars(project, days=1, cutoff="2020-01-01")
    assert warned(project) == []
    assert warned(project, "--vars", "{run_id: 7}") == []
    set_vars(project, days=2, cutoff="2021-01-01")
    assert warned(project) == ["cutoff", "macro", "variable"]
