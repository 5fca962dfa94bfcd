"""What `plan` says of ClickHouse's materialized views. Each refusal is then that of `build`."""

from support.plans import actions_of, model, plan
from support.views import deploy, make_source, select, target, view, write_models


def stops_alike(s, name, *args):
    reason = plan(s, *args, code=1)[name]["reason"]
    assert " ".join(reason.split())[:80] in deploy(s, *args, code=1)
    return reason


def test_a_new_view_lists_its_cutover(s):
    write_models(s, t=view(), below=model("select v from {{ ref('t') }}"))
    entries = plan(s)
    assert actions_of(entries) == {"t": "create", "below": "create"}
    assert entries["t"]["steps"] == [
        f"Keep the rows that arrive in {s.schema}.src meanwhile.",
        f"Run the query of {s.schema}.t_mv over its history, into a work table.",
        f"Publish the new table as {s.schema}.t.",
        f"Create the view {s.schema}.t_mv.",
        f"Add the rows that arrived meanwhile to {s.schema}.t.",
    ]
    assert list(s.relations()) == ["src"]
    deploy(s)
    assert actions_of(plan(s)) == {"t": "unchanged", "below": "unchanged"}
    assert f"Drop {s.schema}.t_mv." in plan(s, "--full-refresh")["t"]["steps"]


def test_a_whole_pipeline_that_does_not_exist_yet(s):
    write_models(s, raw=model(select()), t=target(), feed=view("select id, v from {{ ref('raw') }}", to="t"))
    write_models(s, down=view("select id, v from {{ ref('t') }}"))
    assert actions_of(plan(s)) == dict.fromkeys(["raw", "t", "feed", "down"], "create")
    assert [entry["notes"] for entry in plan(s).values()] == [[]] * 4
    deploy(s)
    assert plan(s)["feed"]["action"] == "unchanged"
    assert actions_of(plan(s, "--full-refresh")) == dict.fromkeys(["raw", "t", "feed", "down"], "rebuild")


def test_a_new_query_leaves_the_old_rows(s):
    deploy(s, t=view())
    write_models(s, t=view(select("id, v * 2 as v")))
    entry = plan(s, "--diff")["t"]
    assert (entry["action"], entry["keeps_old_logic"]) == ("increment", True)
    assert entry["steps"] == [f"Give the view {s.schema}.t_mv its new query, in place."]
    assert entry["full_refresh_diff"]["changed"] == 2


def test_a_new_column_follows_its_policy(s):
    deploy(s, t=view())
    write_models(s, t=view(select("id, v, 1 as w"), on_schema_change="append_new_columns"))
    assert [column["name"] for column in plan(s)["t"]["columns"]["added"]] == ["w"]
    write_models(s, t=view(select("id, v, 1 as w")))
    assert "Schema mismatch" in stops_alike(s, "t")


def test_a_refresh_that_would_lose_history_stops(s):
    make_source(s, "stream", ids=(), engine="Null")
    deploy(s, t=view(select(source="stream")))
    s.query("insert into stream values (1, 1)")
    assert "would lose history" in stops_alike(s, "t", "--full-refresh")


def test_a_refresh_that_would_double_rows_stops(s):
    deploy(s, t=target(), feed=view(to="t"))
    assert "would double" in stops_alike(s, "feed", "--full-refresh", "--select", "feed")


def test_a_view_on_a_plain_view_stops(s):
    write_models(s, plain=model(select(), "view"), t=view("select * from {{ ref('plain') }}"))
    assert "would never fire" in stops_alike(s, "t")


def test_a_column_that_a_live_view_joins_cannot_go(s):
    joining = "select s.id as id, d.w as w from {{ target.schema }}.src s left join {{ ref('dim') }} d on s.id = d.id"
    deploy(s, dim=model(select("id, v as w")), t=view(joining))
    write_models(s, dim=model(select("id, v as x")))
    assert "every insert" in stops_alike(s, "dim", "--select", "dim")


def test_final_prewhere_and_keys_bind_against_a_table_to_come(s):
    reader = model("select a.id from {{ ref('a') }} as a final prewhere id = 1 or id = 2 where v > 10", order_by="id")
    write_models(s, a=model(select(), engine="ReplacingMergeTree", order_by="id"), b=reader)
    assert plan(s, "--diff")["b"]["diff"]["added"] == 1
    write_models(s, a=model(select(), order_by="gone"))
    assert "order_by" in plan(s, code=1)["a"]["reason"]
