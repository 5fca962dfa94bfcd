"""DuckDB's `external` and `table_function` models."""

import datetime
import gzip

import pytest

ROWS = (
    "select * from (values (1, 'a', date '2026-02-01'), (2, null, null)) t(id, name, day) where {{ var('keep', true) }}"
)
EXPECTED = [(1, "a", datetime.date(2026, 2, 1)), (2, None, None)]
CONFIGS = {
    "plain": "",
    "csv": "format='csv', delimiter='^', options={'NULL': 'NA', 'dateformat': \"'%m/%d/%Y'\"}",
    "headless": "format='csv', options={'header': false}",
    "packed": "location='{{ adapter.external_root() }}/deep/x.JSON.gz'",
    "parts": "options={'partition_by': ['id'], 'overwrite': true}",
    "threads": "format='csv', options={'per_thread_output': true, 'compression': 'gzip', 'overwrite': true}",
}


def external(config, query=ROWS):
    return "{{ config(materialized='external', " + config + ") }}\n" + query


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_format_reads_back_what_was_written(project):
    out = project.root / "o'ut"
    project.profile(external_root=str(out))
    project.write({f"models/{name}.sql": external(config) for name, config in CONFIGS.items()})
    project.run("run")
    for name in CONFIGS:
        assert project.query(f"select id, name, day from {name} order by id") == EXPECTED, name
    written = files(out)
    assert written["csv.csv"] == b"id^name^day\n1^a^02/01/2026\n2^NA^NA\n"
    parts = {"parts/id=1/data_0.parquet", "parts/id=2/data_0.parquet", "threads.csv/data_0.csv.gz"}
    assert set(written) == {"plain.parquet", "csv.csv", "headless.csv", "deep/x.JSON.gz", *parts}

    project.run("run", "--vars", "{keep: false}")
    for name in CONFIGS:
        assert project.query(f"select id, name, day from {name}") == [], name
    assert project.relations() == dict.fromkeys(CONFIGS, "VIEW")


def test_a_model_with_no_rows_writes_none_and_its_view_keeps_the_columns(project):
    out = project.root / "out"
    project.profile(external_root=str(out))
    project.write({f"models/{name}.sql": external(config) for name, config in CONFIGS.items()})
    project.run("run")
    project.run("run", "--vars", "{keep: false}")
    for name in CONFIGS:
        assert project.columns(name) == {"id": "INTEGER", "name": "VARCHAR", "day": "DATE"}, name
    texts = {name: gzip.decompress(data) if name.endswith(".gz") else data for name, data in files(out).items()}
    assert project.query(f"from '{out}/plain.parquet'") == []
    del texts["plain.parquet"]
    assert texts == {
        "csv.csv": b"id^name^day\n",
        "headless.csv": b"",
        "deep/x.JSON.gz": b"",
        "threads.csv/data_0.csv.gz": b"id,name,day\n",
    }


@pytest.mark.parametrize("options", ["'partition_by': 'id'", "'per_thread_output': true"])
@pytest.mark.parametrize("kind", ["parquet", "csv", "json"])
def test_a_run_with_no_rows_adds_none_to_a_folder(project, kind, options):
    project.profile(external_root=str(project.root / "out"))
    project.write({"models/m.sql": external(f"format='{kind}', options={{{options}, 'append': true}}")})
    for keep, rows in [("false", []), ("true", EXPECTED), ("false", EXPECTED)]:
        project.run("run", "--vars", f"keep: {keep}")
        assert project.query("select id, name, day from m order by id") == rows


def test_a_database_in_memory_gets_back_the_columns_that_the_files_lack(project):
    project.profile(path=":memory:", external_root=str(project.root))
    models = {
        "parts": external(CONFIGS["parts"], "select 1 as id, 2 as n where false"),
        "nulls": external("format='json'", "select null::int as n"),
        "headless": external(CONFIGS["headless"], "select range as n from range(3)"),
    }
    counts = " union all ".join(f"select '{name}', count(*), count(n) from {{{{ ref('{name}') }}}}" for name in models)
    project.write({f"models/{name}.sql": sql for name, sql in models.items()})
    project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\non-run-start: '{{ register_upstream_external_models() }}'",
            "models/counts.sql": external("format='csv'", counts + " order by 1"),
        }
    )
    project.run("run", "--exclude", "counts")
    project.run("run", "--select", "counts")
    assert project.read("counts.csv").splitlines()[1:] == ["headless,3,3", "nulls,1,0", "parts,0,0"]


