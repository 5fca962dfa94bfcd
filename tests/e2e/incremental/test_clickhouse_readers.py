"""On ClickHouse, readers see the old rows or the new ones during a batch, and other writers lose nothing."""

import itertools
import re
import threading

import pytest
from support import clickhouse_values as values

COLUMNS = "id int, day int, v text"
OLD = [(1, 1, "old"), (2, 1, "old"), (3, 2, "old"), (5, 5, "old")]
NEW = [(2, 1, "new"), (3, 3, "new"), (4, 4, "new")]
BOTH = [OLD[0], *NEW, OLD[3]]
BY_DAY = {"partition_by": "ifNull(day, 0)"}
SYNC = " settings mutations_sync = 1"
# What another program does, and the rows that the table has if that and the batch both count.
WRITES = {
    "insert into fact values (7, 1, 'late')": [*BOTH, (7, 1, "late")],
    "insert into fact values (7, 1, 'late'); optimize table fact final": [*BOTH, (7, 1, "late")],
    "delete from fact where id = 1": BOTH[1:],
    "alter table fact update v = 'set' where id = 1" + SYNC: [(1, 1, "set"), *BOTH[1:]],
    "alter table fact drop partition 5": BOTH[:-1],
    "delete from fact where id = 1; insert into fact values (1, 1, 'again')": [(1, 1, "again"), *BOTH[1:]],
}


def prepare(house, new=NEW, **config):
    """The table holds OLD, and `new` is waiting."""
    house.model(incremental_strategy="delete+insert", unique_key="id", **config)
    house.load(COLUMNS, OLD, "--full-refresh")
    house.fill(COLUMNS, new)


def states_during_run(house, proxy, *args):
    """The rows that a reader finds before any statement of a run or after it, each state once and in order."""
    seen = []
    proxy.fault("hold", match=lambda _: seen.append(house.rows()))
    house.run(*args)
    return [state for state, _ in itertools.groupby([*seen, house.rows()])]


def send_before(house, proxy, words, sql):
    """Runs `sql` just before the next statement that has these words. Gives a list that is empty until then."""
    done = []

    def before(statement):
        if words in statement.sql and not done:
            done.append(house.project.query(sql))

    proxy.fault("hold", match=before)
    return done


def definition(house):
    return house.project.query("show create table fact")


def has_no_work_table(house):
    return set(house.project.relations()) == {"fact", "raw"}


@pytest.mark.parametrize("config", [{}, BY_DAY])
def test_delete_insert_shows_the_old_rows_or_the_new_ones(house, proxy, config):
    prepare(house, **config)
    assert states_during_run(house, proxy) == [OLD, BOTH]
    assert has_no_work_table(house)


def test_a_batch_that_only_adds_shows_in_all_its_partitions_at_once(house, proxy):
    added = [(8, 1, "new"), (9, 9, "new")]
    prepare(house, added, **BY_DAY)
    assert states_during_run(house, proxy) == [OLD, OLD + added]
    assert not any("move partition id" in sent.sql for sent in proxy.statements)


def test_a_batch_that_only_adds_to_one_partition_needs_no_swap(house, proxy):
    prepare(house, [(8, 1, "new"), (9, 1, "new")], **BY_DAY)
    house.run()
    assert len(house.rows()) == 6
    assert not any("exchange" in sent.sql for sent in proxy.statements)


def test_a_microbatch_shows_the_old_rows_or_the_new_ones(house, proxy):
    config = dict(incremental_strategy="microbatch", event_time="day", batch_size="day", begin="2026-01-01")
    window = "--event-time-start", "2026-01-01", "--event-time-end", "2026-01-02"
    house.model("select toDate('2026-01-01') as day, 1 as n", **config)
    house.run(*window)
    ((day, _),) = house.rows()
    house.model("select toDate('2026-01-01') as day, 2 as n", **config)
    assert states_during_run(house, proxy, *window) == [[(day, 1)], [(day, 2)]]
    # The delete of the run before is not taken for another program's.
    house.model("select toDate('2026-01-01') as day, 3 as n union all select toDate('2026-01-01'), 4", **config)
    house.project.query("insert into fact values ('2025-01-01', 0)")
    assert [len(state) for state in states_during_run(house, proxy, *window)] == [2, 3]


