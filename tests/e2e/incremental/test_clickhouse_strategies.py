"""ClickHouse's strategies, and how a batch survives kills and other runs."""

import itertools
import signal

import pytest

COLUMNS = "id int, day int, v text"
OLD = [(1, 1, "old"), (2, 1, "old"), (3, 2, "old")]
NEW = [(2, 1, "new"), (2, 3, "new"), (4, 3, "new")]
KEYED = [OLD[0], NEW[0], NEW[1], OLD[2], NEW[2]]
EXPECTED = {
    "legacy": KEYED,
    "delete+insert": KEYED,
    "append": sorted(OLD + NEW),
    "insert_overwrite": [NEW[0], NEW[1], OLD[2], NEW[2]],
}
# With a watermark that any part of the batch would satisfy, so that a run cannot mend a loss by reading it again.
QUERY = "select * from raw {% if is_incremental() %} where (select countIf(v = 'new') from {{ this }}) = 0 {% endif %}"
# A table that remembers its inserts is never swapped with a clone, so its batches go through the journal.
IN_PLACE = {"settings": {"non_replicated_deduplication_window": 1}}
STOP = "{{ exceptions.raise_compiler_error('rendered') if execute }}"


def prepare(house, strategy, **config):
    """The table holds OLD, and NEW is waiting."""
    key = {} if strategy == "insert_overwrite" else {"unique_key": "id"}
    house.model(QUERY, **{"incremental_strategy": strategy, "partition_by": "ifNull(day, 0)", **key, **config})
    house.load(COLUMNS, OLD, "--full-refresh")
    house.fill(COLUMNS, NEW)


def watch(house):
    house.project.query(
        "create or replace table seen (id Nullable(Int32)) engine MergeTree order by tuple();"
        "create materialized view if not exists watcher to seen as select id from fact"
    )


def work_tables(house):
    return set(house.project.relations()) - {"fact", "raw", "seen", "watcher"}


@pytest.mark.parametrize("strategy", EXPECTED)
def test_each_strategy_gives_its_rows(any_house, strategy):
    prepare(any_house, strategy)
    assert any_house.written(any_house.run()) == 3
    assert any_house.rows() == EXPECTED[strategy]
    assert not work_tables(any_house)


def test_inserts_only_ignores_the_key(house):
    prepare(house, "legacy", inserts_only=True)
    house.run()
    assert house.rows() == EXPECTED["append"]


@pytest.mark.parametrize("lightweight", [False, True])
def test_use_lw_deletes_chooses_the_default(house, lightweight):
    house.project.profile(use_lw_deletes=lightweight)
    prepare(house, None)
    house.run()
    assert house.rows() == KEYED
    assert ("\ndelete from" in house.project.read("target/run/shop/models/fact.sql")) == lightweight


@pytest.mark.parametrize("strategy", ["legacy", "delete_insert"])
def test_predicates_limit_the_rows_that_can_match(house, strategy):
    prepare(house, strategy, incremental_predicates=["day > 1 or nullIf(day, 1) = 0 -- recent"])
    house.run()
    assert house.rows() == EXPECTED["append"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"incremental_strategy": "merge"}, "not valid for ClickHouse"),
        ({"incremental_strategy": "insert_overwrite"}, "partition_by"),
        ({"incremental_strategy": "insert_overwrite", "partition_by": "id", "unique_key": "id"}, "unique_key"),
    ],
)
def test_configs_that_do_not_go_together(house, config, words):
    house.model(**config)
    assert words in house.load(COLUMNS, OLD, code=1)


@pytest.mark.parametrize("engine", ["ReplacingMergeTree", "SummingMergeTree", "Log"])
def test_append_keeps_what_the_engine_means(house, engine):
    house.model("select 1 as id, assumeNotNull(n) as n from raw", engine=engine, order_by="id")
    for n in (2, 3):
        house.load("n int", [(n,)])
    rows = house.project.rows("fact" if engine == "Log" else "fact final")
    assert rows == {"ReplacingMergeTree": [(1, 3)], "SummingMergeTree": [(1, 5)], "Log": [(1, 2), (1, 3)]}[engine]


