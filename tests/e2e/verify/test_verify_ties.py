"""A row that the query picks or numbers among ties is no drift."""

from support.verdicts import incremental, outcomes
from support.views import write_models

RAW = "id int, at_ int, v text"
TIED = [(1, 1, "a"), (1, 1, "b"), (1, 1, "c")]
LATEST = "row_number() over (partition by id order by at_ desc)"


def test_another_pick_among_ties_is_no_drift_and_hides_none(either):
    first_of_each = {
        "duckdb": "select distinct on (id) * from raw order by at_ desc",
        "clickhouse": "select * from raw order by at_ desc limit 1 by id",
    }
    keyed = {
        "qualified": f"select * from raw qualify {LATEST} = 1",
        "filtered": f"select id, at_, v from (select *, {LATEST} as n from raw) where n = 1",
        "lagged": "select * from raw qualify lag(at_, 1, 0) over (partition by id order by at_) = 0",
        "topmost": "select distinct * from raw qualify v = first_value(v) over (partition by id order by at_)",
        "first_of_each": first_of_each[either.engine],
        "framed": "select distinct id, at_, first_value(v) over w as top from raw window w as (partition by id)",
    }
    others = {
        "numbered": incremental(f"select * from (select *, {LATEST} as n from raw)", "at_", unique_key=["id", "v"]),
        "keyless": incremental(f"select * from ({keyed['qualified']})", "at_"),
    }
    models = {name: incremental(f"select * from ({query})", "at_", unique_key="id") for name, query in keyed.items()}
    write_models(either, **models, **others)
    either.replace_table("raw", RAW, [*TIED, (2, 1, "x")])
    either.run("run")
    either.replace_table("raw", RAW, [*reversed(TIED), (2, 1, "x")])
    assert {outcome.split()[0] for outcome in outcomes(either, code=1).values()} <= {"unverifiable", "match"}
    either.replace_table("raw", RAW, [*reversed(TIED), (2, 1, "changed")])
    assert outcomes(either, "--select", *keyed, code=1) == dict.fromkeys(keyed, "drift different=1")


def test_equal_rows_are_no_tie(either):
    write_models(either, fact=incremental(f"select * from (select * from raw qualify {LATEST} = 1)", "at_"))
    either.replace_table("raw", RAW, [(1, 1, "a")] * 2)
    either.run("run")
    either.replace_table("raw", RAW, [(1, 1, "b")] * 2)
    assert outcomes(either, code=1) == {"fact": "drift missing=1 extra=1"}


def test_another_pick_among_groups_that_tie_is_no_drift(either):
    top = "select id, count(*) as n from raw group by id order by n desc limit 1"
    write_models(either, fact=incremental(f"select * from ({top})", "n", unique_key="id"))
    either.replace_table("raw", RAW, [(1, 1, "a"), (2, 1, "b")])
    either.run("run")
    [(picked, _)] = either.rows("fact")
    either.query("truncate table fact")
    either.query(f"insert into fact values ({3 - picked}, 1)")
    assert outcomes(either, code=1)["fact"].startswith("unverifiable")
