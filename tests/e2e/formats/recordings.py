"""What record.py has a build do. A recording's name starts with where it runs: duckdb, server or cluster."""

import itertools
import re
import time
from functools import partial

from support.stored import everywhere
from support.views import config, make_source, sections, select, target, view

NEWEST = (
    "select * from {{ target.schema }}.src {% if is_incremental() %} where load > (select max(load) from {{ this }})"
    " {% endif %}"
)
DELETE_INSERT = {"incremental_strategy": "delete+insert", "unique_key": "id"}
APPEND = {"incremental_strategy": "append"}
SUMMING = {**APPEND, "engine": "SummingMergeTree", "order_by": "id", "partition_by": "load"}
YEARLY = config(
    materialized="incremental",
    incremental_strategy="microbatch",
    event_time="day",
    begin="2020-01-01",
    batch_size="year",
) + select("id, day, v")
DOUBLING = select("id, v * 2 as v")
DOWN = view("select id, v from {{ ref('t') }}")


def models(project, **texts):
    project.write({f"models/{name}.sql": text + "\n" for name, text in texts.items()})


def make_table(project, definition, rows):
    engine = "" if project.engine == "duckdb" else " engine MergeTree order by id"
    everywhere(project, f"create table {definition}{engine}; insert into {definition.split()[0]} values {rows}")


def years(first, end):
    return "--event-time-start", f"{first}-01-01", "--event-time-end", f"{end}-01-01"


def first_load(project, **keys):
    make_table(project, "src (id int, part int, load int)", "(1, 1, 1), (2, 1, 1), (3, 2, 1), (5, 1, 1)")
    if hasattr(project, "shards"):
        keys |= {"materialized": "distributed_incremental", "sharding_key": "id"}
    models(project, t=config(**{"materialized": "incremental", **keys}) + NEWEST)
    project.run("run")
    everywhere(project, "insert into src values (1, 1, 2), (2, 1, 2), (4, 3, 2)")


def ledger(recorder, project):
    first_load(project, **DELETE_INSERT)
    recorder.keep("after the first run")


def batch(recorder, project, watched=False, refused=False, **keys):
    """With a view on the table, the batch arrives by an insert."""
    first_load(project, **keys)
    if watched:
        table = "t_local" if hasattr(project, "shards") else "t"
        everywhere(project, "create table seen (id int) engine MergeTree order by id")
        everywhere(project, f"create materialized view watcher to seen as select id from {table}")
    if refused:
        project.proxy.fault("fail", match=r"into `shop`\.`t` \(")
    recorder.watch("run", code=int(refused))


def copy(recorder, project):
    """Another program inserts a row when the draft is full, and before the swap."""
    first_load(project, unique_key="id")

    def arrive(sql):
        if re.match("insert into t_.*_flowstone_batch_t", sql) and "where not" not in sql:
            project.server.send("insert into shop.t values (9, 9, 1)", async_insert=0, distributed_foreground_insert=1)

    recorder.watch("run", after_write=arrive)


def make_years(project):
    rows = "(1, '2020-06-01', 10), (2, '2021-06-01', 20), (3, '2022-06-01', 30)"
    make_table(project, "src (id int, day date, v int)", rows)
    models(project, t=YEARLY)


def microbatch_gap(recorder, project):
    make_years(project)
    project.run("run", *years(2020, 2021))
    project.run("run", *years(2022, 2023))
    recorder.keep("after the batches of 2020 and 2022")


def microbatch_again(recorder, project, *flags):
    make_years(project)
    project.run("run", *years(2020, 2023))
    project.query("alter table src update v = v + 1 where true")
    recorder.watch("run", *flags)