@pytest.mark.parametrize("strategy", EXPECTED)
def test_a_batch_that_does_not_fit_changes_nothing(any_house, strategy):
    prepare(any_house, strategy)
    any_house.project.query("alter table fact add constraint small check ifNull(id, 0) < 4")
    assert "small" in any_house.run(code=1)
    assert any_house.rows() == OLD
    assert not work_tables(any_house)


@pytest.mark.parametrize(
    ("strategy", "watched", "config"),
    [
        *((name, False, {}) for name in EXPECTED),
        ("delete+insert", False, IN_PLACE),
        ("append", True, {}),
        ("delete+insert", True, {}),
    ],
)
@pytest.mark.slow
def test_a_kill_after_each_write_of_a_batch_loses_nothing(house, proxy, strategy, watched, config):
    for nth in itertools.count(1):
        prepare(house, strategy, **config)
        if watched:
            watch(house)
        if not proxy.run_killed("run", nth=nth):
            break
        house.run()
        assert house.rows() == EXPECTED[strategy], nth
        assert not watched or house.project.rows("seen") == [(2,), (2,), (4,)], nth
        assert not work_tables(house), nth
    assert nth > 6


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.slow
def test_a_kill_after_each_write_of_a_whole_build(house, proxy, exists):
    for nth in itertools.count(1):
        prepare(house, "append")
        if not exists:
            house.project.query("drop table fact")
        if not proxy.run_killed("run", "--full-refresh", nth=nth):
            break
        if "fact" in house.project.relations():
            assert house.rows() in (OLD, NEW), nth
        house.run("--full-refresh")
        assert house.rows() == NEW
        assert not work_tables(house), nth
    assert nth > 4


def cut_off_after_the_delete(house, proxy):
    prepare(house, "delete+insert", **IN_PLACE)
    assert proxy.run_killed("run", nth=1, match=r"^delete from")
    assert house.rows() == [OLD[0], OLD[2]]


def test_the_batch_is_finished_before_the_model_is_rendered(house, proxy):
    cut_off_after_the_delete(house, proxy)
    house.model(STOP)
    assert "rendered" in house.run(code=1)
    assert house.rows() == KEYED


def test_a_full_refresh_drops_the_batch_only_once_it_has_succeeded(house, proxy):
    cut_off_after_the_delete(house, proxy)
    house.model("select nothing")
    house.run("--full-refresh", code=1)
    assert work_tables(house)
    house.model()
    house.load(COLUMNS, [(9, 9, "fresh")], "--full-refresh")
    assert house.rows() == [(9, 9, "fresh")]
    assert not work_tables(house)


def test_a_batch_for_a_table_that_was_rebuilt_is_void(house, proxy):
    cut_off_after_the_delete(house, proxy)
    house.project.replace_table("fact", COLUMNS, OLD)
    house.model(STOP)
    house.run(code=1)
    assert house.rows() == OLD
    assert not work_tables(house)


def test_the_rest_of_an_insert_that_wrote_a_part_is_added(house, proxy):
    prepare(house, "append")
    house.fill(COLUMNS, [*NEW, NEW[2]])
    watch(house)
    assert proxy.run_killed("run", nth=1, match="let finish", action="kill_before")
    house.project.query("insert into fact values (4, 3, 'new')")
    house.run()
    assert house.rows() == sorted([*OLD, *NEW, NEW[2]])


@pytest.mark.parametrize("statement", ["^delete from", "move partition"])
def test_a_failed_write_is_done_by_the_next_run(house, proxy, statement):
    prepare(house, "delete+insert", **IN_PLACE)
    proxy.fault("fail", match=statement)
    house.run(code=1)
    house.run()
    assert house.rows() == KEYED
    assert not work_tables(house)


def test_insert_overwrite_refuses_partitions_smaller_than_the_models(house):
    prepare(house, "insert_overwrite")
    house.model(incremental_strategy="insert_overwrite", partition_by="intDiv(ifNull(day, 0), 10)")
    assert "--full-refresh" in house.run(code=1)
    assert house.rows() == OLD


def test_a_column_that_a_view_reads_fails_before_the_batch(house):
    prepare(house, "append")
    watch(house)
    house.model("select day, v from raw", on_schema_change="sync_all_columns")
    assert "watcher" in house.run(code=1)
    assert house.rows() == OLD


def test_a_user_who_may_not_move_partitions_inserts(restricted):
    restricted.project.profile(user="plain")
    prepare(restricted, "delete+insert")
    restricted.run()
    assert restricted.rows() == KEYED