def test_a_swap_keeps_the_definition_the_ledger_and_a_dictionary(house, proxy):
    prepare(house, **BY_DAY)
    house.project.query(
        "alter table fact add index by_v v type bloom_filter, comment column v 'said', modify column v codec(ZSTD)"
        f"{SYNC}; alter table fact modify comment 'kept'; create view above as select * from fact;"
        "create dictionary direct (id Int32, v String) primary key id source(clickhouse(table 'fact')) "
        "layout(complex_key_hashed()) lifetime(0);"
        "create dictionary names (id Int32, v String) primary key id source(clickhouse(query "
        f"'select assumeNotNull(id) as id, v from {house.project.schema}.fact')) "
        "layout(complex_key_hashed()) lifetime(0)"
    )
    before = definition(house)
    assert states_during_run(house, proxy) == [OLD, BOTH]
    assert definition(house) == before
    assert house.project.rows("above") == BOTH
    assert house.project.query("select dictGet(names, 'v', toInt32(4))") == [("new",)]
    house.model("select * from raw where id > 0", incremental_strategy="delete+insert", unique_key="id")
    assert "--full-refresh" in house.run()


@pytest.mark.parametrize(
    "sql",
    [
        "create materialized view reader engine Log as select id from fact",
        "create materialized view feeder to fact as select * from raw where 0",
        "create table front as fact engine Buffer(currentDatabase(), fact, 1, 1, 1, 1, 1, 1, 1)",
        "create table front as fact engine Buffer('', fact, 1, 1, 1, 1, 1, 1, 1)",
        "create table front engine Alias(fact)",
        "delete from fact where id = 9",
        "alter table fact update v = '' where id = 9" + SYNC,
        "alter table fact modify ttl toDate('2100-01-01') + ifNull(day, 0)" + SYNC,
        "alter table fact add column given String ephemeral",
        "alter table fact modify setting always_use_copy_instead_of_hardlinks = 1",
        "insert into fact values (6, 6, 'old'); alter table fact detach partition 6",
        "alter table fact modify setting non_replicated_deduplication_window = 10",
        "alter table fact modify setting enable_block_number_column = 1",
    ],
)
def test_a_table_that_a_swap_would_harm_is_changed_in_place(house, proxy, sql):
    prepare(house, **BY_DAY)
    house.project.query(sql)
    house.run()
    assert house.rows() == BOTH
    assert not any("exchange" in sent.sql for sent in proxy.statements)


def test_a_table_with_a_row_policy_is_changed_in_place(restricted):
    project = restricted.project
    project.drop_databases()
    project.schema = "policed"
    project.server.send("create database policed")
    project.profile(user="policed")
    prepare(restricted)
    restricted.run()
    assert project.server.send("select count() from policed.fact", user="policed") == f"{len(BOTH)}\n"
    assert "exchange tables" not in project.read("target/run/shop/models/fact.sql")


def test_a_user_who_cannot_see_every_table_that_may_feed_this_one_does_not_swap(house, proxy):
    prepare(house)
    proxy.rewrites["check grant show tables on *.*"] = "select 0"
    house.run()
    assert house.rows() == BOTH
    assert not any("exchange" in sent.sql for sent in proxy.statements)


