"""NULL keys, empty tables, repeated keys, failures and overlapping runs."""

import os
import signal

import pytest

ID_V = "id int, v text"
ENDLESS = "select count(*) from range(100000000000) as r(i) where hash(i) = 1"


@pytest.mark.parametrize("key", ["id", "id + 1"])
def test_a_null_key_matches_null(keyed, key):
    keyed.model(unique_key=key)
    keyed.load(ID_V, [(0, "a"), (None, "a")])
    keyed.load(ID_V, [(None, "b")])
    keyed.load(ID_V, [(2, "c")])
    assert keyed.rows() == [(0, "a"), (2, "c"), (None, "b")]


def test_null_in_one_part_matches_only_null_there(keyed):
    columns = "a int, b int, v text"
    keyed.model(unique_key=["a", "b"])
    keyed.load(columns, [(1, None, "old"), (None, 1, "old"), (None, None, "old"), (1, 1, "old")])
    keyed.load(columns, [(1, None, "new")])
    assert keyed.rows() == [(1, 1, "old"), (1, None, "new"), (None, 1, "old"), (None, None, "old")]


def test_an_empty_table_does_not_stay_empty(feed):
    feed.watermarked()
    feed.load(ID_V, [])
    assert feed.written(feed.load(ID_V, [(1, "a"), (2, "b")])) == 2
    assert feed.rows() == [(1, "a"), (2, "b")]
    assert "max(id)" not in feed.project.read("target/compiled/shop/models/fact.sql")


@pytest.mark.parametrize("filled_by", ["the first build", "a later build", "another program"])
def test_an_emptied_table_is_not_loaded_again(feed, filled_by):
    feed.watermarked()
    feed.load(ID_V, [(1, "a")] if filled_by == "the first build" else [])
    if filled_by == "another program":
        feed.project.query("insert into fact values (1, 'a')")
    feed.load(ID_V, [(1, "a")])
    feed.project.query("truncate table fact")
    assert "compares with NULL and passes no row. Run with --full-refresh" in feed.run()
    assert feed.rows() == []


def test_an_empty_table_that_another_program_built_is_not_loaded_from_the_start(feed):
    feed.watermarked()
    feed.project.replace_table("fact", ID_V, [])
    assert "--full-refresh" in feed.load(ID_V, [(1, "a")])
    assert feed.rows() == []


@pytest.mark.parametrize(
    "condition",
    [
        "id > (select max(id) from {{ this.schema }}.raw)",
        "id > 5 and id > coalesce((select max(id) from {{ this }}), 0)",
        "id > 5 and id > (select coalesce(max(id), 0) from {{ this }})",
        "id > 5 and id not in (select id from {{ this }})",
    ],
)
def test_an_emptied_queue_whose_filter_meets_no_null_gets_no_advice(duck, condition):
    duck.model("select * from raw {% if is_incremental() %} where " + condition + " {% endif %}")
    duck.load(ID_V, [(1, "a")])
    duck.project.query("truncate table fact")
    assert "--full-refresh" not in duck.run()
    assert duck.rows() == []


def test_a_first_build_with_no_rows_that_is_killed_after_its_swap_does_not_stay_empty(house, proxy):
    house.watermarked()
    house.fill(ID_V, [])
    assert proxy.run_killed("run", nth=1, match="^rename table")
    house.run()
    house.load(ID_V, [(1, "a")])
    assert house.rows() == [(1, "a")]


def test_a_table_that_has_never_held_a_row_is_filled_in_place(feed):
    feed.watermarked()
    feed.load(ID_V, [])
    if feed.on_duckdb:
        feed.project.query("create unique index mine on fact (id)")
    else:
        feed.project.query("create materialized view watcher engine Log as select id from fact")
    assert feed.written(feed.load(ID_V, [(1, "a")])) == 1
    if feed.on_duckdb:
        assert feed.project.query("select index_name from duckdb_indexes()") == [("mine",)]
    else:
        assert feed.project.rows("watcher") == [(1,)]


def test_a_table_that_has_never_held_a_row_takes_the_models_new_columns(duck):
    duck.watermarked()
    duck.load("id int", [])
    duck.load(ID_V, [(1, "a")])
    assert duck.rows() == [(1, "a")]


@pytest.mark.parametrize(
    "watermark",
    [
        "(select max(id) from (select * from {{ this }}))",
        "(select id from {{ this }} order by id desc limit 1)",
        "{{ run_query('select max(id) from %s' % this)[0][0] or 'null' }}",
    ],
)
def test_the_log_names_a_full_refresh_however_the_watermark_is_written(duck, watermark):
    duck.model("select * from raw {% if is_incremental() %} where id > " + watermark + " {% endif %}")
    duck.load(ID_V, [(1, "a")])
    duck.project.query("truncate table fact")
    assert "--full-refresh" in duck.run()


def test_a_protected_empty_table_is_not_loaded_from_the_start(feed):
    feed.watermarked(full_refresh=False)
    feed.load(ID_V, [])
    feed.load(ID_V, [(1, "a")])
    assert feed.rows() == []


def test_the_empty_flag_does_not_load_an_empty_table(feed):
    feed.watermarked()
    feed.load(ID_V, [])
    feed.load(ID_V, [(1, "a")], "--empty")
    assert feed.rows() == []


def test_a_failed_rebuild_keeps_the_empty_table(feed):
    feed.model("select cast(coalesce(v, '') as int) as n from raw {% if is_incremental() %} where false {% endif %}")
    feed.load(ID_V, [])
    feed.load(ID_V, [(1, "x")], code=1)
    assert feed.rows() == []


