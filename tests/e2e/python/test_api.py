"""The wheel's Python package: `dbtRunner`, and the templater of SQLFluff."""

import pytest
from flowstone import FlowstoneError, dbtRunner
from flowstone.templater import FlowstoneTemplater
from sqlfluff.core import FluffConfig, Linter
from support.plans import model, write_models


@pytest.fixture
def shop(project, monkeypatch):
    monkeypatch.chdir(project.root)
    write_models(project, a=model("select {{ var('n', 1) }} as id"), b=model("select gone from {{ ref('a') }}"))
    return project


def test_a_run_gives_results_and_events(shop, capsys):
    events = []
    outcome = dbtRunner(callbacks=[events.append]).invoke(["run"], vars={"n": 7}, select=["a", "b"], fail_fast=False)
    assert (outcome.success, outcome.exception) == (False, None)
    assert [(each.node.name, each.status.value, each.node.config.materialized) for each in outcome.result] == [
        ("a", "success", "table"),
        ("b", "error", "table"),
    ]
    assert shop.rows("a") == [(7,)]
    finished = [event.data.node_info.node_status for event in events if event.info.name == "NodeFinished"]
    assert finished == ["success", "error"]
    out = capsys.readouterr().out
    assert "1 of 2 OK created" in out
    assert "create table" not in out
    assert "[debug] [MainThread]" in shop.read("logs/dbt.log")


def test_each_command_gives_its_kind_of_result(shop, capsys):
    runner = dbtRunner()
    assert runner.invoke(["-q", "ls", "--output", "name"]).result == ["a", "b"]
    assert capsys.readouterr().out == "a\nb\n"
    assert runner.invoke(["parse"], target_path="elsewhere").result.nodes["model.shop.b"].depends_on.nodes == [
        "model.shop.a"
    ]
    assert runner.invoke(["debug"]).result is True
    assert runner.invoke(["run", "-s", "a"]).success
    assert runner.invoke(["compile", "-s", "a"]).result[0].node.compiled_code.strip() == "select 1 as id"
    assert list(runner.invoke(["docs", "generate"]).result.nodes) == ["model.shop.a"]
    assert [node.action for node in runner.invoke(["plan"]).result.nodes] == ["unchanged", "stop"]


@pytest.mark.parametrize(("words", "said"), [(["run", "--nonsense"], "--nonsense"), (["run", "-t", "none"], "none")])
def test_a_command_that_cannot_finish_gives_an_exception(shop, words, said):
    outcome = dbtRunner().invoke(words)
    assert (outcome.success, type(outcome.exception)) == (False, FlowstoneError)
    assert said in str(outcome.exception)


def lint(project, path, text, fix=False):
    project.write({path: text})
    config = FluffConfig(overrides={"dialect": "duckdb", "rules": "CP01,LT01"})
    linter = Linter(config=config)
    linter.templater = config._configs["core"]["templater_obj"] = FlowstoneTemplater()
    return linter.lint_string(text, fname=str(project.root / path), fix=fix)


def test_the_templater_maps_findings_and_fixes_to_the_source(shop):
    shop.write({"macros/m.sql": "{% macro wide(c) %}{{ c }}\n\n+ 1{% endmacro %}"})
    text = """{{ config(materialized='incremental') }}
select
    {% for name in ['id', 'id'] %}
        {{ wide(name) }} as c{{ loop.index }},
    {% endfor %}
    id  as é
FROM {{ ref('a') }}
{% if is_incremental() %}where id > (select max(id) from {{ this }}){% endif %}
"""
    linted = lint(shop, "models/c.sql", text, fix=True)
    assert {(each.rule_code(), each.line_no, each.line_pos) for each in linted.get_violations()} == {
        ("LT01", 6, 7),
        ("CP01", 7, 1),
    }
    assert linted.fix_string()[0] == text.replace("id  as", "id as").replace("FROM", "from")
    assert '"dev"."main"."a"' in linted.templated_file.templated_str


def test_the_templater_reads_snapshots_skips_macros_and_places_errors(shop):
    block = "{% snapshot s %}\n{{ config(unique_key='id', strategy='check', check_cols='all') }}\n"
    block += "select id FROM {{ ref('a') }}\n{% endsnapshot %}\n"
    assert [each.line_no for each in lint(shop, "snapshots/s.sql", block).get_violations()] == [3]
    assert lint(shop, "macros/m.sql", "{% macro m() %}select  1{% endmacro %}\n").get_violations() == []
    [fault] = lint(shop, "models/c.sql", "select\n{{ 1 / 0 if execute }}\n").get_violations()
    assert (fault.rule_code(), fault.line_no) == ("TMP", 2)
