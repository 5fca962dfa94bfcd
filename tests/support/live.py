"""Writers that never pause, and the changes to materialized views that are made under them."""

import itertools
import threading
import time
from dataclasses import dataclass

from support.views import deploy, sections, select, target, view, work_tables, write_models

ROWS_PER_INSERT = 50
FIRST_ID = 10**9


class Writers:
    """Inserts into `src` and `other`, synchronously and not, until the block ends. Each row has `v` 1.

    Each of `hosts` gets writers of its own. `modes` are their values of `async_insert`.
    """

    def __init__(
        self, project, identical=False, tables=("src", "other"), rest=0.03, hosts=None, modes=(0, 1), **settings
    ):
        self.project = project
        self.identical = identical
        self.rest = rest
        self.settings = settings
        self.failures = []
        self.inserts = 0
        self.longest = 0.0
        # Later writers go on from these ids: a replicated table would take a repeated insert for a retry.
        self.starts = vars(project).setdefault("first_ids", itertools.count(FIRST_ID, ROWS_PER_INSERT))
        self.running = {}
        self.lock = threading.Lock()
        self.stopped = threading.Event()
        self.threads = [
            threading.Thread(target=self.write, args=arguments)
            for arguments in itertools.product(hosts or [project.server], tables, modes)
        ]

    def write(self, host, table, is_async):
        while not self.stopped.wait(self.rest):
            with self.lock:
                first = self.running[threading.get_ident()] = next(self.starts)
            rows = ", ".join(f"({0 if self.identical else first + i}, 1)" for i in range(ROWS_PER_INSERT))
            started = time.monotonic()
            try:
                host.send(
                    f"insert into {table} values {rows}",
                    database=self.project.schema,
                    async_insert=is_async,
                    **self.settings,
                )
            except Exception as error:
                self.failures.append(str(error))
            with self.lock:
                del self.running[threading.get_ident()]
                self.inserts += 1
            self.longest = max(self.longest, time.monotonic() - started)

    def watermark(self):
        """Every insert of lower ids has ended."""
        with self.lock:
            return min([next(self.starts), *self.running.values()])

    def settle(self):
        """Waits for the inserts that are running, and gives a watermark above them."""
        with self.lock:
            mark = next(self.starts)
        while self.watermark() < mark:
            time.sleep(0.02)
        return mark

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        while self.inserts < len(self.threads):
            time.sleep(0.01)
        return self

    def __exit__(self, *exception):
        self.stopped.set()
        for thread in self.threads:
            thread.join()


def make_sources(project, rows, engine="MergeTree order by id"):
    for name in ("src", "other"):
        project.query(f"create table {name}{project.everywhere} (id UInt64, v Int64) engine {project.family}{engine}")
        project.query(f"insert into {name} select number, 1 from numbers({rows})")


def difference(project, table, query):
    """How many rows of the query the table lacks, and how many it has besides."""
    lost, doubled = project.query(
        "select sum(greatest(-n, 0)), sum(greatest(n, 0)) from (select sum(sign) as n from ("
        f"select id, toInt64(v) as v, 1 as sign from {table} union all select id, toInt64(v), -1 from ({query})"
        ") group by id, v)"
    )[0]
    return lost, doubled


@dataclass
class Operation:
    before: dict
    after: dict
    arguments: list
    expected: dict  # For each table, a query for its rows.


def begin(project, name, engine="MergeTree order by id"):
    """Deploys what comes before the operation, and writes its models."""
    operation = OPERATIONS[name]
    make_sources(project, 2000, engine)
    if operation.before:
        deploy(project, **operation.before)
    write_models(project, **operation.after)
    return operation


def assert_exact(project, expected, writers=None):
    assert writers is None or writers.failures == []
    assert {table: difference(project, table, query) for table, query in expected.items()} == dict.fromkeys(
        expected, (0, 0)
    )
    assert work_tables(project) == []


def is_protocol_write(statement):
    return statement.is_write and "_flowstone_claims" not in statement.sql


def doubling(source="src"):
    return select("id, v * 2 as v", source)


ONCE = "select id, v from src"
TWICE = "select id, v * 2 as v from src"
OTHER = select(source="other")
AND_OTHER = " union all select id, v from other"
FULL = ["--full-refresh"]
HISTORY_INSERT = r"insert into \S+_flowstone_fill"
DOWN = view("select id, toInt64(1) as v from {{ ref('t') }}")

OPERATIONS = {
    "creation": Operation({}, {"t": view()}, [], {"t": ONCE}),
    "refresh": Operation({"t": view()}, {}, FULL, {"t": ONCE}),
    "changed_query": Operation({"t": view()}, {"t": view(doubling())}, FULL, {"t": TWICE}),
    "sections": Operation(
        {"t": view(sections(a=select(), b=OTHER))},
        {"t": view(sections(a=doubling(), c=OTHER))},
        FULL,
        {"t": TWICE + AND_OTHER},
    ),
    "renamed_section": Operation({"t": view(sections(a=select()))}, {"t": view(sections(b=select()))}, [], {"t": ONCE}),
    "new_view": Operation(
        {"t": target(), "a": view(to="t")}, {"b": view(doubling(), to="t")}, [], {"t": f"{ONCE} union all {TWICE}"}
    ),
    "explicit_one_source": Operation(
        {"t": target(), "a": view(to="t")}, {"a": view(doubling(), to="t")}, FULL, {"t": TWICE}
    ),
    "explicit_two_sources": Operation(
        {"t": target(), "a": view(to="t"), "b": view(OTHER, to="t")}, {}, [*FULL, "-s", "t"], {"t": ONCE + AND_OTHER}
    ),
    "another_target": Operation(
        {"t": target(), "u": target(), "a": view(to="u")}, {"a": view(to="t")}, [*FULL, "-s", "a"], {"t": ONCE}
    ),
    "migration": Operation(
        {"t": view(sections(a=select(), b=OTHER))},
        {"t": target(), "t_mv_a": view(to="t"), "t_b": view(OTHER, to="t")},
        [],
        {"t": ONCE + AND_OTHER},
    ),
    "chain": Operation(
        {"t": view(), "down": DOWN}, {"t": view(doubling())}, [*FULL, "-s", "t"], {"t": TWICE, "down": ONCE}
    ),
    "refresh_in_chain": Operation({"t": view(), "down": DOWN}, {}, [*FULL, "-s", "t"], {"t": ONCE, "down": ONCE}),
    "whole_chain": Operation({"t": view(), "down": DOWN}, {}, FULL, {"t": ONCE, "down": ONCE}),
    "new_view_in_chain": Operation(
        {"t": target(), "a": view(to="t"), "down": DOWN},
        {"b": view(OTHER, to="t")},
        [],
        {"t": ONCE + AND_OTHER, "down": ONCE + AND_OTHER},
    ),
}
