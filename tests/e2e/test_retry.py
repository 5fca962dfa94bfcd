"""`retry` and the `result:` method."""


def statuses(project):
    return {row["unique_id"].split(".")[2]: row["status"] for row in project.results()["results"]}


def test_retry_repeats_what_failed_with_the_same_flags(any_project):
    shop = any_project
    shop.write(
        {
            "models/good.sql": "select 1 as n",
            "models/bad.sql": "select nothing from {{ ref('good') }}",
            "models/below.sql": "select n + {{ var('add') }} as n from {{ ref('bad') }}",
            "models/left_out.sql": "select broken",
            "tests/doubt.sql": "{{ config(severity='warn') }}select * from {{ ref('below') }}",
        }
    )
    shop.run("build", "--exclude", "left_out", "--vars", "add: 4", code=1)
    flags = ["--state", "target", "--output", "name", "--indirect-selection", "empty"]
    assert shop.run("-q", "ls", "-s", "result:error", "result:success", *flags).out.split() == ["bad", "good"]
    shop.run("retry", code=1)
    assert statuses(shop) == {"bad": "error", "below": "skipped", "doubt": "skipped"}
    shop.write({"models/bad.sql": "select n from {{ ref('good') }}"})
    shop.run("retry")
    assert statuses(shop) == {"bad": "success", "below": "success", "doubt": "warn"}
    assert shop.rows("below") == [(5,)]
    shop.run("retry", "--warn-error", code=1)
    assert statuses(shop) == {"doubt": "fail"}
    shop.run("retry")
    assert "Nothing to do" in shop.run("retry").out


def test_retry_calls_a_macro_again_and_takes_new_vars(project):
    assert "Could not find previous run" in project.run("retry", code=2).out
    project.write({"macros/m.sql": "{% macro halve(n) %}{{ print(n // var('by')) }}{% endmacro %}"})
    project.run("run-operation", "halve", "--args", "n: 84", "--vars", "by: 0", "--target-path", "first", code=1)
    assert project.run("-q", "retry", "--state", "first", "--vars", "by: 2").out == "42\n"
    assert project.run("-q", "retry").out == ""
    project.run("show", "--inline", "select 1")
    assert "cannot be retried" in project.run("retry", code=2).out


def test_retry_does_not_run_with_a_hidden_secret(project):
    project.write({"models/a.sql": "select broken"})
    project.run("run", "--vars", "DBT_ENV_SECRET_KEY: swordfish", code=1)
    assert "--vars held a secret" in project.run("retry", code=2).out
