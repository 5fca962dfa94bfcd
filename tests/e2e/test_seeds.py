"""Seeds keep their values, however people save them."""

import json
from datetime import date, datetime
from decimal import Decimal

import pytest

CLEAN = 'id,name,price,day\n1,"Smith, ""Al""",2.5,2026-01-31\n2,"two\nlines",,2026-02-01\n'
ROWS = [(1, 'Smith, "Al"', 2.5, date(2026, 1, 31)), (2, "two\nlines", None, date(2026, 2, 1))]
SEMICOLONS = 'id;name;price;day\n1;"Smith, ""Al""";2.5;2026-01-31\n2;"two\nlines";;2026-02-01\n'


def seed(project, content, *args, code=0, **config):
    project.write(
        {
            "seeds/s.csv": content if isinstance(content, bytes) else content.encode(),
            "seeds/s.yml": json.dumps({"seeds": [{"name": "s", "config": config}]}),
        }
    )
    return project.run("seed", *args, code=code).out


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("31\n", "31\r\n").replace("01\n", "01\r"),
        CLEAN.rstrip(),
        "\n\n" + CLEAN.replace("31\n", "31\n\n  \n") + "\n\n",
        CLEAN.replace("31\n", "31\n,,,\n") + ",,,\n,,,\n",
        CLEAN.replace("day\n", "day,,\n").replace("31\n", "31,,\n"),
        SEMICOLONS,
        SEMICOLONS.replace("2.5", "2,5"),
        "\ufeffsep=;\r\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
    ],
)
def test_files_as_spreadsheets_save_them_load_like_clean_ones(project, content):
    assert "INSERT 2" in seed(project, content)
    assert project.columns("s") == {"id": "INTEGER", "name": "VARCHAR", "price": "DOUBLE", "day": "DATE"}
    assert project.rows("s") == ROWS


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("Orders for May\n" + CLEAN, ["s.csv:2", "title"]),
        ("Orders for May,,,\n,,,\n" + CLEAN, ["s.csv:1", "title"]),
        (CLEAN + "3,a,1,2026-01-01,extra\n", ["s.csv:5", "5 cells", "quotes"]),
        (CLEAN + "Total,2.5\n", ["s.csv:5", "2 cells"]),
        (CLEAN + '3,"open,1,2026-01-01\n', ["s.csv:5", "never closed"]),
        (CLEAN + '3,"5" nail,1,2026-01-01\n', ["s.csv:5", "closing quote"]),
        ("id,name\n1,Zoë\n".encode("cp1252"), ["s.csv:2", "UTF-8"]),
        (CLEAN.encode("utf-16"), ["s.csv:1", "UTF-8"]),
        ("\n", ["s.csv", "empty"]),
    ],
)
def test_a_bad_file_names_its_line_and_loses_nothing(project, content, words):
    seed(project, CLEAN)
    out = seed(project, content, code=1)
    assert all(word in out for word in words), out
    assert project.rows("s") == ROWS


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", " -2 ", "3e+0", "4.0"], "INTEGER", [1, -2, 3, 4]),
        (["1", "3000000000"], "BIGINT", [1, 3000000000]),
        (["1", "9" * 30], "HUGEINT", [1, int("9" * 30)]),
        (["0", "0.5", ".25", "1e-3"], "DOUBLE", [0, 0.5, 0.25, 0.001]),
        (['"1,234.5"', "7"], "DOUBLE", [1234.5, 7]),
        (["TRUE", "false", "null"], "BOOLEAN", [True, False, None]),
        (["2026-01-31 09:05:00"], "TIMESTAMP", [datetime(2026, 1, 31, 9, 5)]),
        (
            ["2026-01-31T09:05:00Z", "2026-01-31T00:30:00+01:00"],
            "TIMESTAMP",
            [datetime(2026, 1, 31, 9, 5), datetime(2026, 1, 30, 23, 30)],
        ),
        (["2026-02-30"], "VARCHAR", ["2026-02-30"]),
        (["NaN", "Inf"], "VARCHAR", ["NaN", "Inf"]),
        (
            ["yes", "", "NULL", " x ", "'); drop table s; --\\"],
            "VARCHAR",
            ["yes", None, None, " x ", "'); drop table s; --\\"],
        ),
    ],
)
def test_types_are_inferred(project, cells, kind, values):
    seed(project, "n,v\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(cells)))
    assert project.columns("s")["v"] == kind
    assert [row[1] for row in project.rows("s")] == values


@pytest.mark.parametrize("odd", ["00501", "-01", "1_000", "00.5", "$5", "5%", "+15551234567", "+1.5", "n/a", "9" * 50])
def test_one_row_among_many_keeps_a_column_as_text(project, odd):
    out = seed(project, "n,v\n" + "".join(f"{n},{n}\n" for n in range(30_000)) + f"30000,{odd}\n")
    assert project.columns("s") == {"n": "INTEGER", "v": "VARCHAR"}
    assert project.query("select v from s where n = 30000") == [(odd,)]
    assert f"column 'v' is kept as text: '{odd}' (line 30002)" in out


def test_an_ambiguous_comma_is_named_and_not_guessed(project):
    assert "ambiguous" in seed(project, "id;v\n1;1,234\n")
    assert project.rows("s") == [(1, "1,234")]


def test_declared_types_win(project):
    types = {"zip": "integer", "CODE": "varchar", "price": "decimal(5,2) not null"}
    out = seed(project, "zip,code,price\n00501,12,1.5\n", column_types=types)
    assert project.rows("s") == [(501, "12", Decimal("1.50"))]
    assert "kept as text" not in out


def test_a_value_that_its_declared_type_refuses_is_named(project):
    out = seed(project, "id,n\n1,5\n2,five\n", code=1, column_types={"n": "int"})
    assert "'five' in column 'n'" in out
    assert "seeds/s.csv:3" in out


@pytest.mark.parametrize(
    "cells", ["31/01/2026\n01/02/2026", "1/31/2026\n2/1/2026", "31.01.2026\n01.02.2026", "2026/01/31\n2026/02/01"]
)
def test_a_declared_date_may_be_spelled_in_any_one_way(project, cells):
    seed(project, f"day\n{cells}\n", column_types={"day": "date"})
    assert project.rows("s") == [(date(2026, 1, 31),), (date(2026, 2, 1),)]


@pytest.mark.parametrize("cell", ["01/02/2026", "01/02/26"])
def test_an_ambiguous_date_is_refused(project, cell):
    assert f"'{cell}' in column 'day' is ambiguous" in seed(
        project, f"day\n{cell}\n", code=1, column_types={"day": "date"}
    )


def test_reordered_columns_keep_their_values(project):
    seed(project, "a,b\n1,2\n")
    seed(project, "b,a\n20,10\n")
    assert project.query("select a, b from s") == [(10, 20)]


def test_a_failed_reload_keeps_the_old_rows(project):
    seed(project, "a\n1\n")
    seed(project, "a\n2\n", code=1, post_hook="select error('no')")
    assert project.rows("s") == [(1,)]
    assert list(project.relations()) == ["s"]


def test_a_blank_row_is_data_where_the_first_column_has_blanks(project):
    assert "loaded as NULLs" in seed(project, "a,b\n1,\n,\n,2\n")
    assert project.rows("s") == [(1, None), (None, 2), (None, None)]


def test_names_stay_text(project):
    seed(project, 'select,"a ""b""",,select\n1,2,3,4\n')
    assert list(project.columns("s")) == ["select", 'a "b"', "c", "select_2"]


def test_a_configured_delimiter_is_not_second_guessed(project):
    seed(project, "a,b|c\n1,5|x\n", delimiter="|", column_types={"a,b": "text"})
    assert project.rows("s") == [("1,5", "x")]


def test_a_delimiter_that_the_header_lacks_is_named(project):
    assert "`delimiter` is ';', but its header is separated by ','" in seed(
        project, "a,b\n1,2\n", delimiter=";", code=1
    )


def test_a_header_alone_makes_an_empty_table(project):
    assert "CREATE 0" in seed(project, "a,b\n", "--full-refresh")
    assert project.columns("s") == {"a": "INTEGER", "b": "INTEGER"}


def test_single_quotes_are_quotes_only_where_nothing_speaks_against_it(project):
    files = {"quoted": "1,''\n2,'b'\n", "stray": "1,'tis\n2,'b'\n", "mixed": "1,\"a\"\n2,'b'\n"}
    project.write({f"seeds/{name}.csv": "id,word\n" + rows for name, rows in files.items()})
    assert "single quotes around 2 cells" in project.run("seed").out
    assert [[row[1] for row in project.rows(name)] for name in files] == [[None, "b"], ["'tis", "'b'"], ["a", "'b'"]]


@pytest.mark.parametrize(("cells", "values"), [('a\n""\n\nb', ["a", "b", None, None]), ('""\r\n1', [1, None])])
def test_a_quoted_empty_cell_is_a_row_of_a_seed_with_one_column(project, cells, values):
    seed(project, f"code\n{cells}\n")
    assert project.rows("s") == [(value,) for value in values]


def test_a_decimal_comma_changes_no_other_column(project):
    out = seed(project, "price;weight;count;total\n2,5;1.234;1,234;1.000\n3,75;2.125;5,678;1.234,5\n")
    assert project.rows("s") == [(2.5, 1.234, "1,234", 1000), (3.75, 2.125, "5,678", 1234.5)]
    assert "the points in column 'weight' are read as decimal points" in out
    assert "points in column 'total'" not in out


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("integer", "2.0", "2.6"),
        ("uint8", "1.5e1", "15e-1"),
        ("bigint not null", "+5", "0.4"),
        ("tinyint", "127", "128"),
        ("real", "1e38", "1e50"),
        ("decimal(5,2)", "1.500", "1.005"),
        ("numeric", "1.125", "0.123456789012345678901234"),
        ("decimal(5,1)", "2,5", "2,55"),
        ("integer[]", "[1, 2.0]", "[1, 2.5]"),
        ("struct(a integer)", "{'a': 1}", "{'a': 1.5}"),
        ("date", "2026-01-31T00:00:00+01:00", "2026-01-31 09:05:00"),
        ("timestamp_s", "2026-01-31 09:05:00.000", "2026-01-31 09:05:00.5"),
        ("timestamp", "2026-01-31T01:00:00.123456+01:00", "2026-01-31 09:05:00.1234567"),
        ("time", "09:05:00.5", "2026-01-31 09:05:00"),
    ],
)
def test_a_declared_type_changes_no_value(project, kind, good, bad):
    seed(project, f"n;v\n1;{good}\n", column_types={"v": kind})
    before = project.query("select n, v::varchar from s")
    out = seed(project, f"n;v\n2;{good}\n3;{bad}\n4;{good}\n", code=1, column_types={"v": kind})
    assert "in column 'v'" in out
    assert "seeds/s.csv:3" in out
    assert project.query("select n, v::varchar from s") == before


