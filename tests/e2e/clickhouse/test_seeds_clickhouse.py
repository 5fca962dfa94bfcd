"""Seeds in ClickHouse's types."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest

INFERRED = {
    "small": (["1", "3", "4.0", "1e3"], "Int32", [1, 3, 4, 1000]),
    "big": (["3000000000"], "Int64", [3_000_000_000]),
    "huge": (["9" * 30], "Int128", [10**30 - 1]),
    "gaps": (["1", "", "null"], "Nullable(Int32)", [1, None, None]),
    "price": (["2.5", ".25", "7"], "Float32", [2.5, 0.25, 7]),
    "exact": (["0.1", "1234567.891"], "Float64", [0.1, 1234567.891]),
    "mixed": (["0.5", "16777217"], "Float64", [0.5, 16777217]),
    "flag": (["TRUE", "false", ""], "Nullable(Bool)", [True, False, None]),
    "day": (["1970-01-01", "2149-6-6"], "Date", [date(1970, 1, 1), date(2149, 6, 6)]),
    "born": (["1969-12-31", ""], "Nullable(Date32)", [date(1969, 12, 31), None]),
    "at": (["2026-01-31 09:05:00"], "DateTime", [datetime(2026, 1, 31, 9, 5)]),
    "zoned": (["2026-01-01T00:30:00+01:00"], "DateTime", [datetime(2025, 12, 31, 23, 30)]),
    "early": (["1960-01-01 00:00:00"], "DateTime64(6)", [datetime(1960, 1, 1)]),
    "fine": (["2026-01-31T09:05:00.25Z"], "DateTime64(6)", [datetime(2026, 1, 31, 9, 5, 0, 250_000)]),
    "zip": (["00501", ""], "String", ["00501", ""]),
    "text": (["'); --\\", '"a\n""`b`""\t"', "\\N", " é "], "String", ["'); --\\", 'a\n"`b`"\t', "", "é"]),
}
DECLARED = {
    "UInt8": (["007", "", "255"], [7, 0, 255]),
    "Int32 default 5": (["", "2.0"], [5, 2]),
    "Nullable(Int64)": (["\\N", "", "-1"], [None, None, -1]),
    "Nullable(String)": (["", "1"], [None, "1"]),
    "LowCardinality(String)": (["", "a"], ["", "a"]),
    "Decimal(9, 2)": (["1.5", ""], [Decimal("1.5"), 0]),
    "Date": (["31/01/2026", ""], [date(2026, 1, 31), date(1970, 1, 1)]),
    "Date32": (["20260131", "2026/2/1"], [date(2026, 1, 31), date(2026, 2, 1)]),
    "DateTime64(3)": (["2026-01-31 09:05:00.5"], [datetime(2026, 1, 31, 9, 5, 0, 500_000)]),
    "Enum8('a' = 1, 'b' = 2)": (["b", ""], ["b", "a"]),
    "Bool": (["1", "false", ""], [True, False, False]),
    "Array(UInt8)": (['"[1, 2]"', ""], [[1, 2], []]),
    "Map(String, Int32)": (["{'a':1}", ""], [{"a": 1}, {}]),
}


def seed(project, content, *, code=0, **config):
    properties = json.dumps({"seeds": [{"name": "s", "config": config}]})
    project.write({"seeds/s.csv": content.encode(), "seeds/s.yml": properties})
    return project.run("seed", code=code).out


def four(values):
    return (values * 4)[:4]


def table_of(names, columns):
    rows = zip("0123", *map(four, columns), strict=True)
    return "".join(",".join(row) + "\n" for row in [["n", *names], *rows])


def loaded(project):
    return [list(column) for column in zip(*project.query("select * except n from s order by n"), strict=True)]


def test_types_are_dbts_where_they_change_no_value(clickhouse_project):
    seed(clickhouse_project, table_of(INFERRED, [cells for cells, _, _ in INFERRED.values()]))
    assert clickhouse_project.columns("s") == {"n": "Int32"} | {name: case[1] for name, case in INFERRED.items()}
    assert loaded(clickhouse_project) == [four(values) for _, _, values in INFERRED.values()]


def test_declared_types_win_and_give_their_default_for_a_blank(clickhouse_project):
    types = {f"c{n}": kind for n, kind in enumerate(DECLARED)}
    seed(clickhouse_project, table_of(types, [cells for cells, _ in DECLARED.values()]), column_types=types)
    assert loaded(clickhouse_project) == [four(values) for _, values in DECLARED.values()]


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("UInt8", "255", "256"),
        ("Nullable(Int32)", "1", "five"),
        ("Int64", "1", "1.5"),
        ("Decimal(9, 2)", "1.500", "1.005"),
        ("Nullable(Decimal64(1))", "1.5", "1e-2"),
        ("Array(Decimal(9, 1))", "[1.5]", "[1.55]"),
        ("Date", "2026-01-31 00:00:00", "2026-01-31 09:05:00"),
        ("DateTime", "2026-01-31 09:05:00.000", "2026-01-31 09:05:00.5"),
        ("DateTime64(3)", "2026-01-31T01:00:00.125+01:00", "2026-01-31 09:05:00.1255"),
        ("Int128", "1", "9" * 39),
        ("Float32", "1", "1e50"),
        ("Date", "2026-02-28", "2026-02-30"),
        ("Date", "1970-01-01", "1969-12-31"),
        ("DateTime", "1970-01-01 00:00:00", "1969-12-31 23:59:59"),
        ("DateTime('Asia/Tokyo')", "2026-01-01 00:00:00", "2200-01-01 00:00:00"),
        ("FixedString(2)", "ab", "abc"),
        ("Enum8('a' = 1)", "a", "b"),
        ("UUID", "00000000-0000-0000-0000-000000000001", "x"),
        ("Array(UInt8)", "[1]", "[300]"),
    ],
)
def test_a_value_that_its_type_would_change_names_its_line(server_project, kind, good, bad):
    out = seed(server_project, f"a,v,z\n1,{good},x\n2,{bad},y\n3,{good},z\n", code=1, column_types={"v": kind})
    assert f"'{bad}' in column 'v'" in out
    assert "seeds/s.csv:3" in out
    assert server_project.relations() == {}


def test_a_reload_loads_by_name_and_a_failed_one_keeps_the_rows(clickhouse_project):
    seed(clickhouse_project, "a,b\n1,2\n")
    seed(clickhouse_project, "b,a\n20,10\n")
    seed(clickhouse_project, "b,a\nx,y\n", code=1, column_types={"a": "Int8"})
    assert clickhouse_project.query("select a, b from s") == [(10, 20)]
    assert clickhouse_project.relations() == {"s": "BASE TABLE"}


def test_a_reload_killed_after_any_write_leaves_whole_rows(server_project, proxy):
    seed(server_project, "a\n1\n")
    server_project.write({"seeds/s.csv": "a\n2\n3\n"})
    for step in ("insert into .*_flowstone_batch_s", "insert into .*__dbt_tmp", "exchange tables"):
        assert proxy.run_killed("seed", nth=1, match=step)
        assert server_project.rows("s") == ([(2,), (3,)] if "exchange" in step else [(1,)])
    seed(server_project, "a\n4\n")
    assert server_project.rows("s") == [(4,)]
    assert server_project.relations() == {"s": "BASE TABLE"}


def test_the_table_takes_the_seeds_configs_and_names_stay_data(server_project):
    seed(server_project, "id,a`b\\\n1,x\n,y\n", engine="ReplacingMergeTree", order_by="id")
    found = server_project.query(
        "select engine, sorting_key from system.tables where database = currentDatabase() and name = 's'"
    )
    assert found == [("ReplacingMergeTree", "(id)")]
    assert server_project.columns("s") == {"id": "Nullable(Int32)", "a`b\\": "String"}


def test_a_large_seed_is_whole(server_project):
    assert "INSERT 200000" in seed(server_project, "n,v\n" + "".join(f"{n},v{n}\n" for n in range(200_000)))
    assert server_project.query("select sum(n), uniqExact(v) from s") == [(199_999 * 100_000, 200_000)]


def test_a_wide_seed_passes_the_servers_limit_on_a_query(server_project):
    names = [f"c{n}" for n in range(400)]
    seed(server_project, ",".join(names) + "\n" + ",".join(["2026-01-31 09:05:00"] * 400) + "\n")
    assert server_project.rows("s") == [(datetime(2026, 1, 31, 9, 5),) * 400]


def test_show_reads_a_seed_without_making_a_table(clickhouse_project):
    clickhouse_project.write({"seeds/s.csv": "id,name\n1,one\n2,two\n"})
    out = clickhouse_project.run("show", "-s", "s", "--limit", "1").out
    assert "one" in out
    assert "two" not in out
    assert clickhouse_project.relations() == {}


def test_a_projects_own_materialization_gets_the_rows(server_project):
    macro = """
        {% materialization seed, adapter='clickhouse' %}
          {% do load_agate_table() %}
          {% call statement('main') %}
            create view {{ this }} as select {{ load_agate_table().columns['n'].values() | sum }} as total
          {% endcall %}
          {{ return({'relations': [this]}) }}
        {% endmaterialization %}
    """
    server_project.write({"macros/seed.sql": macro})
    seed(server_project, "n\n1\n2\n")
    assert server_project.rows("s") == [(3,)]


@pytest.mark.parametrize(("kind", "blank"), [(None, ""), ("Nullable(String)", None)])
def test_text_has_the_values_that_dbt_clickhouse_gives_it(clickhouse_project, kind, blank):
    cells = {" a ": "a", '"  b "': "b", "\tc\t": "c", '"d, e "': "d, e ", '" f""g "': ' f"g ', "'h'": "'h'"}
    cells |= dict.fromkeys(["\\N", '"\\N"', "nULL", " null ", "   "], blank)
    content = "n,v\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)) + "99\n"
    out = seed(clickhouse_project, content, column_types={"v": kind} if kind else {})
    assert clickhouse_project.rows("s") == [*enumerate(cells.values()), (99, blank)]
    assert "1 short row, the first on line 13" in out


def test_a_quoted_empty_cell_is_a_row_and_a_plus_stays(clickhouse_project):
    seed(clickhouse_project, 'phone\n+4930123\n""\n')
    assert clickhouse_project.rows("s") == [("",), ("+4930123",)]
