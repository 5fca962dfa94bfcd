"""`flowstone check`, which finds the queries that cannot be incremental."""

import json
import re

import pytest
from support.drift import findings, only_new, write

WINDOW, ORDER, DEDUPE, SELF = "window-over-history", "order-without-limit", "dedupe-without-key", "self-join"
COLUMNS = "id int, who int, parent int, amount int, ts timestamp"


NEW = only_new()
FRESH = f"with fresh as (select * from raw {NEW}) "
DAY = "cast(ts as date)"
WHOLE_DAYS = only_new(DAY + " >= (select max(day) from {{ this }})")
CHANGED = "select who from raw where ts > (select max(last_ts) from {{ this }})"
RANK = "row_number() over (partition by id order by ts desc)"
BY_DAY = {"incremental_strategy": "microbatch", "event_time": "day", "batch_size": "day", "begin": "2026-01-01"}

# Name: query, config, and the rules that it breaks.
MODELS = {
    "plain": (f"select * from raw {NEW}", {}),
    "latest_qualify": (f"select * from raw {NEW} qualify {RANK} = 1", {"unique_key": "id"}),
    "latest_cte": (
        FRESH + f", r as (select *, {RANK} as rn from fresh) select id, ts from r where rn = 1",
        {"unique_key": "id"},
    ),
    "latest_renamed": (
        f"select id as event, ts from (select *, {RANK} as rn from raw {NEW}) as r where rn <= 1",
        {"unique_key": "event"},
    ),
    "latest_group": (
        "select who, max(ts) as last_ts, argMax(amount, ts) as last from raw "
        + only_new("ts > (select max(last_ts) from {{ this }})")
        + " group by who",
        {"unique_key": "who"},
    ),
    "latest_on": (f"select distinct on (id) id, ts from raw {NEW} order by id, ts desc", {"unique_key": "id"}),
    "whole_days": (
        f"select {DAY} as day, who, sum(amount) as n from raw {WHOLE_DAYS} group by 1, 2",
        {"unique_key": "day, who"},
    ),
    "whole_days_by_bound": (
        "select date_trunc('day', ts) as day, count(*) as n from raw "
        + only_new("ts >= (select max(day) from {{ this }})")
        + " group by all",
        {"unique_key": "day"},
    ),
    "whole_days_hashed": (
        f"select md5(concat(day, who)) as k, day, n from (select {DAY} as day, who, count(*) as n from raw "
        + only_new("ts >= current_date - interval 3 day")
        + " group by day, who) as g",
        {"unique_key": "k"},
    ),
    "whole_keys": (
        f"select who, sum(amount) as n, max(ts) as last_ts from raw {only_new(f'who in ({CHANGED})')} group by who",
        {"unique_key": "who"},
    ),
    "whole_keys_joined": (
        f"with c as (select distinct who from raw {only_new('ts > (select max(last_ts) from {{ this }})')}) "
        "select r.who as who, sum(r.amount) as n, max(r.ts) as last_ts "
        "from raw r join c on r.who = c.who group by r.who",
        {"unique_key": "who"},
    ),
    "whole_partitions": (
        "select id, ts as last_ts, sum(amount) over (partition by who order by ts) as n from raw "
        + only_new(f"who in ({CHANGED})"),
        {"unique_key": "id"},
    ),
    "lines_of_new_orders": (
        FRESH
        + "select f.id as id, f.ts as ts, sum(d.size) as n from fresh f join dim d on d.event = f.id group by 1, 2",
        {"unique_key": "id"},
    ),
    "lookup_in": ("select distinct who from raw " + only_new("who not in (select who from {{ this }})"), {}),
    "lookup_join": (
        "select distinct r.who as who from raw r "
        "{% if is_incremental() %} left join {{ this }} t on t.who = r.who where t.who is null {% endif %}",
        {},
    ),
    "lookup_latest": (
        "{% if is_incremental() %} with m as (select who, max(ts) as seen from {{ this }} group by who) {% endif %} "
        "select r.* from raw r {% if is_incremental() %} left join m on m.who = r.who where r.ts > m.seen {% endif %}",
        {},
    ),
    "numbered_on": (
        "select ts, row_number() over (order by ts) {% if is_incremental() %} + (select max(n) "
        "from {{ this }}) {% endif %} "
        f"as n from raw {NEW}",
        {},
    ),
    "dimension": (
        FRESH + ", d as (select who, count(*) as n, rank() over (order by who) as place from dim group by who) "
        "select f.id, f.ts, d.n, d.place from fresh f left join d on d.who = f.who",
        {},
    ),
    "window_first": (f"select * from (select ts, row_number() over (order by ts) as n from raw) as w {NEW}", {}),
    "one_side": (FRESH + "select f.id, f.ts, p.who from fresh f join raw p on p.id = f.parent", {}),
    "one_side_after": (
        "select a.id, a.ts from raw a join raw b on b.id = a.parent "
        + only_new("a.ts > (select max(ts) from {{ this }})"),
        {},
    ),
    "distinct_keyed": (f"select distinct * from raw {NEW}", {"unique_key": "id"}),
    "top": (f"select * from raw {NEW} order by ts limit 1000", {}),
    "batch_days": (f"select {DAY} as day, count(*) as n from {{{{ source('app', 'raw') }}}} group by 1", BY_DAY),
    "silenced": (f"select distinct who, ts from raw {NEW}", {"meta": {"flowstone_ignore": [DEDUPE]}}),
    "t1": (f"select id, ts, row_number() over (order by ts) as n from raw {NEW}", {"unique_key": "id"}, WINDOW),
    "t1_named": (
        FRESH + "select id, ts, sum(amount) over w as n from fresh window w as (partition by who order by ts)",
        {"unique_key": "id"},
        WINDOW,
    ),
    "t1_ephemeral": (
        "select id, ts, lag(ts) over (order by ts) as before from (select * from {{ ref('passing') }} "
        + NEW
        + ") as p",
        {},
        WINDOW,
    ),
    "t1_oldest": (f"select * from raw {NEW} qualify {RANK.replace(' desc', '')} = 1", {"unique_key": "id"}, WINDOW),
    "t1_clock": (
        "select id, rank() over (order by ts) as n from raw " + only_new("ts > now() - interval 1 day"),
        {"unique_key": "id"},
        WINDOW,
    ),
    "t1_batch": (
        f"select {DAY} as day, rank() over (order by ts) as n from {{{{ source('app', 'raw') }}}}",
        BY_DAY,
        WINDOW,
    ),
    "t2": (f"select * from raw {NEW} order by ts", {}, ORDER),
    "t3": (
        f"select who, count(*) as n, max(ts) as ts_max from raw "
        f"{only_new('ts > (select max(ts_max) from {{ this }})')} group by who",
        {},
        DEDUPE,
    ),
    "t3_distinct": (FRESH + "select * from (select distinct who from fresh) as d", {}, DEDUPE),
    "t3_cut": (FRESH + "select who, sum(amount) as n from fresh group by who", {"unique_key": "who"}, DEDUPE),
    "t3_uncovered": (
        f"select {DAY} as day, who, count(*) as n from raw {WHOLE_DAYS} group by all",
        {"unique_key": "who"},
        DEDUPE,
    ),
    "t3_months": (
        "select date_trunc('month', ts) as month, count(*) as n from raw "
        + only_new("ts >= current_date")
        + " group by 1",
        {"unique_key": "month"},
        DEDUPE,
    ),
    "t3_appended": (
        f"select {DAY} as day, count(*) as n from raw {WHOLE_DAYS} group by 1",
        {"unique_key": "day", "incremental_strategy": "append"},
        DEDUPE,
    ),
    "t4": (
        FRESH + "select a.id as id, a.ts as ts, b.who as who from fresh a join fresh b on b.id = a.parent",
        {"unique_key": "id"},
        SELF,
    ),
    "t4_where": (
        "select a.id, a.ts from raw a, raw b where a.who = b.who and a.ts > b.ts "
        "{% if is_incremental() %} and a.id > 7 and b.id > 7 {% endif %}",
        {},
        SELF,
    ),
    "t4_exists": (FRESH + "select * from fresh a where exists (select 1 from fresh b where b.id = a.parent)", {}, SELF),
}
DAILY = f"(select {DAY} as day, who, amount from raw {{}})"
DUCKDB_MODELS = {
    "pivot_whole": (f"pivot {DAILY.format(WHOLE_DAYS)} on who using sum(amount) group by day", {"unique_key": "day"}),
    "t3_pivot": (
        f"with p as (pivot {DAILY.format(NEW)} on who, amount group by day) from p",
        {"unique_key": "day"},
        DEDUPE,
    ),
    "unpivot": (f"unpivot {DAILY.format(NEW)} on who, amount", {}),
}
CLICKHOUSE_MODELS = {
    "limit_by": (f"select * from raw final {NEW} order by ts desc limit 1 by id", {"unique_key": "id"}),
    "scalar": (
        "{% if is_incremental() %} with (select max(day) from {{ this }}) as since {% endif %} "
        f"select toDate(ts) as day, uniqIf(who, amount > 0) as n from raw {only_new('day >= since')} group by all",
        {"incremental_strategy": "insert_overwrite", "partition_by": "day"},
    ),
    "summing": (
        FRESH + "select who, sum(amount) as n from fresh group by who",
        {"engine": "SummingMergeTree", "order_by": "who"},
    ),
    "array_join": (FRESH + "select * except (who) from fresh array join [1, 2] as a, [3, 4] as b", {}),
    "t3_limit_by": (f"select * from raw {NEW} order by ts desc limit 1 by who", {}, DEDUPE),
}