@pytest.mark.parametrize("key", [7, None])
def test_merge_refuses_a_repeated_key(duck, key):
    duck.model(unique_key="id", incremental_strategy="merge")
    batch = [(1, "new"), (key, "a"), (key, "b")]
    sample = f"id = {key or 'NULL'} (2 rows)"
    assert sample in duck.load(ID_V, batch, code=1)
    assert "fact" not in duck.project.relations()

    duck.load(ID_V, [(1, "old")])
    for flags in ([], ["--full-refresh"]):
        assert sample in duck.load(ID_V, batch, *flags, code=1)
        assert duck.rows() == [(1, "old")]


def test_delete_insert_replaces_a_whole_group(feed):
    feed.model(unique_key="id")
    feed.load(ID_V, [(1, "a"), (1, "b"), (1, "c"), (2, "a")])
    assert feed.written(feed.load(ID_V, [(1, "x"), (1, "x")])) == 2
    assert feed.rows() == [(1, "x"), (1, "x"), (2, "a")]


def test_a_failed_insert_undoes_the_delete_and_the_schema_change(duck):
    duck.model(unique_key="id", on_schema_change="append_new_columns")
    duck.load(ID_V, [(1, "a")])
    duck.project.query("alter table fact alter column v set not null")
    duck.load("id bigint, v text, w int", [(1, None, 0), (2**40, "b", 0)], code=1)
    assert duck.rows() == [(1, "a")]
    assert duck.columns() == {"id": "INTEGER", "v": "VARCHAR"}


@pytest.mark.parametrize("pre_hook", ["select 1", "commit"])
def test_a_failed_post_hook_undoes_the_batch(duck, pre_hook):
    hook = "{% if is_incremental() %} select error('late') {% endif %}"
    duck.model(unique_key="id", pre_hook=pre_hook, post_hook=hook)
    duck.load(ID_V, [(1, "a")])
    assert "late" in duck.load(ID_V, [(1, "b")], code=1)
    assert duck.rows() == [(1, "a")]


@pytest.mark.parametrize("flags", [[], ["--full-refresh"]])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_the_table_whole(duck, stop, flags):
    duck.model(unique_key="id")
    duck.load(ID_V, [(1, "a")])
    duck.fill(ID_V, [(1, "b"), (2, "b")])
    duck.model(unique_key="id", post_hook="{{ log('written', info=true) }}" + ENDLESS)
    process, _ = duck.run_until("written", *flags)
    with process:
        process.send_signal(stop)
        process.communicate(timeout=120)
    assert process.returncode != 0
    assert duck.rows() == [(1, "a")]

    duck.model(unique_key="id")
    duck.run()
    assert duck.rows() == [(1, "b"), (2, "b")]
    assert set(duck.project.relations()) == {"fact", "raw"}


@pytest.mark.parametrize("materialized", ["incremental", "table", "view"])
def test_a_table_with_the_name_of_a_work_table_of_dbt_is_left_alone(feed, materialized):
    names = ["fact__dbt_tmp", "fact__dbt_backup", "fact__dbt_new_data", "fact__dbt_fk_backup"]
    for name in names:
        feed.project.replace_table(name, "id int", [(7,)])
    feed.fill(ID_V, [(1, "a")])
    config = f"config(materialized='{materialized}', unique_key='id')"
    feed.project.write({"models/fact.sql": f"{{{{ {config} }}}} select * from {{{{ target.schema }}}}.raw"})
    for flags in ([], [], ["--full-refresh"]):
        feed.run(*flags)
    assert feed.rows() == [(1, "a")]
    assert set(feed.project.relations()) == {"fact", "raw", *names}
    assert [feed.project.rows(name) for name in names] == [[(7,)]] * len(names)


def test_a_locked_file_is_waited_for(duck):
    duck.watermarked()
    duck.load(ID_V, [(1, "a")])
    holder = duck.project.connect()
    process, line = duck.run_until("Waiting up to 60 s")
    with process:
        holder.execute("insert into raw values (2, 'b')")
        holder.close()
        process.communicate(timeout=120)
    assert f"PID {os.getpid()}" in line
    assert process.returncode == 0
    assert duck.rows() == [(1, "a"), (2, "b")]


def test_the_wait_ends_and_names_the_holder(duck):
    duck.project.profile(lock_timeout=0.2)
    duck.model()
    with duck.project.connect():
        out = duck.run(code=2)
    assert "still locked" in out
    assert f"PID {os.getpid()}" in out


def test_ctrl_c_ends_the_wait(duck):
    duck.model()
    with duck.project.connect():
        process, _ = duck.run_until("Waiting")
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=120)
    assert process.returncode != 0
    assert "still locked" not in out


def test_overlapping_runs_append_once(feed):
    feed.watermarked(incremental_strategy="append")
    feed.load(ID_V, [(1, "a")])
    feed.fill(ID_V, [(1, "a"), (2, "b")])
    runs = [feed.project.start("run") for _ in range(4)]
    outputs = [process.communicate(timeout=120)[0] for process in runs]
    assert [process.returncode for process in runs] == [0] * 4, outputs
    assert feed.rows() == [(1, "a"), (2, "b")]


def test_loading_an_empty_table_runs_the_sql_header_once(duck):
    duck.watermarked(sql_header="create temporary macro twice(x) as 2 * x;")
    duck.load("id int", [])
    duck.load("id int", [(1,)])
    assert duck.rows() == [(1,)]
