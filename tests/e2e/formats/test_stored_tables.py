"""Today's build carries on from the tables, ledgers, claims and batch journals that earlier releases stored."""

import datetime

from support.stored import at_moments, everywhere, leftovers, restore

CHANGED = "has changed since"
LEDGERS = {"duckdb_ledger": "", "server_ledger": "", "cluster_ledger": ""}

# The rows are (id, part, load). The table has the first load, and the source has both.
FIRST = [(1, 1, 1), (2, 1, 1), (3, 2, 1), (5, 1, 1)]
SECOND = [(1, 1, 2), (2, 1, 2), (4, 3, 2)]
APPENDED = sorted(FIRST + SECOND)
BY_ID = sorted([(3, 2, 1), (5, 1, 1), *SECOND])
BY_PART = sorted([(3, 2, 1), *SECOND])
AFTER = {
    "append": APPENDED,
    "delete_insert": BY_ID,
    "insert_overwrite": BY_PART,
    "legacy": BY_ID,
    "watched": BY_ID,
    "watched_summing": APPENDED,
    "watched_refused": APPENDED,
}
# After one of these writes, the batch must arrive even if the source no longer has it.
POINT_OF_NO_RETURN = "_stage_.*modify comment|create table _flowstone_swap|^exchange"


def values(project):
    return [v for (v,) in project.query("select v from t order by id")]


def edit(project):
    project.write(
        {"models/t.sql": project.read("models/t.sql").replace("select *", "select id, part + 1 as part, load")}
    )


@at_moments(**LEDGERS)
def test_the_warning_of_changed_sql_comes_only_after_an_edit_of_the_logic(old, moment):
    assert CHANGED not in old.run("run").out
    assert old.rows("t") == BY_ID
    old.write({"models/t.sql": old.read("models/t.sql") + "-- A comment changes the file, and not the logic.\n"})
    assert CHANGED not in old.run("run").out
    edit(old)
    assert CHANGED in old.run("run").out
    assert old.rows("t") == BY_ID and leftovers(old, moment) == []


@at_moments(duckdb_ledger="", server_ledger="")
def test_a_ledger_row_does_not_count_for_a_table_that_something_else_has_rebuilt(old, moment):
    old.replace_table("t", "id int, part int, load int", FIRST)
    edit(old)
    assert CHANGED not in old.run("run").out


@at_moments(duckdb_ledger="", server_ledger="")
def test_a_recorded_table_that_has_been_emptied_is_not_loaded_again(old, moment):
    """The source's loads are all 1 or 2, and the filter on an empty table passes none of them."""
    old.write({"models/t.sql": old.read("models/t.sql").replace("max(load)", "if(count(*) = 0, 2, max(load))")})
    old.query("truncate table t")
    old.run("run")
    assert old.rows("t") == []


@at_moments(duckdb_microbatch_gap="", server_microbatch_gap="")
def test_finished_batches_are_kept_and_the_gap_between_them_is_filled(old, moment):
    assert values(old) == [10, 30]
    old.query("insert into src select id, day, v + 1 from src; delete from src where v % 10 = 0")
    assert CHANGED not in old.run("run").out
    assert values(old) == [10, 21, 30] and leftovers(old, moment) == []


@at_moments(server_ledger="")
def test_a_claim_holds_up_a_run_only_while_it_is_renewed(old, moment):
    old.profile(lock_timeout=1)
    old.query(
        "insert into _flowstone_claims select * replace (now64(6) + 600 as at) from _flowstone_claims where state = 0"
    )
    assert "PID 4242 on recorder" in " ".join(old.run("run", code=1).out.split())
    old.query("delete from _flowstone_claims where at > now64(6)")
    old.run("run")
    assert old.rows("t") == BY_ID


def finish_batch(project, moment):
    if moment.follows(POINT_OF_NO_RETURN):
        everywhere(project, "truncate table src")
    assert CHANGED not in project.run("run").out
    assert project.rows("t") == AFTER[moment.recording.partition("_")[2]]
    if "watched" in moment.recording:
        assert sorted(row for rows in everywhere(project, "select id from seen") for row in rows) == [(1,), (2,), (4,)]
    assert leftovers(project, moment) == []