def test_queries_that_drift_are_found_with_no_tables_and_sound_models_are_quiet(any_project):
    models = MODELS | (CLICKHOUSE_MODELS if any_project.engine == "clickhouse" else DUCKDB_MODELS)
    write(any_project, models)
    out = any_project.run("check", code=1).out
    assert findings(out) == sorted((name, rule) for name, (_, _, *rules) in models.items() for rule in rules)
    assert "analysed" not in out
    assert any_project.relations() == {}


def test_a_note_and_a_query_that_cannot_be_analysed_pass(project):
    project.replace_table("raw", COLUMNS, [(1, 1, 1, 1, "2026-01-01")])
    asks = "select ts, rank() over (order by ts) from raw {% if is_incremental() %} where id > "
    asks += "{{ run_query('select max(id) from %s' % this)[0][0] if execute else 0 }} {% endif %}"
    write(project, {"t2": MODELS["t2"], "odd": ("select from raw where", {}), "asks": (asks, {})})
    out = project.run("check", "--exclude", "asks").out
    assert "model odd (models/odd.sql) could not be analysed" in out
    assert "Checked 2 incremental models: 0 findings, 1 note, 1 not analysed." in out
    assert "analysed" not in project.run("run", "-s", "odd", code=1).out
    assert findings(project.run("check", "-s", "asks", code=1).out) == [("asks", WINDOW)]

    write(project, {"t2": (MODELS["t2"][0], {"meta": {"flowstone_ignore": "selfjoin"}})})
    assert "Did you mean 'self-join'?" in project.run("check", code=2).out