@pytest.mark.parametrize("kind", ["numeric", "Decimal"])
def test_a_decimal_with_no_precision_gets_the_places_that_its_values_have(any_project, kind):
    out = seed(any_project, "n,v,w\n1,13.0863,7\n2,-1234567890.5,8\n", column_types={"v": kind, "w": kind})
    assert [Decimal(str(v)) for _, v, _ in any_project.rows("s")] == [Decimal("13.0863"), Decimal("-1234567890.5")]
    assert "column 'v' is loaded as Decimal(" in out
    assert "column 'w'" not in out


def test_types_that_are_not_exact_take_any_digits(project):
    types = {"a": "float", "b": "double[]", "c": "interval", "d": "json"}
    out = seed(
        project,
        "a,b,c,d,e\n0.123456789012,[0.1234567890123456789],1.5 hours,1.25,0.12345678901234567891\n",
        column_types=types,
    )
    assert project.query("select c::varchar from s") == [("01:30:00",)]
    assert "column 'e' is a float, which rounds '0.12345678901234567891' (line 2)" in out


def test_a_table_that_the_project_creates_rounds_no_value(project):
    macro = "{% macro create_csv_table(model, rows) %}{{ dbt.default__create_csv_table(model, rows) }}{% endmacro %}"
    project.write({"macros/create.sql": macro})
    seed(project, "n\n2\n", column_types={"n": "integer"})
    assert "would become 3" in seed(project, "n\n2.6\n", column_types={"n": "integer"}, code=1)
    assert project.rows("s") == [(2,)]
