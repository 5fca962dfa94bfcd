"""Every way in which a template can ask what kind of run this is gets the same answer."""

import pytest
from support.drift import findings
from support.verdicts import outcomes

NEW = "where id > (select max(id) from {{ this }})"
OWN_IS_INCREMENTAL = (
    "{% macro is_incremental() %}{{ return(execute and load_relation(this) is not none) }}{% endmacro %}"
)
# Each is true on an increment, and false on a first run.
QUESTIONS = {
    "own_macro": "is_incremental()",
    "built_in": "dbt.is_incremental()",
    "loaded": "load_relation(this) is not none",
    "found": "adapter.get_relation(this.database, this.schema, this.name)",
    "existing": "adapter.already_exists(this.schema, this.name)",
}


def write_asking(project, query, **config):
    settings = "".join(f", {key}={value!r}" for key, value in config.items())
    project.write({"macros/own.sql": OWN_IS_INCREMENTAL})
    for name, question in QUESTIONS.items():
        text = (
            f"{{{{ config(materialized='incremental'{settings}) }}}} {query} {{% if {question} %}} {NEW} {{% endif %}}"
        )
        project.write({f"models/{name}.sql": text})


@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_a_table_that_was_never_filled_is_loaded_as_on_a_first_run(request, engine):
    project = request.getfixturevalue(engine)
    guard = "{% if should_full_refresh() %}{{ exceptions.raise_compiler_error('Never refresh this.') }}{% endif %}"
    write_asking(project, guard + "select * from raw")
    project.replace_table("raw", "id int", [])
    project.run("run")
    project.replace_table("raw", "id int", [(1,), (2,)])
    project.run("run")
    assert {name: project.rows(name) for name in QUESTIONS} == {name: [(1,), (2,)] for name in QUESTIONS}


@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_verify_renders_the_whole_query_however_the_model_asks_for_its_table(request, engine):
    project = request.getfixturevalue(engine)
    write_asking(project, "select * from raw")
    project.replace_table("raw", "id int", [(1,), (2,)])
    project.run("run")
    assert outcomes(project, code=0) == dict.fromkeys(QUESTIONS, "match")


@pytest.mark.parametrize(
    "refreshes",
    ["should_full_refresh()", "flags.FULL_REFRESH", "config.get('full_refresh')", "model.config.full_refresh"],
)
def test_verify_shows_a_full_refresh_to_the_model_and_its_ephemeral_parents(project, refreshes):
    recent = f"select * from raw {{% if not {refreshes} %}} where id > 1 {{% endif %}}"
    project.write(
        {
            "models/recent.sql": "{{ config(materialized='ephemeral') }}" + recent,
            "models/child.sql": "{{ config(materialized='incremental', unique_key='id') }} from {{ ref('recent') }}",
            "models/own.sql": "{{ config(materialized='incremental', unique_key='id') }}" + recent,
        }
    )
    project.replace_table("raw", "id int", [(1,), (2,)])
    project.run("run")
    assert outcomes(project, code=1) == {"child": "drift missing=1", "own": "drift missing=1"}


def test_check_sees_an_increment_before_there_is_a_table(project):
    write_asking(project, "select id, sum(id) over (order by id) as total from raw", unique_key="id")
    project.replace_table("raw", "id int", [(1,)])
    assert findings(project.run("check", code=1).out) == sorted((name, "window-over-history") for name in QUESTIONS)


@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_the_hooks_of_a_first_run_agree_with_its_query(request, engine):
    project = request.getfixturevalue(engine)
    hook = "{{ log('hook sees ' ~ is_incremental(), info=true) }}"
    project.write(
        {
            "models/m.sql": f"{{{{ config(materialized='incremental', post_hook={hook!r}) }}}} select 1 as id",
            "models/below.sql": "select {{ 1 if execute and load_relation(ref('m')) else 0 }} as n from {{ ref('m') }}",
        }
    )
    assert "hook sees False" in project.run("run").out
    assert project.rows("below") == [(1,)]
    assert "hook sees True" in project.run("run").out