@pytest.mark.parametrize("engine", ["ReplacingMergeTree", "ReplacingMergeTree(n)"])
def test_the_last_of_another_programs_rows_for_a_key_wins(house, proxy, engine):
    config = dict(incremental_strategy="delete+insert", unique_key="id", engine=engine, order_by="id")
    house.model("select 1 as id, 1 as n, toInt32(0) as turn", **config)
    house.run()
    turns = []

    def before(statement):
        """Inserts just before the statement that publishes the batch, and before the next one."""
        if len(turns) == 1 or (not turns and re.search("^exchange|move partition id", statement.sql)):
            turns.append(house.project.query(f"insert into fact values (7, 1, {len(turns)})"))

    proxy.fault("hold", match=before)
    house.run()
    assert house.project.query("select turn from fact final where id = 7") == [(1,)]


def start_before(house, proxy, words, sql):
    """Has `sql` running at the first statement with these words. Gives a function that waits for its reply."""
    replies = []
    thread = threading.Thread(target=lambda: replies.append(house.project.send(sql)))
    running = "select 1 from system.processes where query like '%sleep%' and current_database = currentDatabase()"

    def before(statement):
        if words in statement.sql and thread.ident is None:
            thread.start()
            while thread.is_alive() and not house.project.query(
                running + " and read_rows > 0 and query_id != queryID()"
            ):
                pass

    proxy.fault("hold", match=before)
    return lambda: thread.join() or values.read_rows(replies[0])


def test_a_table_that_an_insert_is_still_writing_is_changed_in_place(house, proxy):
    prepare(house)
    wait = start_before(
        house, proxy, "delete from", "insert into fact select 7, 1 + sleepEachRow(2), 'late' from numbers(1)"
    )
    house.run()
    wait()
    assert house.rows() == [*BOTH, (7, 1, "late")]
    assert not any("exchange" in sent.sql for sent in proxy.statements)


def test_a_select_that_began_before_the_swap_reads_the_old_rows(house, proxy):
    prepare(house, **BY_DAY)
    slow = "select countIf(v = 'old' and not sleepEachRow(0.5)) from fact settings max_threads = 1"
    wait = start_before(house, proxy, "exchange tables", slow)
    house.run()
    assert (wait(), house.rows()) == ([(len(OLD),)], BOTH)


def test_a_predicate_may_name_the_table(house):
    prepare(house, incremental_predicates=["fact.day < 2"])
    house.run()
    assert house.rows() == sorted([*BOTH, OLD[2]], key=lambda row: row[:2])
    assert has_no_work_table(house)


@pytest.mark.parametrize("sql", WRITES)
@pytest.mark.parametrize("moment", ["delete from", "exchange tables", "kill"])
def test_another_programs_write_is_kept(house, proxy, sql, moment):
    prepare(house, **BY_DAY)
    done = send_before(house, proxy, moment.replace("kill", "exchange tables"), sql)
    if moment == "kill":
        assert proxy.run_killed("run", nth=1, match="^exchange tables")
    house.run()
    assert done and house.rows() == WRITES[sql]
    assert has_no_work_table(house)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("insert into fact values (7, 1, 'late')", "delete from fact where id = 7", BOTH),
        ("delete from fact where id = 1", "insert into fact values (1, 1, 'again')", [(1, 1, "again"), *BOTH[1:]]),
    ],
)
def test_writes_on_both_sides_of_the_swap_keep_their_order(house, proxy, before, after, expected):
    prepare(house, **BY_DAY)
    send_before(house, proxy, "exchange tables", before)
    done = send_before(house, proxy, "first_update", after)
    house.run()
    assert done and house.rows() == expected


@pytest.mark.slow
@pytest.mark.parametrize("sql", list(WRITES)[::2])
def test_a_kill_after_any_write_of_a_swap_loses_no_write_of_another_program(house, proxy, sql):
    for nth in itertools.count(1):
        proxy.reset()
        prepare(house, **BY_DAY)
        done = send_before(house, proxy, "exchange tables", sql)
        killed = proxy.run_killed("run", nth=nth, match=lambda sent: sent.is_write and "_claims" not in sent.sql)
        house.run()
        assert done and house.rows() == WRITES[sql], nth
        assert has_no_work_table(house), nth
        assert "--full-refresh" not in house.run("--empty")
        if not killed:
            break
    assert nth > 10
