"""Rows S1, S2, S3, S6 and S7 of docs/incremental.md."""

import os
import signal

import pytest

ID_V = "id int, v text"
ENDLESS = "select count(*) from range(100000000000) as r(i) where hash(i) = 1"


@pytest.mark.parametrize("key", ["id", "id + 1"])
def test_s1_a_null_key_matches_null(keyed, key):
    keyed.model(unique_key=key)
    keyed.load(ID_V, [(0, "a"), (None, "a")])
    keyed.load(ID_V, [(None, "b")])
    keyed.load(ID_V, [(2, "c")])
    assert keyed.rows() == [(0, "a"), (2, "c"), (None, "b")]


def test_s1_null_in_one_part_matches_only_null_there(keyed):
    columns = "a int, b int, v text"
    keyed.model(unique_key=["a", "b"])
    keyed.load(columns, [(1, None, "old"), (None, 1, "old"), (None, None, "old"), (1, 1, "old")])
    keyed.load(columns, [(1, None, "new")])
    assert keyed.rows() == [(1, 1, "old"), (1, None, "new"), (None, 1, "old"), (None, None, "old")]


def test_s2_an_empty_table_does_not_stay_empty(feed):
    feed.watermarked()
    feed.load(ID_V, [])
    assert feed.written(feed.load(ID_V, [(1, "a"), (2, "b")])) == 2
    assert feed.rows() == [(1, "a"), (2, "b")]
    assert "max(id)" not in feed.project.read("target/compiled/shop/models/fact.sql")


def test_s2_does_not_apply_to_a_protected_model(feed):
    feed.watermarked(full_refresh=False)
    feed.load(ID_V, [])
    feed.load(ID_V, [(1, "a")])
    assert feed.rows() == []


def test_s2_does_not_apply_under_empty(feed):
    feed.watermarked()
    feed.load(ID_V, [])
    feed.load(ID_V, [(1, "a")], "--empty")
    assert feed.rows() == []


def test_s2_a_failed_rebuild_keeps_the_empty_table(feed):
    feed.model("select cast(coalesce(v, '') as int) as n from raw {% if is_incremental() %} where false {% endif %}")
    feed.load(ID_V, [])
    feed.load(ID_V, [(1, "x")], code=1)
    assert feed.rows() == []


@pytest.mark.parametrize("key", [7, None])
def test_s3_merge_refuses_a_repeated_key(duck, key):
    duck.model(unique_key="id", incremental_strategy="merge")
    batch = [(1, "new"), (key, "a"), (key, "b")]
    sample = f"id = {key or 'NULL'} (2 rows)"
    assert sample in duck.load(ID_V, batch, code=1)
    assert "fact" not in duck.project.relations()

    duck.load(ID_V, [(1, "old")])
    for flags in ([], ["--full-refresh"]):
        assert sample in duck.load(ID_V, batch, *flags, code=1)
        assert duck.rows() == [(1, "old")]


def test_s3_delete_insert_replaces_a_whole_group(feed):
    feed.model(unique_key="id")
    feed.load(ID_V, [(1, "a"), (1, "b"), (1, "c"), (2, "a")])
    assert feed.written(feed.load(ID_V, [(1, "x"), (1, "x")])) == 2
    assert feed.rows() == [(1, "x"), (1, "x"), (2, "a")]


def test_s6_a_failed_insert_undoes_the_delete_and_the_schema_change(duck):
    duck.model(unique_key="id", on_schema_change="append_new_columns")
    duck.load(ID_V, [(1, "a")])
    duck.project.query("alter table fact alter column v set not null")
    duck.load("id bigint, v text, w int", [(1, None, 0), (2**40, "b", 0)], code=1)
    assert duck.rows() == [(1, "a")]
    assert duck.columns() == {"id": "INTEGER", "v": "VARCHAR"}


@pytest.mark.parametrize("pre_hook", ["select 1", "commit"])
def test_s6_a_failed_post_hook_undoes_the_batch(duck, pre_hook):
    hook = "{% if is_incremental() %} select error('late') {% endif %}"
    duck.model(unique_key="id", pre_hook=pre_hook, post_hook=hook)
    duck.load(ID_V, [(1, "a")])
    assert "late" in duck.load(ID_V, [(1, "b")], code=1)
    assert duck.rows() == [(1, "a")]


@pytest.mark.parametrize("flags", [[], ["--full-refresh"]])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_s6_a_stopped_run_leaves_the_table_whole(duck, stop, flags):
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


def test_s7_what_a_killed_dbt_left_is_cleaned_up(feed):
    feed.model()
    feed.load(ID_V, [(1, "a")])
    for name in ("fact__dbt_tmp", "fact__dbt_backup", *([] if feed.on_duckdb else ["fact__dbt_new_data"])):
        feed.project.replace_table(name, "id int", [])
    feed.run()
    assert set(feed.project.relations()) == {"fact", "raw"}


def test_s7_a_locked_file_is_waited_for(duck):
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


def test_s7_the_wait_ends_and_names_the_holder(duck):
    duck.project.profile(lock_timeout=0.2)
    duck.model()
    with duck.project.connect():
        out = duck.run(code=2)
    assert "still locked" in out
    assert f"PID {os.getpid()}" in out


def test_s7_ctrl_c_ends_the_wait(duck):
    duck.model()
    with duck.project.connect():
        process, _ = duck.run_until("Waiting")
        process.send_signal(signal.SIGINT)
        out, _ = process.communicate(timeout=120)
    assert process.returncode != 0
    assert "still locked" not in out


def test_s7_overlapping_runs_append_once(feed):
    feed.watermarked(incremental_strategy="append")
    feed.load(ID_V, [(1, "a")])
    feed.fill(ID_V, [(1, "a"), (2, "b")])
    runs = [feed.project.start("run") for _ in range(4)]
    outputs = [process.communicate(timeout=120)[0] for process in runs]
    assert [process.returncode for process in runs] == [0] * 4, outputs
    assert feed.rows() == [(1, "a"), (2, "b")]


def test_s2_runs_the_sql_header_once(duck):
    duck.watermarked(sql_header="create temporary macro twice(x) as 2 * x;")
    duck.load("id int", [])
    duck.load("id int", [(1,)])
    assert duck.rows() == [(1,)]
