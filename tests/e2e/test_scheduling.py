"""Order, statuses, skipping, hooks and interrupts. Statuses and exit codes are dbt 1.12.6's."""

import signal
import time

import pytest

PROJECT = "name: shop\nprofile: shop\n"
TABLE = "{{ config(materialized='table') }}"
ENDLESS = TABLE + "select sum(hash(i)) as endless from range(1000000000000) t(i)"


def statuses(project):
    return {row["unique_id"].split(".")[2]: row["status"] for row in project.results()["results"]}


def wait_for_log(project, text):
    log = project.root / "logs" / "dbt.log"
    deadline = time.monotonic() + 120
    while not (log.exists() and text in log.read_text()):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_error_skips_what_is_below_it_even_through_unselected_models(project):
    project.write(
        {
            "models/bad.sql": "select nope",
            "models/between.sql": "select * from {{ ref('bad') }}",
            "models/below.sql": "select * from {{ ref('between') }}",
            "models/apart.sql": "select 1 as id",
        }
    )
    project.run("run", "--exclude", "between", code=1)
    assert statuses(project) == {"bad": "error", "below": "skipped", "apart": "success"}


def test_on_error_continue_lets_the_children_run(project):
    project.write(
        {
            "models/bad.sql": "{{ config(on_error='continue') }} select nope",
            "models/below.sql": "-- {{ ref('bad') }}\nselect 1 as id",
        }
    )
    project.run("run", code=1)
    assert statuses(project) == {"bad": "error", "below": "success"}


def test_build_holds_back_only_nodes_below_every_parent_of_a_failed_test(project):
    project.write(
        {
            "models/a.sql": "select 1 as id",
            "models/b.sql": "select 2 as id",
            "models/of_a.sql": "select * from {{ ref('a') }}",
            "models/of_both.sql": "select 1 as id from {{ ref('of_a') }}, {{ ref('b') }}",
            "tests/same.sql": "select * from {{ ref('a') }} except select * from {{ ref('b') }}",
            "models/e.yml": "exposures: [{name: board, type: dashboard, owner: {name: A}, depends_on: [ref('a')]}]",
        }
    )
    project.run("build", code=1)
    built = {"a": "success", "b": "success", "of_a": "success"}
    assert statuses(project) == built | {"same": "fail", "of_both": "skipped", "board": "no-op"}


@pytest.mark.parametrize(
    ("config", "flags", "status", "message"),
    [
        ("", [], "fail", "Got 2 results, configured to fail if != 0"),
        ("severity='warn'", [], "warn", "Got 2 results, configured to warn if != 0"),
        ("error_if='>2', warn_if='>1'", [], "warn", "Got 2 results, configured to warn if >1"),
        ("error_if='>2', warn_if='>2'", [], "pass", None),
        ("severity='warn'", ["--warn-error"], "fail", "Got 2 results, configured to fail if != 0"),
    ],
)
def test_severity(project, config, flags, status, message):
    project.write({"tests/two.sql": ("{{ config(" + config + ") }}" if config else "") + "select * from range(2)"})
    project.run("test", *flags, code=int(status == "fail"))
    (row,) = project.results()["results"]
    assert (row["status"], row["message"], row["failures"]) == (status, message, 0 if status == "pass" else 2)


def test_an_ephemeral_model_has_no_result_and_its_error_skips_its_children(project):
    project.write(
        {
            "models/e.sql": "{{ config(materialized='ephemeral') }} select {{ 1 // var('n') if execute }} as id",
            "models/f.sql": "select * from {{ ref('e') }}",
        }
    )
    project.run("run", "--vars", "{n: 1}")
    assert statuses(project) == {"f": "success"}
    out = project.run("run", "--vars", "{n: 0}", code=1).out
    assert statuses(project) == {"f": "skipped"}
    assert "by zero" in out
    assert "[ERROR SKIP]" in out


def test_many_threads_keep_the_order(project):
    models = {f"models/m{i}.sql": TABLE + "select 1 as n" for i in range(2)}
    for i in range(2, 30):
        parents = f"{{{{ ref('m{i - 1}') }}}} a, {{{{ ref('m{i // 2 - 1}') }}}} b"
        models[f"models/m{i}.sql"] = f"{TABLE} select a.n + 1 as n from {parents}"
        models[f"tests/t{i}.sql"] = f"select * from {{{{ ref('m{i}') }}}} where n != {i}"
    project.write(models)
    assert "PASS=58 " in project.run("build", "--threads", "8").out