def snapshot(recorder, project):
    time_type = "timestamp" if project.engine == "duckdb" else "DateTime('UTC')"
    make_table(
        project,
        f"src (id int, v int, changed {time_type})",
        "(1, 10, '2020-01-01 00:00:00'), (2, 20, '2020-01-01 00:00:00')",
    )
    keys = config(unique_key="id", strategy="timestamp", updated_at="changed")
    project.write({"snapshots/t.sql": "{% snapshot t %}\n" + keys + select("*") + "\n{% endsnapshot %}\n"})
    project.run("snapshot")
    project.query("delete from src where id = 1; insert into src values (1, 11, '2020-01-02 00:00:00')")
    if project.engine == "duckdb":
        recorder.keep("before the run")
        project.run("snapshot")
        recorder.keep("after the run")
    else:
        recorder.watch("snapshot")


def drafts(recorder, project):
    project.write({"seeds/s.csv": "id\n1\n"})
    models(project, t=config(materialized="table") + "select id * 10 as v from {{ ref('s') }}")
    project.run("build")
    project.write({"seeds/s.csv": "id\n2\n3\n"})
    recorder.watch("build")


def external(recorder, project):
    """The run is killed in a hook, when the new files are in place and the old ones can still be put back."""
    hook = "select sum(hash(range)) from range({{ var('wait', 0) }})"
    keys = {"materialized": "external", "format": "csv", "post_hook": hook}
    make_table(project, "src (id int, v int)", "(1, 10), (2, 20)")
    models(
        project,
        single=config(**keys, location="out/single.csv") + select(),
        parted=config(**keys, location="out/parted", options={"partition_by": "id", "overwrite": True}) + select(),
    )
    (project.root / "out").mkdir()
    project.run("run")
    project.query("delete from src where id = 1; insert into src values (3, 30)")
    with project.start("run", "--vars", "wait: 1000000000000") as process:
        while not (project.root / "out/parted/id=3").exists() or "3,30" not in project.read("out/single.csv"):
            assert process.poll() is None, process.communicate()
            time.sleep(0.1)
        time.sleep(1)
        process.kill()
    recorder.keep("killed before the commit")


def views(recorder, project):
    make_source(project)
    make_source(project, "other", ids=(3,))
    models(project, t=view(sections(a=select(), b=select(source="other"))), u=target(), feed=view(to="u"))
    project.run("run")
    recorder.keep("after the first run")


def cutover(recorder, project, before, after, *flags, arrivals="^create materialized|^exchange.* and t$|modify query"):
    """Another program inserts a row after each statement that matches `arrivals`."""
    if not project.relations():
        make_source(project)
    models(project, **before)
    project.run("run")
    models(project, **after)
    ids = itertools.count(3)

    def arrive(sql):
        if re.search(arrivals, sql):
            n = next(ids)
            insert = f"insert into shop.src (id, v) values ({n}, {10 * n})"
            project.server.send(insert, async_insert=0, query_id=f"insert_{n}")

    recorder.watch("run", *flags, after_write=arrive)


def refresh(recorder, project, keys=None, **options):
    before, after = ({"t": view(query, **keys or {})} for query in (select(), DOUBLING))
    cutover(recorder, project, before, after, "--full-refresh", **options)


def refresh_by_clone(recorder, project):
    """Rows arrive on both sides of the snapshot."""
    refresh(recorder, project, arrivals="^create materialized|attach partition all|^exchange.* and t$")


def refresh_at_boundary(recorder, project):
    project.query("create table src (id UInt64, v Int64, at DateTime default now()) engine MergeTree order by id")
    project.query("insert into src values (1, 10, now() - 60), (2, 20, now() - 60)")
    refresh(recorder, project, {"cutover_column": "at", "cutover_lag": 1})


def chain(recorder, project):
    cutover(recorder, project, {"t": view(), "down": DOWN}, {"t": view(DOUBLING)}, "--full-refresh", "-s", "t")


def new_view(recorder, project):
    cutover(recorder, project, {"t": target(), "a": view(to="t")}, {"b": view(DOUBLING, to="t")})


def make_shards(project):
    """The first shard has the row 1, and the second the row 2."""
    for index in (1, 0):
        project.reach(index)
        make_source(project, ids=[index + 1])


