"""The terminal and logs/dbt.log. Layouts and event names are dbt 1.12.6's."""

import json
import re

import pytest

SECRET = "pa55-w0rd"


@pytest.fixture
def shop(project):
    project.write(
        {
            "seeds/s.csv": "id\n1\n1\n",
            "models/a.sql": "{{ print('printed') if execute }}select * from {{ ref('s') }}",
            "models/b.sql": "select * from {{ ref('a') }}",
            "models/a.yml": "models: [{name: a, columns: [{name: id, data_tests: [unique, not_null]}]}]",
        }
    )
    return project


def log_of(project):
    return (project.root / "logs" / "dbt.log").read_text()


def test_lines_are_laid_out_as_dbts(shop):
    out = shop.run("build", "--threads", "1", code=1).out
    lines = [re.sub(r"\d+\.\d\ds", "Ts", line[10:]) for line in out.splitlines() if re.match(r"\d\d:\d\d:\d\d  ", line)]
    assert [line for line in lines if " of 5 " in line] == [
        "1 of 5 START seed file main.s .................................................. [RUN]",
        "1 of 5 OK loaded seed file main.s .............................................. [INSERT 2 in Ts]",
        "2 of 5 START sql view model main.a ............................................. [RUN]",
        "2 of 5 OK created sql view model main.a ........................................ [OK in Ts]",
        "3 of 5 START test not_null_a_id ................................................ [RUN]",
        "3 of 5 PASS not_null_a_id ...................................................... [PASS in Ts]",
        "4 of 5 START test unique_a_id .................................................. [RUN]",
        "4 of 5 FAIL 1 unique_a_id ...................................................... [FAIL 1 in Ts]",
        "5 of 5 SKIP relation main.b .................................................... [SKIP]",
    ]
    assert "Completed with 1 error, 0 partial successes, and 0 warnings:" in lines
    assert "[ERROR]: in test unique_a_id (models/a.yml)" in lines
    assert lines[-1] == "Done. PASS=3 WARN=0 ERROR=1 SKIP=1 NO-OP=0 REUSED=0 TOTAL=5"


def test_printer_width_moves_the_status(shop):
    assert "1 of 1 START seed file main.s .......... [RUN]" in shop.run("seed", "--printer-width", "40").out


def test_quiet_keeps_errors_and_prints(shop):
    assert shop.run("--quiet", "build", "--exclude", "unique_a_id").out == "printed\n"
    assert shop.run("run", "--no-print", env={"DBT_QUIET": "true"}).out == ""
    assert "FAIL 1 unique_a_id" in shop.run("test", "-q", code=1).out
    assert shop.run("test", "--log-level", "none", code=1).out == ""


def test_statements_reach_the_file_and_with_debug_the_terminal(shop):
    shop.write({"models/a.sql": "select 1 as telltale"})
    assert "telltale" not in shop.run("run").out
    assert "telltale" in log_of(shop)
    assert re.search(r"^\d\d:\d\d:\d\d\.\d{6} \[info \] \[MainThread\]: Done\. ", log_of(shop), re.MULTILINE)
    assert "telltale" in shop.run("run", "--debug").out


def test_colours_are_off_in_a_pipe_unless_asked_for(shop):
    assert "\033" not in shop.run("seed").out
    assert "\033[32m" in shop.run("seed", "--use-colors").out
    assert "\033" not in log_of(shop)


def test_json_lines_have_dbts_events(shop):
    events = [json.loads(line) for line in shop.run("build", "--log-format", "json", code=1).out.splitlines()]
    (model,) = [event for event in events if event["info"]["name"] == "LogModelResult"]
    assert (model["info"]["code"], model["info"]["level"], model["data"]["status"]) == ("Q012", "info", "OK")
    node = model["data"]["node_info"]
    assert (node["unique_id"], node["node_status"]) == ("model.shop.a", "success")
    tests = {event["data"]["name"]: event["data"] for event in events if event["info"]["name"] == "LogTestResult"}
    assert (tests["unique_a_id"]["status"], tests["unique_a_id"]["num_failures"]) == ("fail", 1)
    assert "NodeFinished" in {json.loads(line)["info"]["name"] for line in log_of(shop).splitlines()}


def test_the_log_can_be_moved_limited_or_turned_off(shop):
    shop.run("seed", "--log-level-file", "none")
    assert not (shop.root / "logs").exists()
    shop.run("seed", "--log-file-max-bytes", "200", env={"DBT_LOG_PATH": str(shop.root / "elsewhere")})
    assert (shop.root / "elsewhere" / "dbt.log.1").exists()


def test_a_log_that_cannot_be_written_does_not_stop_the_run(shop):
    shop.write({"logs": "a file in the way"})
    assert "without a log file" in shop.run("seed").out


def test_warn_error_options_choose_by_name(shop):
    def ls(options, code=0):
        return shop.run("ls", "-s", "a", "nope", "--warn-error-options", options, code=code).out

    assert "[WARNING]" in ls("{error: all, warn: [NoNodesForSelectionCriteria]}")
    assert "nope" not in ls("{silence: [NoNodesForSelectionCriteria]}")
    assert "Encountered an error:" in ls("{error: [NoNodesForSelectionCriteria]}", code=2)


def test_a_closed_pipe_does_not_end_the_run(shop):
    process = shop.start("build", "--exclude", "unique_a_id")
    process.stdout.close()
    assert process.wait() == 0
    assert shop.query("select count(*) from b") == [(2,)]


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_secrets_reach_no_terminal_log_or_artifact(shop, log_format):
    shop.write({"models/b.sql": "{{ config(meta={'k': var('v')}) }}{{ log(var('v'), true) }}select \"{{ var('v') }}\""})
    flags = ["--debug", "--log-format", log_format, "--vars", f"{{v: {SECRET}}}"]
    out = shop.run("run", "-s", "b", *flags, code=1, env={"DBT_ENV_SECRET_KEY": SECRET}).out
    for text in (out, log_of(shop), json.dumps(shop.manifest()), json.dumps(shop.results())):
        assert "*****" in text
        assert SECRET not in text


def test_a_shortened_cell_shows_no_start_of_a_secret(project):
    secret = "correct-horse-battery-staple"
    out = project.run("show", "--inline", f"select 'key={secret}' as a", env={"DBT_ENV_SECRET_KEY": secret}).out
    assert "| key=***** |" in out
