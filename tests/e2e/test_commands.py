"""The commands that do not build, and the command line itself."""

import json

import pytest

PROJECT = "name: shop\nprofile: shop\n"


@pytest.fixture
def shop(project):
    project.write(
        {
            "seeds/s.csv": "id,name\n1,Ann\n2,Bo\n",
            "models/a.sql": "select i as id from range({{ 3 + 4 }}) t(i)",
            "models/a.yml": "models: [{name: a, columns: [{name: id, data_tests: [unique]}]}]",
        }
    )
    return project


def test_compile_prints_the_named_node(shop):
    sql = "select i as id from range(7) t(i)"
    assert shop.run("compile", "-s", "a").out.endswith(f"Compiled node 'a' is:\n{sql}\n")
    assert json.loads(shop.run("compile", "-q", "-s", "a", "--output", "json").out) == {"node": "a", "compiled": sql}
    assert shop.run("compile", "-q", "--inline", "select '{{ ref('a').name }}'").out == "select 'a'\n"


def test_an_error_in_compile_is_fatal(shop):
    shop.write({"models/a.sql": "{{ 1 // 0 if execute }}"})
    assert "Encountered an error:\nCompilation Error in model a (models/a.sql)" in shop.run("compile", code=2).out


def test_show_limits_rows_and_builds_nothing(shop):
    def rows(*flags):
        return json.loads(shop.run("show", "-q", "--output", "json", *flags).out)["show"]

    assert rows("-s", "a") == [{"id": i} for i in range(5)]
    assert len(rows("-s", "a", "--limit", "-1")) == 7
    assert rows("-s", "s", "--limit", "1") == [{"id": 1, "name": "Ann"}]
    assert "Previewing inline node:\n| x |\n| - |\n| 1 |\n" in shop.run("show", "--inline", "select 1 as x").out
    assert shop.query("show tables") == []
    assert "Either --select or --inline" in shop.run("show", code=2).out


def test_seed_shows_rows(shop):
    assert "|  2 | Bo   |" in shop.run("seed", "--show").out


def test_run_operation(shop):
    macro = "{% macro make(n) %}{% do run_query('create table made as select ' ~ n ~ ' as n') %}{% endmacro %}"
    shop.write({"macros/m.sql": macro})
    shop.run("run-operation", "make", "--args", "{n: 4}")
    assert shop.query("select n from made") == [(4,)]
    assert [(row["unique_id"], row["status"]) for row in shop.results()["results"]] == [("macro.shop.make", "success")]
    assert "already exists" in shop.run("run-operation", "shop.make", "--args", "{n: 4}", code=1).out
    assert "Did you mean 'make'?" in shop.run("run-operation", "maek", code=2).out


def test_clean_deletes_the_target_folder(shop):
    shop.run("parse")
    shop.run("clean")
    assert not (shop.root / "target").exists()
    assert (shop.root / "models" / "a.sql").exists()


@pytest.mark.parametrize("folder", [".", "", "models", "target/../seeds/", "link", "../outside"])
def test_clean_refuses_sources_the_project_and_the_outside(shop, folder):
    shop.write({"inner/dbt_project.yml": f"{PROJECT}clean-targets: [target, '{folder}']", "outside/kept": ""})
    shop.write({"inner/models/kept": "", "inner/seeds/kept": "", "inner/target/kept": ""})
    (shop.root / "inner" / "link").symlink_to("models")
    assert "will not clean" in shop.run("clean", "--project-dir", "inner", code=2).out
    assert len(list(shop.root.glob("inner/[mst]*/kept")) + list(shop.root.glob("outside/kept"))) == 4


def test_clean_goes_outside_only_when_told(shop):
    shop.write({"inner/dbt_project.yml": PROJECT + "clean-targets: [../outside]", "outside/file": ""})
    shop.run("clean", "--project-dir", "inner", "--no-clean-project-files-only")
    assert not (shop.root / "outside").exists()


