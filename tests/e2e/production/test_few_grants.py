"""Materialized views where inserts cannot be seen or gated: for a user with few grants, and on ClickHouse 24.8."""

import pytest
from support.live import FULL, HISTORY_INSERT, ONCE, Writers, begin, make_sources
from support.proxy import Proxy
from support.rig_project import CLUSTER, OWN_DATABASE, WATCHING
from support.views import deploy, insert, select, view, write_models

IDLE = ["chain", "new_view_in_chain", "renamed_section"]


def change_idle_source(project, name):
    operation = begin(project, name)
    deploy(project, *operation.arguments)
    project.query("insert into src values (5000, 1)")
    project.assert_exact(operation.expected)


@pytest.mark.parametrize("name", IDLE)
def test_grants_on_the_projects_database_are_enough_for_an_idle_source(any_layout, name):
    any_layout.limit_user(OWN_DATABASE, *(CLUSTER if any_layout.layout == "cluster" else ()))
    change_idle_source(any_layout, name)


@pytest.mark.parametrize("name", IDLE)
def test_an_older_server_changes_views_on_an_idle_source(old, name):
    change_idle_source(old, name)


def test_an_older_server_refuses_a_busy_source_with_the_release_that_it_needs(old):
    begin(old, "changed_query")
    with Proxy(old) as proxy:
        out = proxy.run_held("run", *FULL, match=HISTORY_INSERT, meanwhile=lambda: insert(old, 5000), code=1)
    assert "ClickHouse 25.8 or later" in out
    old.assert_exact({"t": ONCE})


def test_a_row_that_ends_the_quiet_on_an_older_server_has_the_target_filled_again(old):
    operation = begin(old, "changed_query")
    with Proxy(old) as proxy:
        out = proxy.run_held("run", *FULL, match="exchange tables", meanwhile=lambda: insert(old, 5000))
    assert "rows began to arrive" in out
    old.assert_exact(operation.expected)


def test_the_documented_grants_are_enough_on_busy_replicas(replicas):
    p = replicas
    p.limit_user(OWN_DATABASE, *WATCHING, *CLUSTER, "system sync replica on {schema}.*")
    operation = begin(p, "changed_query")
    with Writers(p, tables=["src"], rest=0.1, hosts=p.hosts) as writers:
        deploy(p, *FULL)
    p.assert_exact(operation.expected, writers)


def test_a_writer_needs_no_grant_for_what_a_change_reads(single):
    p = single
    make_sources(p, 2000)
    deploy(p, t=view(select("id, toInt64(1) as v")))
    p.limit_user("insert, select(id) on {schema}.src")
    writer, p.login = p.login, {}
    write_models(p, t=view(select("id, toInt64(count(*)) as v") + " group by id"))
    with Proxy(p) as proxy:
        proxy.run_held(
            "run",
            *FULL,
            match=HISTORY_INSERT,
            meanwhile=lambda: p.server.send("insert into src values (5000, 1)", database=p.schema, **writer),
        )
    p.assert_exact({"t": ONCE})