def test_registering_keeps_the_views_of_files_that_lack_their_columns(project):
    project.profile(external_root=str(project.root))
    project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\non-run-start: '{{ register_upstream_external_models() }}'",
            "models/parts.sql": external(CONFIGS["parts"], "select 1 as id, 2 as n where false"),
            "models/headless.sql": external(CONFIGS["headless"], "select range as n from range(3)"),
            "models/joined.sql": "select n from {{ ref('parts') }} union all select n from {{ ref('headless') }}",
        }
    )
    project.run("run", "--exclude", "joined")
    project.run("run", "--select", "joined")
    assert project.query("select n from joined order by n") == [(0,), (1,), (2,)]


def test_a_failed_run_keeps_the_files(project):
    out = project.root / "out"
    project.profile(external_root=str(out))
    query = "select range + {{ var('n', 0) }} as id, {{ var('x', 1) }} as x from range(2)"
    hook = "post_hook=\"select {{ var('hook', 1) }}\", "
    configs = {
        "one": "",
        "cleared": "options={'partition_by': 'id', 'overwrite': true}",
        "kept": "options={'partition_by': 'id', 'overwrite_or_ignore': true}",
    }
    project.write({f"models/{name}.sql": external(hook + config, query) for name, config in configs.items()})
    project.write({"models/once.sql": external(hook + "options={'partition_by': 'id'}", query)})
    project.run("run")
    before = files(out)
    for broken in ("x: \"if(range = 1, error('no'), 2)\"", "x: 2, hook: nope"):
        assert "ERROR=4" in project.run("run", "--vars", "{n: 1, " + broken + "}", code=1).out
        assert files(out) == before

    assert "is not empty" in project.run("run", "--vars", "{n: 1, x: 2}", code=1).out
    found = {name: project.query(f"select id, x from {name} order by id") for name in [*configs, "once"]}
    new = [(1, 2), (2, 2)]
    assert found == {"one": new, "cleared": new, "kept": [(0, 1), *new], "once": [(0, 1), (1, 1)]}


def test_upstream_models_are_registered_in_memory(project):
    project.profile(path=":memory:", external_root=str(project.root))
    project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\non-run-start: '{{ register_upstream_external_models() }}'",
            "models/full.sql": external(CONFIGS["csv"] + ", schema='raw'"),
            "models/empty.sql": external("format='json'", "select 1 as id where false"),
            "models/between.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('full') }}",
            "models/counts.sql": external(
                "format='csv'",
                "select count(name) as n, max(day) as day, (select count(*) from {{ ref('empty') }}) as e "
                "from {{ ref('between') }}",
            ),
        }
    )
    project.run("run", "--exclude", "counts")
    project.run("run", "--select", "counts")
    assert project.read("counts.csv") == "n,day,e\n1,2026-02-01,0\n"


def test_bad_configs_and_broken_contracts_write_nothing(project):
    contract = (
        "config: {contract: {enforced: true}}, columns: [{name: id, data_type: int, constraints: [{type: not_null}]}]"
    )
    project.write(
        {
            "models/a.sql": external("format='xml'"),
            "models/b.sql": external("plugin='glue'"),
            "models/c.sql": external("options={'codec': 'zstd', 'CODEC': 'gzip'}"),
            "models/d.sql": external("", "select null::int as id"),
            "models/d.yml": "models: [{name: d, " + contract + "}]",
        }
    )
    out = project.run("run", code=1).out
    for words in ("Invalid format: xml", "'glue' is not supported", "set it only once", "NOT NULL constraint"):
        assert words in out
    assert (list(project.root.glob("*parquet*")), project.relations()) == ([], {})


def test_table_functions(project):
    project.replace_table("above", "stale integer", [])
    function = "{{ config(materialized='table_function', persist_docs={'relation': true}, parameters=%s) }}"
    project.write(
        {
            "models/numbers.sql": function % "none" + "select range as n from range(5)",
            "models/above.sql": function % "['low', 'step := 1']"
            + "select n * step as n from {{ ref('numbers') }}() where n > low",
            "models/used.sql": "{{ config(materialized='table') }} select * from {{ ref('above') }}(2, step := 10)",
            "models/m.yml": "models: [{name: above, description: Large ones}]",
        }
    )
    for _ in range(2):
        project.run("run")
    assert (project.rows("used"), set(project.relations())) == ([(30,), (40,)], {"used"})
    assert project.query("select comment from duckdb_functions() where function_name = 'above'") == [("Large ones",)]


def test_the_files_are_tested_before_they_are_replaced(project):
    """The test reads the file itself, as another program would at that moment."""

    def build(value, code):
        project.write({"models/m.sql": external("location='m.csv'", f"select {value} as n")})
        project.run("build", "--test-before-publish", code=code)

    build(1, 0)
    project.write({"tests/old.sql": "select * from {{ ref('m') }} as m, 'm.csv' as f where m.n <> f.n + 1"})
    build(2, 0)
    build(9, 1)
    assert project.read("m.csv").split() == ["n", "2"]
