"""Python models on DuckDB."""

import json
import signal
import subprocess
import sys
import textwrap
import time

import pytest
from support.plans import actions_of, model, plan, traced, write_models

ORDERS = model("select * from (values (1, 5), (2, 50)) t(id, amount)")
NEWER = """
    newer = f"where id > (select max(id) from {dbt.this})" if dbt.is_incremental else ""
    return session.sql(f"select * from raw {newer}")
    """
WAITS = """
    import os, pathlib, time
    pathlib.Path("pid").write_text(str(os.getpid()))
    pathlib.Path("started").touch()
    while not os.path.exists("go"):
        time.sleep(0.02)
    return session.sql("select 2 as id")
    """


def python(project, body, name="m", **config):
    """The body starts on line 3."""
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    arguments = ", ".join(f"{key}={value!r}" for key, value in config.items())
    project.write({f"models/{name}.py": f"def model(dbt, session):\n    dbt.config({arguments})\n{lines}\n"})


def wait_for(condition):
    end = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


@pytest.mark.parametrize(
    "form", ["big", "big.df()", "big.pl()", "big.pl().lazy()", "big.to_arrow_table()", "big.to_arrow_reader(1)"]
)
def test_it_returns_any_kind_of_frame(project, tmp_path, form):
    write_models(project, orders=ORDERS, below=model("select id, amount * 2 from {{ ref('m') }}"))
    python(project, f'big = dbt.ref("orders").filter("amount > 10")\nreturn {form}')
    project.run("run")
    assert (project.rows("m"), project.rows("below")) == ([(2, 50)], [(2, 100)])
    assert list((tmp_path / "temporary").iterdir()) == []


def test_types_and_values_pass_unchanged(project):
    cells = """170141183460469231731687303715884105727::hugeint a, 'x'::enum('x', 'y') b,
        interval '1 month 1 microsecond' c, [1, 2]::int[2] d, {'p': [1]} e,
        1.10::decimal(38, 2) f, '2020-01-01'::timestamp_s g, 'a\\x00'::blob h"""
    write_models(project, given=model(f"select {cells}"))
    python(project, 'return dbt.ref("given")')
    project.run("run")
    assert (project.columns("m"), project.rows("m")) == (project.columns("given"), project.rows("given"))


def test_it_reads_sources_versions_ephemeral_models_and_its_configs(project):
    project.write({"file.csv": "n\n7\n"})
    schema = {
        "sources": [{"name": "raw", "meta": {"external_location": "{name}.csv"}, "tables": [{"name": "file"}]}],
        "models": [
            {"name": "dim", "latest_version": 2, "versions": [{"v": 1}, {"v": 2}]},
            {"name": "m", "config": {"meta": {"factor": 3}}},
        ],
    }
    project.write({"models/schema.yml": json.dumps(schema)})
    write_models(project, dim_v1="select 1 as n", dim_v2="select 2 as n", passing=model("select 4 as n", "ephemeral"))
    body = """
        inputs = [dbt.source("raw", "file"), dbt.ref("dim", v=1), dbt.ref("shop", "dim"), dbt.ref("passing")]
        total = sum(each.fetchall()[0][0] for each in inputs) * dbt.config.meta_get("factor")
        print("the total is", total)
        words = [dbt.config.get('label'), dbt.config.get('other', 'none'), dbt.this.identifier]
        return session.sql(f"select {total}, '{' '.join(words)}'")
        """
    python(project, body, label="x")
    assert "the total is 42" in project.run("run").out
    assert project.rows("m") == [(42, "x none m")]
    assert project.manifest()["nodes"]["model.shop.m"]["config"]["meta_keys_used"] == ["factor"]


def test_an_increment_has_the_guarantees_of_sql(project):
    project.query("create table raw as select 1 as id, 1 as v")
    python(project, NEWER, materialized="incremental")
    project.run("run")
    project.query("create or replace table raw as from (values (1, 1.0), (2, 2.5)) t(id, v)")
    project.run("run")
    assert [(key, float(value)) for key, value in project.rows("m")] == [(1, 1), (2, 2.5)]
    project.query("alter table raw add column more int; insert into raw values (3, 3, 3)")
    assert "Schema mismatch" in project.run("run", code=1).out
    project.run("run", "--full-refresh")
    assert len(project.rows("m")) == 3


def test_it_sees_what_a_pre_hook_deleted_and_a_failure_undoes_that(project):
    project.query("create table raw as from range(3) t(id)")
    hook = "{% if is_incremental() %}delete from {{ this }} where id > 0{% endif %}"
    project.write({"models/m.yml": json.dumps({"models": [{"name": "m", "config": {"pre_hook": hook}}]})})
    python(project, NEWER, materialized="incremental")
    project.run("run")
    project.run("run")
    assert project.rows("m") == [(0,), (1,), (2,)]
    python(project, "raise ValueError", materialized="incremental")
    project.run("run", code=1)
    assert project.rows("m") == [(0,), (1,), (2,)]


def test_a_failing_test_keeps_its_rows_from_readers(project):
    project.write({"tests/small.sql": "select * from {{ ref('m') }} where id > 1"})
    for number, code in [(1, 0), (2, 1)]:
        python(project, f"return session.sql('select {number} as id')")
        project.run("build", "--test-before-publish", code=code)
    assert project.rows("m") == [(1,)]


