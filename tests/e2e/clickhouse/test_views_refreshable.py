"""Materialized views that the server refreshes on a schedule."""

import pytest
from support.views import definition, deploy, ids, insert, make_source, sections, select, target, uuid, view, views

# No test lasts long enough to see this come round.
RARELY = {"interval": "AFTER 1 YEAR"}
APPENDING = {**RARELY, "append": True}


def refresh(project, name):
    project.query(f"system refresh view {name}; system wait view {name}")


def test_the_target_is_filled_exactly_once(s):
    deploy(
        s,
        a=view(refreshable=RARELY),
        b=view(refreshable=APPENDING),
        c=view(refreshable=APPENDING, catchup=False),
        t=target(),
        d=view(to="t", refreshable=APPENDING),
        u=target(),
        e=view(to="u", refreshable=RARELY),
    )
    for arguments in ([], ["--full-refresh"]):
        deploy(s, *arguments)
        for name in views(s):
            s.query(f"system wait view {name}")
        assert [ids(s, table) for table in "abctu"] == [[1, 2]] * 5
    insert(s, 3)
    for name in ("a_mv", "b_mv"):
        refresh(s, name)
    assert (ids(s, "a"), ids(s, "b")) == ([1, 2, 3], [1, 1, 2, 2, 3])


def test_an_embedded_target_is_filled_exactly_once(embedded_project):
    p = embedded_project
    make_source(p)
    # The test's own queries open the database again, and that refreshes every view.
    hooks = [
        "system wait view {{ this.schema }}.b_mv",
        "create table {{ this.schema }}.seen engine Log as from {{ this }} select *",
    ]
    deploy(p, a=view(refreshable=RARELY), b=view(refreshable=APPENDING, post_hook=hooks))
    assert ids(p, "a") == ids(p, "seen") == [1, 2]


def test_the_schedule_changes_in_place(p):
    deploy(p, first=view(refreshable=RARELY), m=view(refreshable=APPENDING))
    before = uuid(p, "m_mv")
    schedule = {"interval": "EVERY 2 YEAR", "randomize": "1 MINUTE", "depends_on": ["first"], "append": True}
    deploy(p, m=view(refreshable=schedule))
    assert f"EVERY 2 YEAR RANDOMIZE FOR 1 MINUTE DEPENDS ON {p.schema}.first_mv APPEND" in definition(p, "m_mv")
    assert uuid(p, "m_mv") == before


@pytest.mark.parametrize(("old", "new"), [(False, RARELY), (APPENDING, False), (RARELY, APPENDING)])
def test_another_kind_needs_the_full_refresh_that_is_named(s, old, new):
    deploy(s, m=view(refreshable=old), t=target(), a=view(to="t", refreshable=old))
    deploy(s, m=view(refreshable=new), a=view(to="t", refreshable=new), code=1)
    for result in s.results()["results"]:
        if result["unique_id"] != "model.shop.t":
            s.run(*result["message"].split("Run: flowstone ")[1].splitlines()[0].split())
    assert ids(s, "m") == ids(s, "t") == [1, 2]
    for name in ("m_mv", "a"):
        assert ("REFRESH" in definition(s, name)) == bool(new)
        assert ("APPEND" in definition(s, name)) == (new == APPENDING)


def test_depends_on_orders_the_build_and_means_the_view(p):
    def after(*names):
        return view(refreshable={"interval": "EVERY 1 YEAR", "depends_on": list(names)})

    deploy(p, "--threads", "1", a=after("b"), b=after(f"{p.schema}.c_mv"), c=after())
    assert f"DEPENDS ON {p.schema}.b_mv" in definition(p, "a_mv")
    assert f"DEPENDS ON {p.schema}.c_mv" in definition(p, "b_mv")


def test_a_parent_that_does_not_exist_fails_the_model(s):
    schedule = {"interval": "EVERY 1 YEAR", "depends_on": "nowhere"}
    assert "No existing MV found matching MV: nowhere" in deploy(s, m=view(refreshable=schedule), code=1)
    assert views(s) == []
    deploy(s, m=view(refreshable={**schedule, "depends_on_validation": False}))
    assert "nowhere" in definition(s, "m_mv")


def test_views_share_a_target_only_if_all_append(s):
    deploy(s, t=target(), a=view(to="t", refreshable=APPENDING), b=view(to="t", refreshable=APPENDING))
    log = deploy(
        s, c=view(to="t", refreshable=RARELY), m=view(sections(x=select(), y=select()), refreshable=RARELY), code=1
    )
    assert f"cannot share {s.schema}.t" in log and f"cannot share {s.schema}.m" in log
    assert (ids(s, "t"), views(s)) == ([1, 1, 2, 2], ["a", "b"])


def test_a_schedule_that_the_server_refuses_leaves_the_old_view(s):
    deploy(s, m=view())
    deploy(s, "--full-refresh", m=view(refreshable={"interval": "EVERY SO OFTEN"}), code=1)
    insert(s, 3)
    assert (ids(s, "m"), sorted(s.relations())) == ([1, 2, 3], ["m", "m_mv", "src"])


@pytest.mark.parametrize("given", ["EVERY 1 MINUTE", {"append": True}, {**RARELY, "apend": True}])
def test_a_bad_refreshable_config_is_refused(s, given):
    assert "`refreshable`" in deploy(s, m=view(refreshable=given), code=1)
