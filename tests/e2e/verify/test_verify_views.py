from support.live import Writers, difference, make_sources
from support.verdicts import incremental, outcomes, summary, verify
from support.views import deploy, insert, make_source, sections, select, target, view, work_tables


def grouped(columns, source="src"):
    return select(f"id % 3 as k, {columns}", source) + " group by k"


def merging(engine):
    return {"engine": engine, "order_by": "k"}


SUMS = view(grouped("count() as n, sum(v / 3) as x, any(toString(id)) as label"), **merging("SummingMergeTree"))


def test_targets_are_compared_as_their_engines_merge_them(clickhouse_project):
    project = clickhouse_project
    make_source(project, ids=(1, 2, 3, 4))
    make_source(project, "other", ids=(7,))
    states = "uniqState(id) as u, avgState(v) as a, groupArrayState(id) as g, anyState(v) as y, maxSimpleState(v) as m"
    deploy(
        project,
        sums=SUMS,
        states=view(grouped(states), **merging("AggregatingMergeTree")),
        latest=view(select("id % 3 as k, id, v"), **merging("ReplacingMergeTree(id)")),
        last=view(select("id % 3 as k, v"), **merging("ReplacingMergeTree")),
        signed=view(select("id % 3 as k, toInt8(if(id = 4, -1, 1)) as s"), **merging("CollapsingMergeTree(s)")),
        parts=view(sections(a=select("id, now() as seen"), b=select("id, now() as seen", "other"))),
        shared=target("toUInt64(0) as id, toInt64(0) as v, '' as unused"),
        a=view(to="shared"),
        b=view(select(source="other"), to="shared"),
        down=view("select k, sum(n) as n from {{ ref('sums') }} group by k", **merging("SummingMergeTree")),
    )
    insert(project, 8, 9)
    insert(project, 5)
    results, _ = verify(project, code=0)
    assert set(summary(results).values()) == {"match"}
    ignored = {name: set(result["ignored_columns"]) for name, result in results.items() if result["ignored_columns"]}
    assert ignored == {"sums": {"label"}, "states": {"y"}, "parts": {"seen"}, "a": {"unused"}, "b": {"unused"}}

    # A change of rows fires no view.
    project.query("alter table src update v = 1 where id = 8; alter table other delete where 1")
    project.query("delete from latest where k = 0")
    before = project.relations()
    results, _ = verify(project, "--exclude", "last", code=1)
    assert summary(results) == {
        "sums": "drift different=1",
        "states": "drift different=1",
        "latest": "drift missing=1 different=1",
        "signed": "match",
        "parts": "drift extra=1",
        "a": "drift missing=1 extra=2",
        "b": "drift missing=1 extra=2",
        "down": "match",
    }
    assert results["states"]["different_columns"] == {"a": 1, "m": 1}
    assert results["sums"]["samples"]["different"] == ["k = 2"]
    assert project.relations() == before

    # The extra row (8, 80) is the old version of the missing one.
    rows = project.rows("shared")
    assert set(outcomes(project, "--repair", "-s", "shared", code=1)) == {"a", "b"}
    assert project.rows("shared") == rows
    assert outcomes(project, "--repair", "--delete-extra", "-s", "a", "states", code=0) == {
        "a": "repaired missing=1 extra=2",
        "states": "repaired different=1",
    }
    insert(project, 11)
    assert project.rows("(select id, v from shared)") == project.rows("src")
    assert project.query("select maxMerge(m) from (select maxState(m) as m from states final where k = 2)") == [(110,)]
    assert work_tables(project) == []


def test_views_that_cannot_be_held_to_their_query(server_project):
    project = server_project
    make_source(project)
    make_source(project, "nothing", engine="Null")
    make_source(project, "expiring", engine="MergeTree order by id ttl toDate(0) + interval 100 year + id * 0")
    make_source(project, "adding", engine="SummingMergeTree order by id")
    yearly = {"interval": "EVERY 1 YEAR"}
    deploy(
        project,
        late=view(catchup=False),
        piped=view(select(source="nothing")),
        aged=view(select(source="expiring")),
        blocks=view(grouped("count() as n")),
        refreshed=view(refreshable=yearly),
        appended=view(refreshable=yearly | {"append": True}),
        copied=view(select(source="adding")),
        changed=view(),
    )
    insert(project, 4)
    insert(project, 1, into="adding")
    project.query("optimize table adding final")
    project.query("alter table expiring delete where id = 1")
    project.write({"models/changed.sql": view(select("id, v, 1 as w")), "models/new.sql": view()})
    results, _ = verify(project, "--repair", "--delete-extra", code=1)
    reasons = {
        "late": "catchup=False",
        "piped": "keeps no rows",
        "aged": "has a TTL",
        "blocks": "does not merge the groups",
        "copied": "merges the rows",
        "appended": "appends",
        "changed": "the table lacks w",
        "new": "does not exist",
    }
    for name, words in reasons.items():
        assert (results[name]["status"], words in results[name]["reason"]) == ("unverifiable", True), results[name]
    assert summary(results)["late"] == "unverifiable missing=2"
    assert summary(results)["refreshed"] == "match pending=1"
    assert project.rows("aged") == [(1, 10), (2, 20)]


def test_live_inserts_raise_no_alarm_and_hide_no_drift(server_project):
    project = server_project
    make_sources(project, 1000)
    deploy(project, sums=SUMS, rows=view(), down=view("select id, v from {{ ref('rows') }}"))
    with Writers(project, tables=("src",), rest=0.1) as writers:
        assert {result["status"] for result in verify(project, code=0)[0].values()} == {"match"}
        project.query("insert into sums (k, n) values (1, 1000000); delete from rows where id < 3")
        results, _ = verify(project, "--repair", "-s", "sums", "rows", code=0)
        found = {name: (result["missing"], result["extra"], result["different"]) for name, result in results.items()}
        assert found == {"sums": (0, 0, 1), "rows": (3, 0, 0)}
    assert writers.failures == []
    assert difference(project, "rows", "select id, v from src") == (0, 0)
    assert difference(project, "down", "select id, v from src") == (0, 0)
    assert project.query("select sum(n) from sums") == project.query("select count() from src")


def test_a_repair_of_a_target_refills_the_targets_below_it(server_project):
    project = server_project
    make_source(project)
    deploy(project, upper=view(), lower=view("select id, v from {{ ref('upper') }}"))
    project.query("alter table src update v = 7 where id = 1")
    found = outcomes(project, "--repair", "--delete-extra", "--select", "upper", code=0)
    assert found == {"upper": "repaired missing=1 extra=1"}
    assert project.rows("lower") == [(1, 7), (2, 20)]


def test_a_read_only_user_is_told_of_a_targets_drift_or_why_it_cannot_be_seen(guarded):
    make_source(guarded, ids=(1, 2, 4))
    tuned = incremental(select(), "id", query_settings={"max_threads": 1})
    deploy(guarded, plain=view(), merged=view(select("id % 3 as k, v"), **merging("SummingMergeTree")), tuned=tuned)
    guarded.query("alter table plain delete where id = 2 settings mutations_sync = 1")
    guarded.profile(user="reader")
    results, _ = verify(guarded, code=1)
    assert summary(results) == {"plain": "drift missing=1", "merged": "unverifiable", "tuned": "unverifiable"}
    assert all("`readonly = 2`" in results[name]["reason"] for name in ("merged", "tuned"))