@pytest.mark.parametrize("path", ["dev.duckdb", ":memory:"])
def test_it_writes_an_external_file_from_any_database(project, path):
    project.profile(path=path, attach=[{"path": "other.duckdb"}], settings={"TimeZone": "Asia/Tokyo"})
    write_models(project, orders=ORDERS, far=model("select 3 as n", database="other"))
    body = """
        orders, far = dbt.ref("orders"), dbt.ref("far")
        return session.sql("select sum(id * n) as total, current_setting('TimeZone') as zone from orders, far")
        """
    python(project, body, materialized="external", location="out.csv")
    project.run("run")
    assert project.read("out.csv") == "total,zone\n9,Asia/Tokyo\n"


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("x = 1\nreturn x / 0", ["ZeroDivisionError: division by zero", "models/m.py:6", "return x / 0"]),
        ("return (", ["SyntaxError", "models/m.py:5"]),
        ("import sklearn", ["No module named 'sklearn'", "models/m.py:5", "/bin/python -m pip install scikit-learn"]),
        ("return 5", ["It must return a DuckDB relation", "not int"]),
        ("session.execute('drop table m')", ["only reads the database"]),
        ("import os; os.abort()", ["signal 6"]),
        ("import os; os._exit(3)", ["ended with the code 3"]),
        ("raise SystemExit(0)", ["SystemExit"]),
        ("print('hunter2'); raise ValueError('hunter2')", ["ValueError: *****"]),
    ],
)
def test_a_fault_is_named_and_loses_nothing(project, body, said):
    project.query("create table m as select 1 as id")
    python(project, body)
    project.write({"models/m.py": "\n\n" + project.read("models/m.py")})
    write_models(project, apart=ORDERS)
    out = project.run("run", code=1, env={"DBT_ENV_SECRET_X": "hunter2"}).out
    assert [text for text in said if text not in out] == [], out
    assert "hunter2" not in out + project.read("logs/dbt.log")
    assert (project.rows("m"), len(project.rows("apart"))) == ([(1,)], 2)


def test_a_missing_python_is_named(project):
    python(project, "return 1")
    assert "FLOWSTONE_PYTHON" in project.run("run", code=1, env={"FLOWSTONE_PYTHON": "/no/python"}).out


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_or_a_kill_ends_python_too(project, tmp_path, sent):
    project.query("create table m as select 1 as id")
    python(project, WAITS)
    with project.start("run") as run:
        wait_for((project.root / "started").exists)
        run.send_signal(sent)
        run.communicate()
    wait_for(lambda: not list((tmp_path / "temporary").iterdir()))
    project.run("show", "--inline", "select 1")
    python(project, "return session.sql('from m')")
    project.run("run")
    assert project.rows("m") == [(1,)]


def test_no_other_writer_gets_the_file_and_a_reader_is_waited_for(project):
    project.query("create table m as select 1 as id")
    project.profile(lock_timeout=1)
    python(project, WAITS)
    opens = f"import duckdb, sys; held = duckdb.connect({str(project.database)!r}, read_only=len(sys.argv) > 1)"
    with project.start("run") as run:
        wait_for((project.root / "started").exists)
        assert b"Could not set lock" in subprocess.run([sys.executable, "-c", opens], capture_output=True).stderr
        command = [sys.executable, "-c", opens + "; print(flush=True); input()", "reads"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
            reader.stdout.readline()
            (project.root / "go").touch()
            out = run.communicate()[0]
            reader.communicate(b"\n")
    assert f"Process {reader.pid} opened" in out
    assert project.rows("m") == [(1,)]


def test_many_run_among_sql_models(project):
    project.profile(threads=4)
    write_models(project, s0=model("select range as n from range(200000)"))
    for index in range(1, 4):
        python(project, f'return dbt.ref("s{index - 1}").project("n + 1 as n")', name=f"p{index}")
        write_models(
            project,
            **{f"s{index}": model(f"from {{{{ ref('p{index}') }}}}"), f"t{index}": model("from {{ ref('s0') }}")},
        )
    project.run("run")
    assert project.query("select min(n), count(*) from s3") == [(3, 200000)]
    assert "UNCHANGED" in next(
        r["message"] for r in project.run("run") and project.results()["results"] if r["unique_id"].endswith("t1")
    )


def test_models_share_a_process_unless_one_fails_or_keeps_the_database(project):
    kept = "import duckdb; os.kept = duckdb.connect(); os.kept.execute(\"attach 'dev.duckdb' (read_only)\")"
    for name, does in {"a": "os.chdir('/')", "b": kept, "c": "pass", "d": "1 / 0", "e": "pass"}.items():
        where = "session.sql(f'select {os.getpid()} as pid, {os.getcwd()!r} as folder')"
        python(project, f"import os\nrows = {where}\n{does}\nreturn rows", name)
    project.profile(threads=1)
    project.run("run", code=1)
    [a], [b], [c], [e] = (project.rows(name) for name in "abce")
    assert a == b and len({b[0], c[0], e[0]}) == 3


def test_plan_and_lineage_run_no_python(project):
    python(project, "return session.sql('select 1 as id')")
    write_models(project, below=model("select id from {{ ref('m') }}"))
    assert actions_of(plan(project)) == {"m": "create", "below": "create"}
    project.run("run")
    python(project, "raise ValueError")
    assert actions_of(plan(project)) == {"m": "rebuild", "below": "rebuild"}
    assert traced(project)["m"]["columns"]["id"]["reason"] == "it is a Python model"


def test_what_it_cannot_be_is_refused_by_name(project):
    python(project, "return 1", materialized="view")
    assert "cannot be materialized as 'view'" in project.run("run", code=1).out


def test_clickhouse_refuses_it(server_project):
    python(server_project, "return 1")
    assert "On clickhouse, Python models are not supported" in server_project.run("run", code=1).out
