"""ClickHouse tables that another program inserts into while a run copies them, and inserts that are cut off."""

import contextlib
import itertools
import threading

import pytest
from support.snapshots import CHECK, Snapshots

ENGINES = ["MergeTree", "ReplacingMergeTree(n)", "ReplacingMergeTree", "SummingMergeTree", "Log"]
ROW = "select toInt32({}) as id, toInt64({}) as n"


@contextlib.contextmanager
def writer(proxy, insert):
    """Has `insert` called with the next of 1000, 1001 and so on before each statement of a run. Gives those numbers."""
    sent = []

    def before(statement):
        if statement.is_write and "_flowstone_claims" not in statement.sql:
            sent.append(1000 + len(sent))
            insert(sent[-1])

    proxy.fault("hold", match=before)
    yield sent
    proxy.reset()


def totals(house):
    return dict(house.project.query("select id, sum(n) from fact group by id"))


def insert_before(house, proxy, words, sql):
    """Runs `sql` just before the next statement that has these words."""

    def before(statement):
        if words in statement.sql and not done:
            done.append(house.project.query(sql))

    done = []
    proxy.fault("hold", match=before)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_legacy_strategy_keeps_what_another_program_inserts(house, proxy, engine):
    for n in (1, 2):
        house.model(ROW.format(1, n), unique_key="id", engine=engine, order_by="id")
        if n == 1:
            house.run()
    with writer(proxy, lambda id: house.project.query(f"insert into fact values ({id}, 5)")) as sent:
        house.run()
    assert totals(house) == {1: 2} | dict.fromkeys(sent, 5)
    assert set(house.project.relations()) == {"fact"}


def test_equal_rows_that_are_merged_into_old_parts_during_a_copy_are_each_kept_once(house, proxy):
    house.model(ROW.format(1, 1), unique_key="id")
    house.run()
    house.project.query("insert into fact values (7, 1), (7, 1)")
    house.model(ROW.format(1, 2), unique_key="id")
    with writer(proxy, lambda _: house.project.query("insert into fact values (7, 1); optimize table fact")) as sent:
        house.run()
    assert totals(house) == {1: 2, 7: 2 + len(sent)}


@pytest.mark.parametrize("engine", ["MergeTree", "SummingMergeTree"])
def test_widening_a_key_keeps_a_row_that_arrives_just_before_the_swap(house, proxy, engine):
    house.model(ROW.format(1, 1), engine=engine, order_by="id")
    house.run()
    house.project.query("create materialized view watcher engine Log as select n from fact")
    house.model("select toInt64(5000000000) as id, toInt64(2) as n", engine=engine, order_by="id")
    insert_before(house, proxy, "exchange tables", "insert into fact values (1, 10)")
    house.run()
    assert totals(house) == {1: 11, 5_000_000_000: 2}
    assert house.project.rows("watcher") == [(2,), (10,)]


def test_a_table_that_sums_is_not_copied_under_a_writer_that_never_pauses(house, proxy):
    house.model(ROW.format(1, 1), engine="SummingMergeTree", order_by="id")
    house.run()
    house.model("select toInt64(5000000000) as id, toInt64(2) as n", engine="SummingMergeTree", order_by="id")
    with writer(proxy, lambda _: house.project.query("insert into fact values (1, 1)")) as sent:
        assert "another program keeps inserting" in house.run(code=1)
    assert totals(house) == {1: 1 + len(sent)}
    assert set(house.project.relations()) == {"fact"}


def test_the_swap_is_undone_if_a_late_row_was_summed_into_an_old_one(house, proxy):
    house.model(ROW.format(1, 1), unique_key="id", engine="SummingMergeTree", order_by="id")
    house.run()
    house.model(ROW.format(2, 2), unique_key="id", engine="SummingMergeTree", order_by="id")
    insert_before(house, proxy, "exchange tables", "insert into fact values (1, 10); optimize table fact final")
    house.run()
    assert totals(house) == {1: 11, 2: 2}
    assert set(house.project.relations()) == {"fact"}


def test_the_old_table_is_kept_if_both_tables_got_writes_that_cannot_be_carried_over(house, proxy):
    house.model(ROW.format(1, 1), unique_key="id")
    house.run()
    insert_before(house, proxy, "exchange tables", "alter table fact update n = 5 where 1 settings mutations_sync = 1")
    insert_before(house, proxy, "asynchronous_inserts where database", "delete from fact where id = 9")
    out = house.run(code=1)
    house.run()
    (kept,) = set(house.project.relations()) - {"fact"}
    assert kept in out
    assert house.project.rows(kept) == [(1, 5)]


def late_row_reaches_views_once(house, proxy, engine):
    house.model(ROW.format(1, 1), unique_key="id", engine=engine)
    house.run()
    house.project.query("create materialized view watcher engine Log as select id from fact where id = 7")
    insert_before(house, proxy, "where not ifNull", "insert into fact values (7, 5)")
    house.run()
    assert (totals(house), house.project.rows("watcher")) == ({1: 1, 7: 5}, [(7,)])


@pytest.mark.parametrize("engine", ["Log", "Memory"])
def test_a_view_gets_a_late_row_of_a_table_with_no_parts_once(house, proxy, engine):
    late_row_reaches_views_once(house, proxy, engine)


def test_a_view_gets_a_late_row_once_where_the_user_may_not_move_partitions(house, proxy):
    proxy.rewrites["check grant alter move partition, alter delete on"] = "select 0 --"
    late_row_reaches_views_once(house, proxy, "MergeTree")


