"""Today's build carries on from the materialized views and the cutover journals that earlier releases stored."""

from support.stored import at_moments, leftovers
from support.views import deploy, ids, insert, sections, select, view, views

SAVED = "'change'"


def times(project, *factors):
    """Each row of the source, once for each factor of its `v`."""
    return sorted((i, 10 * i * factor) for i in ids(project, "src") for factor in factors)


@at_moments(server_views="")
def test_recorded_views_are_left_as_they_are_and_known_as_the_projects_own(old, moment):
    deploy(old)
    assert not [write.sql for write in old.proxy.writes if "_flowstone_" not in write.sql]

    # Only the record says that `t_b` is a section of the model, and that `feed` has already filled `u`.
    old.query("drop view feed")
    deploy(old, t=view(sections(a=select())))
    assert views(old) == ["feed", "t_a"]
    insert(old, 4)
    assert (ids(old, "t"), ids(old, "u")) == ([1, 2, 3, 4], [1, 2, 4])
    assert leftovers(old, moment) == []


@at_moments(
    server_cutover="populate|'open 0'|^create materialized view t_mv|let finish",
    server_cutover_repeated="^create materialized view t_mv to t as select id, v \\* 2|'repeat'",
    server_cutover_clone="^create materialized view t_mv",
    server_cutover_boundary="^create materialized view t_mv",
    server_cutover_window=SAVED,
    server_cutover_chain="^alter table t_mv modify query select \\*|^drop.*_tap0_",
)
def test_a_full_refresh_that_was_cut_off_is_finished_if_it_was_saved_and_else_undone(old, moment):
    """The refresh was to double each `v`. A plain run on its own changes the view, and leaves the history as it is."""
    history = times(old, 2 if moment.follows(SAVED) else 1)
    passed_on = old.rows("down") if "chain" in moment.recording else None
    deploy(old)
    insert(old, 100)
    assert old.rows("t") == [*history, (100, 2000)]
    if passed_on is not None:
        assert ids(old, "down") == ids(old, "src") and set(passed_on) <= set(old.rows("down"))
    assert leftovers(old, moment) == []


@at_moments(server_cutover_new_view="^create materialized view b|move partition")
def test_a_new_view_that_was_cut_off_brings_its_history_once(old, moment):
    deploy(old)
    insert(old, 100)
    assert old.rows("t") == times(old, 1, 2) and leftovers(old, moment) == []


@at_moments(server_cutover_inexact="")
def test_a_target_that_is_marked_as_inexact_fails_until_it_is_rebuilt(old, moment):
    insert(old, 3)
    assert "down_mv was dropped for a full refresh that did not finish" in deploy(old, code=1)
    deploy(old, "--full-refresh", "--select", "down")
    assert old.rows("down") == times(old, 2) and leftovers(old, moment) == []


@at_moments(server_refill="^exchange.* and s$|^drop table if exists t_mv")
def test_a_refill_that_was_owed_is_done_by_the_next_run(old, moment):
    """The table model that the view reads was being rebuilt, with each `v` doubled."""
    deploy(old)
    assert old.rows("t") == times(old, 2) and leftovers(old, moment) == []


@at_moments(cluster_cutover="exchange tables")
def test_a_change_to_all_hosts_at_once_is_finished_if_it_was_saved_and_else_undone(old, moment):
    deploy(old)
    factor = 2 if moment.follows(SAVED) else 1
    assert sorted(sum(old.on_each(lambda: old.rows("t")), [])) == [(1, 10 * factor), (2, 20 * factor)]
    assert leftovers(old, moment) == []


@at_moments(cluster_refresh="")
def test_a_full_refresh_that_was_owed_to_a_shard_is_done_by_the_next_run(old, moment):
    deploy(old)
    assert old.on_each(lambda: old.rows("t")) == [[(1, 20)], [(2, 40)]] and leftovers(old, moment) == []