def refresh_on_all_hosts(recorder, project):
    make_shards(project)
    everywhere(project, "create table door as src engine Distributed(shards, shop, src, id)")
    before, after = ({"t": view(select(columns, "door"))} for columns in ("id, v", "id, v * 2 as v"))
    cutover(recorder, project, before, after, "--full-refresh", arrivals="^$")


def refresh_of_one_shard(recorder, project):
    make_shards(project)
    models(project, t=view())
    project.run("run")
    models(project, t=view(DOUBLING))
    project.shards.servers[1].send("rename table shop.src to shop.away")
    project.run("run", "--full-refresh", code=1)
    project.shards.servers[1].send("rename table shop.away to shop.src")
    recorder.keep("after a full refresh that failed on the second shard")


def inexact(recorder, project):
    """`down` cannot read the new `t`, so its view is dropped, and then its own rebuild fails."""
    make_source(project)
    models(project, t=view(), down=DOWN)
    project.run("run")
    models(project, t=view(select("id, v * 2 as w")), down=view("select id, w as v from {{ ref('t') }}"))
    project.proxy.fault("fail", match="create table `shop`.`_flowstone_fill_down`")
    project.run("run", "--full-refresh", code=1)
    recorder.keep("after a full refresh that failed at the second model")


def refill(recorder, project):
    """The view reads a table model, whose rebuild no view sees."""
    make_source(project)
    table = config(materialized="table")
    models(project, s=table + select(), t=view("select id, v from {{ ref('s') }}"))
    project.run("run")
    models(project, s=table + DOUBLING)
    recorder.watch("run")


def maintained(recorder, project):
    make_table(project, "src (id int, v int)", "(1, 10), (2, 20)")
    models(project, t=config(materialized="table") + DOUBLING)
    project.run("run", env={"FLOWSTONE_PATCH": "always"})
    recorder.keep("after the first run")


RECORDINGS = {
    "duckdb_maintained": maintained,
    "server_maintained": maintained,
    "duckdb_ledger": ledger,
    "duckdb_microbatch_gap": microbatch_gap,
    "duckdb_snapshot": snapshot,
    "duckdb_external": external,
    "server_ledger": ledger,
    "server_microbatch_gap": microbatch_gap,
    "server_microbatch_again": lambda *both: microbatch_again(*both, *years(2020, 2021)),
    "server_microbatch_refresh": lambda *both: microbatch_again(*both, "--full-refresh", *years(2020, 2023)),
    "server_snapshot": snapshot,
    "server_drafts": drafts,
    "server_append": partial(batch, **APPEND),
    "server_delete_insert": partial(batch, **DELETE_INSERT),
    "server_insert_overwrite": partial(batch, incremental_strategy="insert_overwrite", partition_by="part"),
    "server_legacy": partial(batch, unique_key="id"),
    "server_copy": copy,
    "server_watched": partial(batch, watched=True, **DELETE_INSERT),
    "server_watched_summing": partial(batch, watched=True, **SUMMING),
    "server_watched_refused": partial(batch, watched=True, refused=True, **SUMMING),
    "server_views": views,
    "server_cutover": refresh,
    "server_cutover_repeated": partial(refresh, arrivals="^exchange.* and t$"),
    "server_cutover_clone": refresh_by_clone,
    "server_cutover_boundary": refresh_at_boundary,
    "server_cutover_window": partial(refresh, keys={"cutover": "window"}, arrivals="^$"),
    "server_cutover_chain": chain,
    "server_cutover_new_view": new_view,
    "server_cutover_inexact": inexact,
    "server_refill": refill,
    "cluster_ledger": ledger,
    "cluster_delete_insert": partial(batch, **DELETE_INSERT),
    "cluster_insert_overwrite": partial(batch, incremental_strategy="insert_overwrite", partition_by="part"),
    "cluster_copy": copy,
    "cluster_cutover": refresh_on_all_hosts,
    "cluster_refresh": refresh_of_one_shard,
    "cluster_watched": partial(batch, watched=True, **DELETE_INSERT),
    "cluster_legacy": partial(batch, unique_key="id"),
}