def test_a_view_gets_a_row_that_reaches_a_log_table_in_the_instant_of_the_swap_once(house, proxy):
    house.model(ROW.format(1, 1), unique_key="id", engine="Log")
    house.run()
    house.project.query("create materialized view watcher engine Log as select id from fact")
    house.model(ROW.format(1, 2), unique_key="id", engine="Log")
    insert_before(house, proxy, "exchange tables", "insert into fact values (7, 5)")
    house.run()
    assert (totals(house), house.project.rows("watcher")) == ({1: 2, 7: 5}, [(7,)])


def test_a_default_that_is_not_stored_does_not_make_old_rows_pass_for_new(house, proxy):
    house.model(ROW.format(1, 1), unique_key="id", on_schema_change="ignore")
    house.run()
    house.project.query("insert into fact values (2, 1); alter table fact add column u UUID default generateUUIDv4()")
    insert_before(house, proxy, "exchange tables", "insert into fact (id, n) values (3, 1); optimize table fact final")
    house.run()
    assert totals(house) == {1: 1, 2: 1, 3: 1}


def test_a_copy_does_not_undo_another_programs_delete(house, proxy):
    house.model(ROW.format(1, 1), unique_key="id")
    house.run()
    house.project.query("insert into fact values (2, 1)")
    insert_before(house, proxy, "where not ifNull", "delete from fact where id = 2")
    house.run()
    assert totals(house) == {1: 1}


@pytest.mark.parametrize(
    "into", ["insert into {}.fact", "INSERT INTO /* app */ TABLE`{}`.`fact`", "insert into {}.feed"]
)
def test_an_insert_that_is_under_way_at_the_swap_is_waited_for(house, proxy, into):
    house.model(ROW.format(1, 1), unique_key="id")
    house.run()
    house.project.query("create table feed (id Int32, n Int64) engine Null")
    house.project.query("create materialized view feeder to fact as select * from feed")
    slow = into.format(house.project.schema) + " select 2, 7 + sleep(1)"
    thread = threading.Thread(target=house.project.server.send, args=[slow])

    def before(statement):
        if "exchange tables" in statement.sql:
            thread.start()
            while thread.is_alive() and not house.project.query(
                f"select 1 from system.processes where query = '{slow}'"
            ):
                pass

    proxy.fault("hold", match=before)
    house.run()
    thread.join()
    assert totals(house) == {1: 1, 2: 7}


@pytest.mark.slow
def test_a_kill_after_any_write_of_a_copy_loses_no_row_of_another_program(house, proxy):
    house.model(ROW.format(1, 1), unique_key="id")
    house.run()
    late = 0
    for nth in itertools.count(1):
        proxy.reset()
        insert_before(house, proxy, "exchange tables", "insert into fact values (7, 1)")
        killed = proxy.run_killed("run", nth=nth, match=lambda sent: sent.is_write and "_claims" not in sent.sql)
        late += any("exchange tables" in sent.sql for sent in proxy.statements)
        proxy.reset()
        house.run()
        assert totals(house) == {1: 1} | ({7: late} if late else {}), nth
        assert set(house.project.relations()) == {"fact"}, nth
        if not killed:
            break
    assert late > 5


def test_a_snapshot_keeps_a_row_that_arrives_during_its_copy(server_project, proxy, house):
    shots = Snapshots(server_project)
    shots.define("history", CHECK)
    shots.take(1, [(1, "a", None)])
    insert_before(house, proxy, "exchange tables", "insert into history select * replace (9 as id) from history")
    shots.take(2, [(1, "b", None)])
    assert shots.versions("history") == [(1, "a", 1, 2), (1, "b", 2, None), (9, "a", 1, None)]


def cut_off(house, proxy, engine, action):
    """Kills a run at the insert of (2, 5), into a table that a view reads. No later run gives that row again."""
    house.model(ROW.format(1, 1), engine=engine, order_by="id")
    house.run()
    house.project.query("create materialized view watcher engine Log as select n from fact")
    house.model(ROW.format(2, 5), engine=engine, order_by="id")
    assert proxy.run_killed("run", nth=1, match="let finish", action=action)
    house.model(ROW.format(2, 5) + " where 0", engine=engine, order_by="id")


@pytest.mark.parametrize("engine", ["MergeTree", "SummingMergeTree"])
@pytest.mark.parametrize("action", ["kill_before", "kill_after"])
def test_another_programs_row_is_not_taken_for_an_insert_that_was_cut_off(house, proxy, engine, action):
    cut_off(house, proxy, engine, action)
    house.project.query("insert into fact values (3, 9); optimize table fact final")
    house.run()
    assert totals(house) == {1: 1, 2: 5, 3: 9}


@pytest.mark.parametrize("action", ["kill_before", "kill_after"])
def test_with_no_query_log_a_cut_insert_into_a_summing_table_counts_only_if_its_parts_are_there(house, proxy, action):
    cut_off(house, proxy, "SummingMergeTree", action)
    house.project.query("insert into fact values (3, 9)")
    proxy.rewrites["system.query_log"] = "system.no_such_log"
    if action == "kill_after":
        house.run()
        assert totals(house) == {1: 1, 2: 5, 3: 9}
    else:
        assert "cannot be told which of its rows arrived" in house.run(code=1)
        assert house.project.rows("_flowstone_stage_fact") == [(2, 5)]
