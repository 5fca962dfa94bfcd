"""Changes materialized views again and again under steady inserts, and counts what is lost or doubled."""

import argparse
import collections
import contextlib
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support.clickhouse_project import ServerProject
from support.clickhouse_server import running_server
from support.kafka import consume, make_topic
from support.live import FIRST_ID, ROWS_PER_INSERT, Writers
from support.rig import Rig
from support.rig_project import RigProject
from support.views import sections, select, target, view, work_tables, write_models

# One key for each insert of the writers, and one for each 100,000 rows of history.
KEY = f"if(id < {FIRST_ID}, intDiv(id, 100000), toUInt64(id - id % {ROWS_PER_INSERT}))"
TABLES = ("implicit", "renamed", "shared", "added", "up", "down")
QUIET_DBT = {"no_proxy": "127.0.0.1", "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}


def counting(turn, condition="1"):
    """Each turn has a query of its own, and all give the same rows."""
    return select(f"toUInt64({KEY}) as key, sum(v) + {turn} - {turn} as n") + f" where {condition} group by key"


def changes(project, turn):
    """By name: the models that it writes, the arguments of its run, and the tables that it could harm."""
    summing = {"engine": f"{project.family}SummingMergeTree", "order_by": "key"}
    table = target("toUInt64(0) as key, toInt64(0) as n", **summing)
    return {
        "full refresh, implicit target": (
            {"implicit": view(counting(turn), **summing)},
            ["--full-refresh", "-s", "implicit"],
            ["implicit"],
        ),
        "renamed section": (
            {"renamed": view(sections(**{f"s{turn}": counting(0)}), **summing)},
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
            {"up": view(counting(turn), **summing), "down": view("select key, n from {{ ref('up') }}", **summing)},
            ["--full-refresh", "-s", "up"],
            ["up", "down"],
        ),
    }


def difference(project, table, since, until):
    """The rows lost and doubled, of the history and of the inserts between two watermarks, on the worst replica."""
    kept = f"key < {FIRST_ID} or (key >= {since} and key < {until})"
    query = (
        "select sum(greatest(-d, 0)), sum(greatest(d, 0)) from (select sum(n) as d from ("
        f"select key, toInt64(n) as n from {table} where {kept} union all "
        f"select toUInt64({KEY}) as key, -sum(v) from src where {kept} group by key) group by key)"
    )
    return max(rows[0] for rows in project.on_each(query)) if project.family else project.query(query)[0]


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


class Soak:
    def __init__(self, project, options):
        self.project = project
        self.options = options
        self.kafka = options.on == "kafka"
        self.random = random.Random(1)
        self.totals = collections.defaultdict(collections.Counter)
        self.markers = 0
        hosts = project.hosts if project.family else [project.server] * 2
        table, modes = ("outbox", [0]) if self.kafka else ("src", [0, 1])
        hosts = hosts[:1] if self.kafka else hosts
        self.writers = Writers(project, tables=[table], rest=options.rest, hosts=hosts, modes=modes)

    def run(self, *arguments):
        if not self.options.dbt:
            return self.project.run("run", *arguments)
        return subprocess.run(
            [self.options.dbt, "run", *arguments],
            cwd=self.project.root,
            env={**QUIET_DBT, "HOME": str(self.project.root)},
            check=True,
            capture_output=True,
        )

    def run_killed(self, arguments, seconds):
        """Whether the run was still going after so long. A plain run then has to finish or undo its change."""
        with self.project.start("run", *arguments) as process:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.communicate(timeout=seconds)
            process.kill()
        self.run(*(argument for argument in arguments if argument != "--full-refresh"))
        return process.returncode < 0

    def settle(self):
        """A watermark below which each insert has reached the source and its views."""
        mark = self.writers.settle()
        # A topic keeps its order, and the consumer has done with one message's block when a later block arrives.
        for _ in range(2 if self.kafka else 0):
            marker = next(self.writers.starts)
            self.markers += 1
            self.project.query(f"insert into outbox values ({marker}, 1)")
            deadline = time.monotonic() + 120
            while not self.project.query(f"select 1 from src where id = {marker}"):
                assert time.monotonic() < deadline, "the consumer has stopped"
                time.sleep(0.1)
        return mark

    def set_up(self):
        p = self.project
        p.query(f"create table src{p.everywhere} (id UInt64, v Int64) engine {p.family}MergeTree order by id")
        p.query(f"insert into src select number, 1 from numbers({self.options.rows})")
        for models, _, _ in changes(p, 0).values():
            write_models(p, **models)
        self.run()
        if self.kafka:
            make_topic(p)
            consume(p)

    def change(self, number):
        p = self.project
        turn, place = divmod(number, len(changes(p, 0)))
        name, (models, arguments, tables) = list(changes(p, turn + 1).items())[place]
        total = self.totals[name]
        if "new" in models:
            p.query(f"drop table new{p.everywhere} sync")
            self.settle()
            p.query("truncate table added")
        write_models(p, **models)
        since, started = self.writers.watermark(), time.monotonic()
        if total["timed"] and self.random.random() < self.options.kills:
            total.update(killed=self.run_killed(arguments, self.random.random() * total["seconds"] / total["timed"]))
        else:
            self.run(*arguments)
            total.update(timed=1, seconds=time.monotonic() - started)
        until = self.settle()
        total.update(changes=1)
        for table in tables:
            lost, doubled = difference(p, table, since, until)
            total.update(lost=lost, doubled=doubled)
        print(f"{number + 1}: {name}: {total['lost']} lost, {total['doubled']} doubled so far", flush=True)

    def report(self):
        """Whether anything is wrong."""
        p, writers = self.project, self.writers
        for name, total in self.totals.items():
            print(
                f"{name}: {total['changes']} changes of {total['seconds'] / total['timed']:.1f} s, "
                f"{total['killed']} killed, {total['lost']} rows lost, {total['doubled']} doubled"
            )
        until = self.settle()
        at_end = [difference(p, table, 0, until) for table in TABLES]
        print(f"At the end: {sum(d[0] for d in at_end)} rows lost, {sum(d[1] for d in at_end)} doubled")
        print(f"{writers.inserts} inserts, {len(writers.failures)} failed, the longest took {writers.longest:.2f} s")
        sent = self.options.rows + writers.inserts * ROWS_PER_INSERT + self.markers
        stored = p.query("select count(), uniqExact(id) from src")[0]
        print(f"The source has {stored[0]} rows with {stored[1]} ids, of {sent} that were sent")
        p.query("system flush logs")
        waited = (
            "select max(ProfileEvents['RWLockReadersWaitMilliseconds']) from system.query_log "
            "where query_kind in ('Insert', 'AsyncInsertFlush') and has(tables, currentDatabase() || '.src')"
        )
        print(f"The longest wait of an insert for a lock: {p.query(waited)[0][0]} ms")
        print(*writers.failures[:3], *work_tables(p), sep="\n")
        wrong = any(total["lost"] or total["doubled"] for total in self.totals.values()) or any(map(any, at_end))
        return bool(wrong or stored != (sent, sent) or writers.failures or work_tables(p))


def soak(project, options):
    run = Soak(project, options)
    run.set_up()
    with reading(project) if options.reader else contextlib.nullcontext(), run.writers:
        for number in range(options.changes):
            run.change(number)
    return run.report()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--on", choices=["server", "replicas", "kafka"], default="server", help="Kafka feeds replicas")
    parser.add_argument("--changes", type=int, default=200)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--rest", type=float, default=0, help="seconds between the inserts of each writer")
    parser.add_argument("--kills", type=float, default=0, help="the share of runs that are killed at a random time")
    parser.add_argument("--reader", action="store_true", help="keep a SELECT running on the source throughout")
    parser.add_argument("--library", type=Path, help="a libchdb.so to serve instead of chdb-core")
    parser.add_argument("--dbt", type=Path, help="have this dbt make the changes")
    options = parser.parse_args()
    options.dbt = options.dbt and options.dbt.absolute()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.on != "server":
            with Rig(folder) as rig:
                return soak(RigProject(folder / "shop", rig, "cluster"), options)
        library = options.library and options.library.resolve()
        with running_server(folder, library, logs=["part_log", "query_log"]) as server:
            return soak(ServerProject(folder / "shop", server), options)


if __name__ == "__main__":
    sys.exit(main())