def test_what_is_not_supported_is_an_error(project):
    project.write({"functions/f.sql": "1", "models/a.sql": "select {{ function('f') }}() as id"})
    assert "User-defined functions are not supported" in project.run("build", code=1).out
    found = {row["unique_id"].split(".")[0]: row["status"] for row in project.results()["results"]}
    assert found == {"function": "error", "model": "skipped"}


def test_fail_fast_cancels_what_runs_and_still_runs_the_end_hooks(project):
    project.write(
        {
            "dbt_project.yml": PROJECT + "on-run-end: create table ended as select 1 as id",
            "models/a_endless.sql": ENDLESS,
            "models/bad.sql": "select nope",
            "models/later.sql": "select 1 as id",
        }
    )
    project.run("run", "--fail-fast", "--threads", "2", code=1)
    skipped = {"a_endless": "skipped", "later": "skipped"}
    assert statuses(project) == skipped | {"bad": "error", "shop-on-run-end-0": "success"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_statement_and_leaves_the_table_whole(project, number):
    project.write({"models/first.sql": "select 1 as id", "models/slow.sql": TABLE + "select 7 as id"})
    project.run("run")
    project.write({"models/slow.sql": ENDLESS})
    process = project.start("run", "--threads", "1")
    wait_for_log(project, "as endless")
    process.send_signal(number)
    process.communicate()
    assert process.returncode == 2
    assert statuses(project) == {"first": "success", "slow": "error"}
    assert project.query("select * from slow") == [(7,)]


def test_a_signal_stops_a_hook(project):
    hook = "on-run-start: select sum(hash(i)) as endless from range(1000000000000) t(i)"
    project.write({"dbt_project.yml": PROJECT + hook, "models/a.sql": "select 1 as id"})
    process = project.start("run")
    wait_for_log(project, "as endless")
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert process.returncode == 2


def test_end_hooks_see_results_and_schemas(project):
    project.write(
        {
            "dbt_project.yml": PROJECT + "on-run-start: select 1\non-run-end: '{{ tell(results) }}'",
            "macros/tell.sql": """{% macro tell(results) %}{% if execute %}{% for r in results %}
                {{ print([r.node.name, r.status, r.to_dict().node.alias, r.timing[1].started_at.year > 2000]) }}
                {% endfor %}{{ print([schemas, database_schemas | map('last') | list]) }}{% endif %}{% endmacro %}""",
            "models/a.sql": "{{ config(schema='good') }} select 1 as id",
            "models/b.sql": "{{ config(schema='bad') }} select nope",
        }
    )
    lines = project.run("run", code=1).out.splitlines()
    assert "['a', 'success', 'a', True]" in lines
    assert "['b', 'error', 'b', True]" in lines
    assert "[['main_good'], ['main_good']]" in lines


def test_a_failed_start_hook_skips_the_other_hooks_and_the_nodes(project):
    hooks = "on-run-start: [select nope, select 1]\non-run-end: select 1\n"
    project.write({"dbt_project.yml": PROJECT + hooks, "models/a.sql": "select 1 as id"})
    assert "1 of 2 ERROR hook: shop.on-run-start.0 ..." in project.run("run", code=1).out
    expected = {"shop-on-run-start-0": "error", "shop-on-run-start-1": "skipped", "shop-on-run-end-0": "success"}
    assert statuses(project) == expected | {"a": "skipped"}

    project.write({"dbt_project.yml": PROJECT + hooks + "flags: {skip_nodes_if_on_run_start_fails: false}"})
    project.run("run", code=1)
    assert statuses(project) == expected | {"a": "success"}


def test_an_end_hook_that_cannot_be_rendered_is_fatal_but_keeps_the_results(project):
    hook = "on-run-end: '{{ 1 // 0 if execute }}'"
    project.write({"dbt_project.yml": PROJECT + hook, "models/a.sql": "select 1 as id"})
    assert "Encountered an error:\nCompilation Error" in project.run("run", code=2).out
    assert statuses(project) == {"a": "success"}