@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_run_warns_and_verify_confirms_the_drift(request, engine):
    project = request.getfixturevalue(engine)
    drifting = {"t1": WINDOW, "t3": DEDUPE, "t4": SELF}
    sound = ["latest_qualify", "whole_days", "whole_keys", "one_side"]
    write(project, {name: MODELS[name] for name in [*drifting, *sound]})
    for path in (project.root / "models").glob("*.sql"):
        path.write_text(re.sub(r"\braw\b", f"{project.schema}.raw", path.read_text()))
    rows = [(1, 7, 1, 10, "2026-01-01 09:00:00"), (2, 7, 1, 20, "2026-01-01 10:00:00")]
    for count in (1, 2):
        project.replace_table("raw", COLUMNS, rows[:count])
        assert findings(project.run("run", "--warn-error").out) == sorted(drifting.items())
    assert findings(project.run("check", code=1).out) == sorted(drifting.items())
    # A row past the newest shows that the one which t4 lost is not merely pending.
    project.replace_table("raw", COLUMNS, [*rows, (3, 8, 3, 5, "2026-01-02 10:00:00")])
    project.run("run")
    project.run("verify", code=1)
    results = json.loads(project.read("target/verify.json"))["results"]
    assert {r["unique_id"].split(".")[-1] for r in results if r["missing"] or r["extra"] or r["different"]} == set(
        drifting
    )
