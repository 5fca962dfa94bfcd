"""Changes materialized views again and again under steady inserts, and counts what is lost or doubled."""

import argparse
import collections
import contextlib
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.clickhouse_project import ServerProject
from support.clickhouse_server import running_server
from support.live import FIRST_ID, ROWS_PER_INSERT, Writers
from support.views import sections, select, target, view, work_tables, write_models

# One key for each insert of the writers, and one for each 100,000 rows of history.
KEY = f"if(id < {FIRST_ID}, intDiv(id, 100000), id - id % {ROWS_PER_INSERT})"
SUMMING = {"engine": "SummingMergeTree", "order_by": "key"}
TABLES = ("implicit", "renamed", "shared", "added", "up", "down")
QUIET_DBT = {"no_proxy": "127.0.0.1", "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}


def counting(turn, condition="1"):
    """Each turn has a query of its own, and all give the same rows."""
    return select(f"toUInt64({KEY}) as key, sum(v) + {turn} - {turn} as n") + f" where {condition} group by key"


def changes(turn):
    """By name: the models that it writes, the arguments of its run, and the tables that it could harm."""
    table = target("toUInt64(0) as key, toInt64(0) as n", **SUMMING)
    return {
        "full refresh, implicit target": (
            {"implicit": view(counting(turn), **SUMMING)},
            ["--full-refresh", "-s", "implicit"],
            ["implicit"],
        ),
        "renamed section": (
            {"renamed": view(sections(**{f"s{turn}": counting(0)}), **SUMMING)},
            ["-s", "renamed"],
            ["renamed"],
        ),
        "full refresh, explicit target": (
            {
                "shared": table,
                "even": view(counting(turn, "id % 2 = 0"), to="shared"),
                "odd": view(counting(turn, "id % 2 = 1"), to="shared"),
            },
            ["--full-refresh", "-s", "shared", "even", "odd"],
            ["shared"],
        ),
        "new view, explicit target": (
            {"added": table, "new": view(counting(turn), to="added")},
            ["-s", "new"],
            ["added"],
        ),
        "full refresh in a chain": (
            {"up": view(counting(turn), **SUMMING), "down": view("select key, n from {{ ref('up') }}", **SUMMING)},
            ["--full-refresh", "-s", "up"],
            ["up", "down"],
        ),
    }


def difference(project, table, since, until):
    """The rows lost and doubled, of the history and of the inserts between two watermarks."""
    kept = f"key < {FIRST_ID} or (key >= {since} and key < {until})"
    return project.query(
        "select sum(greatest(-d, 0)), sum(greatest(d, 0)) from (select sum(n) as d from ("
        f"select key, toInt64(n) as n from {table} where {kept} union all "
        f"select toUInt64({KEY}) as key, -sum(v) from src where {kept} group by key) group by key)"
    )[0]


@contextlib.contextmanager
def reading(project):
    """Keeps one slow SELECT running on the source. The kill fails if it has ended early."""
    query = (
        "select id from src where not ignore(sleepEachRow(0.5)) settings function_sleep_max_microseconds_per_block = 0"
    )
    with ThreadPoolExecutor() as pool:
        pool.submit(project.server.send, query, database=project.schema, query_id="reader")
        try:
            yield
        finally:
            project.server.send("kill query where query_id = 'reader' async")


def soak(project, options):
    def run(*arguments):
        if not options.dbt:
            return project.run("run", *arguments)
        return subprocess.run(
            [options.dbt, "run", *arguments],
            cwd=project.root,
            env={**QUIET_DBT, "HOME": str(project.root)},
            check=True,
            capture_output=True,
        )

    project.query("create table src (id UInt64, v Int64) engine MergeTree order by id")
    project.query(f"insert into src select number, 1 from numbers({options.rows})")
    for models, _, _ in changes(0).values():
        write_models(project, **models)
    run()

    totals = collections.defaultdict(collections.Counter)
    reader = reading(project) if options.reader else contextlib.nullcontext()
    with reader, Writers(project, tables=["src", "src"], rest=options.rest) as writers:
        for number in range(options.changes):
            turn, place = divmod(number, len(changes(0)))
            name, (models, arguments, tables) = list(changes(turn + 1).items())[place]
            if "new" in models:
                project.query("drop table new sync")
                writers.settle()
                project.query("truncate table added")
            write_models(project, **models)
            since, started = writers.watermark(), time.monotonic()
            run(*arguments)
            totals[name].update(changes=1, seconds=time.monotonic() - started)
            until = writers.settle()
            for table in tables:
                lost, doubled = difference(project, table, since, until)
                totals[name].update(lost=lost, doubled=doubled)
            print(
                f"{number + 1}: {name}: {totals[name]['lost']} lost, {totals[name]['doubled']} doubled so far",
                flush=True,
            )

    for name, total in totals.items():
        print(
            f"{name}: {total['changes']} changes of {total['seconds'] / total['changes']:.1f} s, "
            f"{total['lost']} rows lost, {total['doubled']} doubled"
        )
    at_end = [difference(project, table, 0, writers.watermark()) for table in TABLES]
    print(f"At the end: {sum(d[0] for d in at_end)} rows lost, {sum(d[1] for d in at_end)} doubled")
    print(f"{writers.inserts} inserts, {len(writers.failures)} failed, the longest took {writers.longest:.2f} s")
    project.query("system flush logs")
    waited = (
        "select max(ProfileEvents['RWLockReadersWaitMilliseconds']) from system.query_log "
        "where query_kind in ('Insert', 'AsyncInsertFlush') and has(tables, currentDatabase() || '.src')"
    )
    print(f"The longest wait of an insert for a lock: {project.query(waited)[0][0]} ms")
    print(*writers.failures[:3], *work_tables(project), sep="\n")
    wrong = any(total["lost"] or total["doubled"] for total in totals.values()) or any(map(any, at_end))
    return bool(wrong or writers.failures or work_tables(project))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=200)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rest", type=float, default=0, help="seconds between the inserts of each of four writers")
    parser.add_argument("--reader", action="store_true", help="keep a SELECT running on the source throughout")
    parser.add_argument("--library", type=Path, help="a libchdb.so to serve instead of chdb-core")
    parser.add_argument("--dbt", type=Path, help="have this dbt make the changes")
    options = parser.parse_args()
    options.dbt = options.dbt and options.dbt.absolute()
    with tempfile.TemporaryDirectory() as folder:
        library = options.library and options.library.resolve()
        with running_server(Path(folder), library, logs=["part_log", "query_log"]) as server:
            return soak(ServerProject(Path(folder) / "shop", server), options)


if __name__ == "__main__":
    sys.exit(main())