def test_ctrl_c_waits_for_the_table_to_be_whole(house, proxy):
    prepare(house, "delete+insert", **IN_PLACE)
    fault = proxy.fault("hold_reply", match="^delete from")
    with house.project.start("run") as process:
        fault.wait()
        process.send_signal(signal.SIGINT)
        fault.release()
        process.communicate(timeout=120)
    assert house.rows() == KEYED
    assert not work_tables(house)


def test_a_second_run_waits_and_names_the_holder(house, proxy):
    prepare(house, "append")
    fault = proxy.fault("hold", match="move partition")
    with house.project.start("run") as first:
        fault.wait()
        house.project.profile(lock_timeout=0.3)
        assert f"still claimed by another run after 0.3 s: PID {first.pid}" in house.run(code=1)
        house.project.profile()
        second, line = house.run_until("Waiting up to 60 s")
        fault.release()
        assert "INSERT 3" in first.communicate(timeout=120)[0]
        assert "INSERT 0" in second.communicate(timeout=120)[0]
    assert f"PID {first.pid}" in line
    assert house.rows() == EXPECTED["append"]


def test_the_claim_of_another_machine_lapses(house):
    prepare(house, "append")
    house.project.query(
        "insert into _flowstone_claims values ('fact', 'elsewhere', 'PID 1 on far', 'far', 1, 0, now64(6) - 18)"
    )
    house.run()
    assert house.rows() == EXPECTED["append"]


def test_a_dead_runs_statement_is_stopped(house):
    prepare(house, "append")
    slow = "select count() from numbers(3000) where sleepEachRow(0.1) = 0 settings max_block_size = 1"
    house.model(f"select * from raw where ({slow}) > 0")
    running = f"select 1 from system.processes where query like '/*%create table%{house.project.schema}%sleepEachRow%'"
    with house.project.start("run") as process:
        while process.poll() is None and not house.project.query(running):
            pass
        process.kill()
    house.model(QUERY)
    house.run()
    assert not house.project.query(running)
    assert house.rows() == EXPECTED["append"]


def test_a_column_that_cannot_be_dropped_stops_the_batch(house):
    house.model("select 1 as id, 5 as v", order_by="v", on_schema_change="sync_all_columns")
    house.run()
    house.model("select 2 as id", on_schema_change="sync_all_columns")
    assert "--full-refresh" in house.run(code=1)
    assert house.rows() == [(1, 5)]
    assert set(house.project.relations()) == {"fact"}


def test_a_column_that_a_projection_reads_is_widened(house):
    projections = [{"name": "totals", "query": "select id, sum(v) group by id"}]
    for query in ("select 1 as id, 1 as v", "select 2 as id, 2.5 as v"):
        house.model(query, projections=projections)
        house.run()
    assert house.rows() == [(1, 1), (2, 2.5)]


@pytest.mark.parametrize("built_with", [None, "isNull(id)"])
def test_insert_overwrite_refuses_a_table_with_other_partitions(house, built_with):
    house.model(partition_by=built_with)
    house.load("id int, v text", [(1, "old"), (2, "old")])
    house.model(incremental_strategy="insert_overwrite", partition_by="id")
    assert "is not partitioned by `id`" in house.load("id int, v text", [(1, "new")], code=1)
    assert house.rows() == [(1, "old"), (2, "old")]
    assert set(house.project.relations()) == {"raw", "fact"}


def test_a_dead_runs_insert_is_waited_for(house):
    prepare(house, "append")
    house.project.query(
        "create table seen (id Nullable(Int32)) engine MergeTree order by tuple();"
        "create materialized view watcher to seen as select id from fact where sleepEachRow(0.9) = 0"
    )
    running = f"select 1 from system.processes where query like 'insert /* let finish%{house.project.schema}%'"
    with house.project.start("run") as process:
        while process.poll() is None and not house.project.query(running):
            pass
        process.kill()
    house.run()
    assert house.rows() == EXPECTED["append"]
    assert house.project.rows("seen") == [(2,), (2,), (4,)]


