"""The rows of a failing test, which the terminal shows and nothing keeps."""

import pytest


def files_with(project, word):
    files = [path for folder in ("logs", "target") for path in (project.root / folder).rglob("*") if path.is_file()]
    return [path for path in files if word in path.read_text(errors="replace")]


@pytest.mark.parametrize(
    ("flags", "advice"),
    [([], "flowstone show --select not_null_fact_id"), (["--test-before-publish"], "--store-failures")],
)
def test_five_whole_rows_are_shown_and_reach_no_file(shop, flags, advice):
    shop.fill([(None, f"private{n}") for n in range(20)])
    out = shop.project.run("build", *flags, code=1).out
    assert out.count("| NULL | private") == 5
    assert advice in out
    assert files_with(shop.project, "private") == []


def test_the_command_that_is_advised_shows_all_rows(duck):
    duck.fill([(n, "a") for n in range(20)])
    duck.test("none", "select id + 100 as id from {{ ref('fact') }}")
    out = duck.project.run("build", code=1).out
    advice = next(line for line in out.splitlines() if "flowstone show --select none" in line)
    shown = duck.project.run(*advice.split("flowstone ")[1].split()).out
    assert all(f" {n} " in shown for n in range(100, 120))


def test_a_json_log_gets_no_rows_and_none_are_fetched(duck):
    duck.fill([(None, "private")])
    out = duck.project.run("build", "--log-format", "json", code=1).out
    assert "private" not in out
    assert "limit 5" not in duck.project.read("logs/dbt.log")


def test_a_passing_test_sends_one_statement(duck):
    duck.project.run("run")
    duck.project.run("test")
    assert duck.project.read("logs/dbt.log").count("On test.shop.unique_fact_v") == 1


def test_odd_cells_stay_on_one_short_line_and_secrets_are_hidden(shop):
    shop.fill([(1, "a\nb\x1b[2J\u202e"), (2, "x" * 30 + "hunter2hunter2"), (3, "y" * 5000)])
    wide = ", ".join(f"id as column_{n}" for n in range(40))
    shop.test("odd", f"select v, unhex('ff00') as bytes, {wide} from {{{{ ref('fact') }}}}")
    out = shop.project.run("build", code=1, env={"DBT_ENV_SECRET_KEY": "hunter2hunter2"}).out
    table = [line for line in out.splitlines() if line.startswith("    |")]
    assert len(table) == 5 and all(line.isprintable() and len(line) <= 125 for line in table)
    assert r"a\nb\x1b[2J\u202e" in out and "hunt" not in out and "more columns" in out


@pytest.mark.parametrize("flags", [[], ["--test-before-publish"]])
def test_rows_that_cannot_be_read_change_no_result(duck, flags):
    duck.test("odd", "{{ config(severity='warn') }} select cast(v as int) as n from {{ ref('fact') }}")
    duck.project.run("build", *flags)
    assert duck.statuses()["odd"] == "warn"
    assert len(duck.rows()) == 2