def test_debug(shop):
    assert "All checks passed!" in shop.run("debug").out
    assert "profiles.yml file [ERROR invalid]" in shop.run("debug", "--target", "nope", code=1).out
    shop.write({"profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: no/folder/x.duckdb}}}"})
    assert "Connection test: [ERROR]" in shop.run("debug", code=1).out
    (shop.root / "profiles.yml").unlink()
    out = shop.run("debug", "--profiles-dir", shop.root, code=1).out
    assert f"looked for a profiles.yml file in {shop.root}" in out


def test_debug_checks_the_project_unless_told_not_to(shop):
    shop.write({"dbt_project.yml": "profile: shop"})
    assert "dbt_project.yml file [ERROR invalid]" in shop.run("debug", code=1).out
    assert "All checks passed!" in shop.run("debug", "--connection").out


def test_init_writes_a_project_that_builds_and_never_overwrites(project):
    project.run("init", "store")
    inside = ["--project-dir", "store", "--profiles-dir", "store"]
    assert "ERROR=0 SKIP=0" in project.run("build", *inside).out
    assert "[INSERT 0 in" in project.run("build", *inside).out
    with (project.root / "store" / "seeds" / "raw_orders.csv").open("a") as seed:
        seed.write("5,Ada,placed,10,2026-02-01 10:00:00\n")
    assert "[INSERT 1 in" in project.run("build", *inside).out
    assert "already exists" in project.run("init", "store", code=2).out
    assert "not a valid project name" in project.run("init", "../up", code=2).out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("biuld", "No such command 'biuld'. Did you mean 'build'?"),
        ("run --selct a", "No such option: --selct. Did you mean '--select'?"),
        ("run a", "Got unexpected extra argument (a)"),
        ("run --vars [1]", "must be a YAML dictionary"),
        ("run --threads -1", "Invalid value for '--threads'"),
        ("ls --resource-type modle", "Did you mean 'model'?"),
        ("compile -s a --inline x", "not allowed with"),
        ("run --project-dir nowhere", "does not exist"),
        ("init", "Missing argument 'NAME'"),
        ("--debug", "Missing command"),
    ],
)
def test_usage_errors_go_to_stderr(shop, line, message):
    done = shop.run(*line.split(), code=2)
    assert done.out == ""
    assert done.err.startswith("Usage: flowstone ")
    assert message in done.err.partition("\nError: ")[2]


def test_what_is_missing_is_refused_by_name(shop):
    assert "--record-timing-info is not supported" in shop.run("run", "--record-timing-info=x", code=2).out


def test_flags_that_tune_dbt_are_accepted(shop):
    flags = ["--no-partial-parse", "--no-send-anonymous-usage-stats", "--no-static-parser", "--cache-selected-only"]
    assert "PASS=1 " in shop.run(*flags, "run", "--no-defer").out


def test_the_command_line_outranks_variables_which_outrank_the_project(shop):
    def seen(*flags, **env):
        return shop.run("compile", "-q", "--inline", "{{ flags.PRINTER_WIDTH }}", *flags, env=env).out.strip()

    shop.write({"dbt_project.yml": PROJECT + "flags: {printer_width: 1}"})
    assert seen() == "1"
    assert seen(DBT_PRINTER_WIDTH="2") == "2"
    assert seen(DBT_PRINTER_WIDTH="2", DBT_ENGINE_PRINTER_WIDTH="3") == "3"
    assert seen("--printer-width", "4", DBT_ENGINE_PRINTER_WIDTH="3") == "4"


def test_relative_paths_start_at_the_working_folder(project):
    project.write({"inner/dbt_project.yml": PROJECT, "inner/models/a.sql": "from 'x.csv'", "x.csv": "id\n5\n"})
    assert '"id": 5' in project.run("show", "-s", "a", "--output", "json", "--project-dir", "inner").out
    assert (project.root / "inner" / "target" / "manifest.json").exists()
    assert (project.root / "inner" / "logs" / "dbt.log").exists()


def test_help_and_version(project):
    assert "run-operation" in project.run("--help").out
    assert "--full-refresh, -f" in project.run("run", "--help").out
    assert project.run("--version").out.startswith("flowstone ")