@pytest.mark.parametrize("strategy", EXPECTED)
def test_the_querys_own_settings_reach_every_insert(house, strategy):
    key = {} if strategy == "insert_overwrite" else {"unique_key": "id"}
    for first in (0, 110):
        query = f"select number + {first} as id from numbers(110) settings max_partitions_per_insert_block = 200"
        house.model(query, incremental_strategy=strategy, partition_by="id", **key)
        house.run()
    assert house.project.query("select count(), uniqExact(id) from fact") == [(220, 220)]


def test_the_querys_own_settings_reach_the_insert_under_a_contract_and_of_a_snapshot(house):
    query = "select number as id from numbers(110) settings max_partitions_per_insert_block = 200"
    house.model(query, partition_by="id", contract={"enforced": True}, on_schema_change="fail")
    config = "{{ config(unique_key='id', strategy='check', check_cols='all', partition_by='id') }}"
    house.project.write(
        {
            "models/fact.yml": "models: [{name: fact, columns: [{name: id, data_type: UInt64}]}]",
            "snapshots/history.sql": "{% snapshot history %}" + config + query + "{% endsnapshot %}",
        }
    )
    house.project.run("build")
    assert house.project.query("select (select count() from fact), (select count() from history)") == [(110, 110)]


@pytest.mark.parametrize("strategy", ["legacy", "delete+insert"])
def test_a_setting_that_cuts_the_querys_result_does_not_cut_the_table(house, strategy):
    for first in (0, 10, 20):
        query = f"select number + {first} as id from numbers(5) order by id settings limit = 2, offset = 1"
        house.model(query, incremental_strategy=strategy, unique_key="id", query_settings={"max_result_rows": 100})
        house.run()
    assert house.rows() == [(1,), (2,), (11,), (12,), (21,), (22,)]


@pytest.mark.parametrize(
    ("engine", "holds"),
    [("Set", "toInt32(number) in fact"), ("Join(ANY, LEFT, id)", "toInt32(number) in (select id from fact)")],
)
def test_an_engine_that_keeps_no_list_of_rows_takes_increments(any_house, engine, holds):
    for ids in ([], [1], [], [1, 2]):
        any_house.model(f"select toInt32(arrayJoin({ids}::Array(Int32))) as id", engine=engine)
        any_house.run()
    assert any_house.project.query(f"select number from numbers(4) where {holds} order by 1") == [(1,), (2,)]


def test_a_table_that_keeps_nothing_passes_each_increment_on_once(house):
    query = "select toInt32({}) as id {{% if is_incremental() %}} where id = 2 {{% endif %}}"
    house.model(query.format(1), engine="Null")
    house.run()
    watch(house)
    for id in (1, 2, 3):
        house.model(query.format(id), engine="Null")
        house.run()
    assert house.project.rows("seen") == [(2,)]


@pytest.mark.parametrize("strategy", ["legacy", "delete+insert"])
def test_a_limit_on_what_the_query_reads_does_not_stop_the_table_being_read(house, strategy):
    for first in (0, 40, 80):
        query = f"(select number + {first} as id from numbers(40) settings max_rows_to_read = 50, max_rows_in_set = 5)"
        house.model(query, incremental_strategy=strategy, unique_key="id")
        house.run()
    assert house.project.query("select count() from fact") == [(120,)]


def test_a_predicate_of_the_legacy_strategy_may_give_a_columns_whole_name(house):
    prepare(house, "legacy", incremental_predicates=[f"{house.project.schema}.fact.day = 1 and fact.id > 0"])
    house.run()
    assert house.rows() == KEYED


@pytest.mark.parametrize("engine", ["Join(ANY, LEFT, id)", "EmbeddedRocksDB"])
def test_the_default_strategy_replaces_rows_in_an_engine_of_keys_and_values(house, engine):
    keys = {"primary_key": "id", "order_by": "id"} if engine == "EmbeddedRocksDB" else {}
    for rows in ("(1, 'old'), (2, 'old')", "(2, 'new')"):
        house.model(f"select * from values('id Int32, v String', {rows})", engine=engine, unique_key="id", **keys)
        house.run()
    assert house.project.query("select id, v from fact order by id") == [(1, "old"), (2, "new")]


def test_a_set_whose_key_is_its_whole_row_takes_increments(house):
    for id in (1, 2, 2):
        house.model(f"select toInt32({id}) as id", engine="Set", unique_key="id")
        house.run()
    assert house.project.query("select number from numbers(4) where toInt32(number) in fact order by 1") == [(1,), (2,)]