@at_moments(
    server_append="^insert|modify comment|move partition",
    server_delete_insert="modify comment|^delete|move partition",
    server_insert_overwrite="modify comment|replace partition|drop.*_stage_",
    server_legacy="^insert into t|^exchange",
    server_watched="modify comment|^delete|^insert.* into t ",
    server_watched_summing="modify comment|^insert.* into t ",
    server_watched_refused="^after",
    cluster_delete_insert="one shard: (alter|delete|drop.*_stage_t$)",
    cluster_insert_overwrite="one shard.*replace partition",
    cluster_watched="^alter|^insert.* into t ",
    cluster_legacy="one shard: (create table _flowstone_swap|exchange)|^exchange|^drop.*_swap_",
)
def test_a_batch_that_was_cut_off_arrives_exactly_once(old, moment):
    finish_batch(old, moment)


@at_moments(server_delete_insert="^delete", server_watched="^insert.* into t ")
def test_an_embedded_database_finishes_a_batch_too(embedded_project, moment):
    restore(embedded_project, moment)
    finish_batch(embedded_project, moment)


@at_moments(
    server_copy="^exchange|modify comment|drop.*_copy_",
    cluster_copy="one shard: exchange|^exchange|^alter.*modify comment",
)
def test_a_copy_that_was_cut_off_keeps_the_row_that_another_program_inserted(old, moment):
    late = [(9, 9, 1)] if "(9,9,1)" in str(moment.state) else []
    if moment.follows(POINT_OF_NO_RETURN):
        everywhere(old, "truncate table src")
    old.run("run")
    assert old.rows("t") == BY_ID + late and leftovers(old, moment) == []


@at_moments(server_microbatch_again="^insert|^delete from t|move partition")
def test_a_microbatch_that_was_cut_off_is_finished_or_leaves_its_window_as_it_was(old, moment):
    """The source's values are one more than the table's, and 2020 was being run again."""
    old.run("run")
    assert values(old) == [11 if moment.follows(POINT_OF_NO_RETURN) else 10, 20, 30]
    assert leftovers(old, moment) == []


@at_moments(server_microbatch_refresh="modify comment|^exchange")
def test_a_microbatch_full_refresh_that_was_cut_off_leaves_all_old_rows_or_all_new_ones(old, moment):
    old.run("run")
    assert values(old) == ([11, 21, 31] if moment.follows("^exchange") else [10, 20, 30])
    assert leftovers(old, moment) == []


@at_moments(duckdb_snapshot="", server_snapshot="^create table t__dbt_tmp|^exchange")
def test_a_snapshot_goes_on_with_its_history(old, moment):
    old.query("delete from src where id = 2; insert into src values (2, 21, '2020-01-03 00:00:00')")
    old.run("snapshot")
    versions = old.query("select id, v, dbt_valid_from, dbt_valid_to from t order by id, v")
    one, two, three = (datetime.datetime(2020, 1, day) for day in (1, 2, 3))
    assert versions == [(1, 10, one, two), (1, 11, two, None), (2, 20, one, three), (2, 21, three, None)]
    assert leftovers(old, moment) == []


@at_moments(server_drafts="^insert into s__|^exchange tables t")
def test_a_seed_and_a_table_are_built_beside_the_drafts_of_a_killed_run(old, moment):
    old.run("build")
    assert old.rows("t") == [(20,), (30,)] and leftovers(old, moment) == []


@at_moments(duckdb_external="")
def test_the_work_folders_of_external_models_are_cleared_away(old, moment):
    assert len(leftovers(old, moment)) == 2
    old.query("delete from src where id = 2; insert into src values (4, 40)")
    old.run("run")
    for model in ("single", "parted"):
        assert old.query(f"select id, v from {model} order by id") == [(3, 30), (4, 40)]
    assert leftovers(old, moment) == []


@at_moments(duckdb_maintained="", server_maintained="")
def test_a_table_with_a_record_takes_the_next_change(old, moment):
    old.query("insert into src values (3, 30); delete from src where id = 1")
    old.run("run")
    assert old.rows("t") == [(2, 40), (3, 60)]
    assert "no record" not in old.results()["results"][0]["adapter_response"].get("rebuild_reason", "")
    assert "UNCHANGED" in old.run("run").out
