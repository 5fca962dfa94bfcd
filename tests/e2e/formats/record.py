"""Records what a build of Flowstone stores, as fixtures. docs/stored-formats.md says how to run it."""

import argparse
import contextlib
import re
import tempfile
import textwrap
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import support.project
from recordings import RECORDINGS
from support import clickhouse_values, stored
from support.clickhouse_project import ServerProject
from support.cluster import ClusterProject, ClusterProxy, QueueHandler, Shards
from support.project import Project
from support.proxy import DEFAULT_COMMENT, READ, Handler, Proxy

UUID = re.compile(r"(?!0{8}-0{4}-0{4})[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# A claim's holder is how the ids of its statements start.
HOLDER = re.compile(r"(?<=')[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-(?=')")
TOKEN = re.compile(r"\b[0-9a-f]{24}\b")  # By which a batch's insert is found in the server's log.
SECONDS = re.compile(r"(?<![\w-])\d{10}(?:\.\d+)?(?!\w)")
GATE_NOTE = re.compile(r"values \(\d+, '(?:open|close) \d+', ")
CUT = re.compile(r"""'(?:open|close) \d+','(\d+)'|"history_end": (\d+)""")
FIRST_TIME = 1_700_000_000
# Claims expire, so their times are relative. Renewals are left out, since their number depends on the machine's speed.
CLAIMS = """
    select format($$('{}','{}','PID 4242 on recorder, since 2023-11-14T22:13:20.000000Z','recorder',4242,{},now64(6) - {})$$,
        relation, holder, state, 100 - row_number() over (order by min(at)))
    from _flowstone_claims group by relation, holder, state order by min(at) format TSVRaw"""  # noqa: E501


def duckdb_literal(value):
    if value is None or isinstance(value, int):
        return clickhouse_values.literal(value)
    return "'" + str(value).replace("'", "''") + "'"


def dump_duckdb(project):
    schemas = project.query("select schema_name from duckdb_schemas() where not internal order by all")
    state = {f"schema {name}": [f"CREATE SCHEMA {name};"] for (name,) in schemas}
    for schema, name, sql in project.query("select schema_name, table_name, sql from duckdb_tables() order by all"):
        state[f"table {schema}.{name}"] = [sql]
        if rows := project.rows(f"{schema}.{name}"):
            state[f"rows {schema}.{name}"] = ["(" + ",".join(map(duckdb_literal, row)) + ")" for row in rows]
    for name, sql in project.query("select view_name, sql from duckdb_views() where not internal order by all"):
        state[f"view {name}"] = [sql.strip()]
    return state


def dump_rows(server, table, engine, by_part):
    def send(sql):
        return server.send(sql, database=stored.DATABASE, date_time_output_format="unix_timestamp")

    def rows_of(source):
        return clickhouse_values.split(send(f"select * from {source} order by all format Values"), ",")

    if table == "_flowstone_claims":
        return send(CLAIMS).splitlines()
    if engine == "ReplacingMergeTree":
        # The rows go back in one insert, which would not keep the order that decides between two versions.
        return rows_of(f"{table} final")
    if not by_part:
        return rows_of(table)
    parts = send(f"select distinct _part from {table} order by _part").split()
    return [line for part in parts for line in (stored.NEXT_INSERT, *rows_of(f"{table} where _part = '{part}'"))][1:]


def dump_clickhouse(project, only=""):
    """`only` is how the names of the wanted tables start."""
    state, servers = {}, stored.servers(project)
    for index, server in enumerate(servers):
        shard = f" {index}" if len(servers) > 1 else ""
        listing = server.send(
            "select name, engine, create_table_query from system.tables "
            f"where database = '{stored.DATABASE}' and startsWith(name, '{only}') order by name",
            default_format=clickhouse_values.FORMAT,
            show_table_uuid_in_table_create_query_if_not_nil=1,
        )
        tables = clickhouse_values.read_rows(listing)
        # The journal of a copy knows the table's inserts by their numbers.
        by_part = any(name.startswith("_flowstone_copy_") for name, *_ in tables)
        for name, engine, sql in tables:
            state[f"{'view' if engine.endswith('View') else 'table'} {name}{shard}"] = [sql]
            if engine.endswith("MergeTree") and (rows := dump_rows(server, name, engine, by_part)):
                state[f"rows {name}{shard}"] = rows
    return state


def dump_files(root):
    paths = sorted(path for folder in ("models", "seeds", "snapshots", "out") for path in (root / folder).rglob("*"))
    files = {path.relative_to(root): path.read_text(encoding="utf-8") for path in paths if path.is_file()}
    assert all(text.endswith("\n") for text in files.values()), "a restored file ends with a line break"
    return {f"file {name}": text.splitlines() for name, text in files.items()}


def renumber(pattern, template, text):
    numbers = {}
    return pattern.sub(lambda found: template.format(numbers.setdefault(found[0], len(numbers) + 1)), text)


def fix_ids(text):
    text = renumber(UUID, stored.UUID_PREFIX + "{:012}", text)
    text = renumber(TOKEN, stored.TOKEN_PREFIX + "{:04}", text)
    return renumber(HOLDER, "{:08}-0000-4000-8000-", text)


def fix_times(text):
    """Moves the times of the recording into the past. Each stays on its side of every gate, where it is compared."""
    cuts = sorted({int(gate or history) for gate, history in CUT.findall(text)} - {0})

    def move(found):
        seconds = float(found[0])
        if abs(seconds - time.time()) > 3600:
            return found[0]
        return str(FIRST_TIME + 100 * sum(cut <= seconds for cut in cuts) + (0 if seconds in cuts else 50))

    return SECONDS.sub(move, text)


class Recorder:
    """What a recording in recordings.py is given."""

    def __init__(self, project):
        self.project = project
        self.states = []
        self.watching = False
        self.after_write = None

    def keep(self, title, state=None):
        """Adds what is stored now to the fixture, if that has changed."""
        dump = dump_duckdb if self.project.engine == "duckdb" else dump_clickhouse
        state = state or dump_files(self.project.root) | dump(self.project)
        if not self.states or state != self.states[-1][1]:
            self.states.append((title, state))

    def watch(self, *args, after_write=None, code=0):
        """Runs the binary, and keeps the state after each write: the one that a kill at that moment would leave.

        `after_write` is called with each statement's text, and may insert rows as another program would.
        """
        self.keep("before the run")
        self.watching, self.after_write = True, after_write
        self.project.run(*args, code=code)
        self.watching = False
        self.keep("after the run")

    def wrote(self, sql, note=""):
        """The binary waits for its reply meanwhile."""
        sql = " ".join(sql.replace("`", "").replace(stored.DATABASE + ".", "").split())
        brief = re.sub(r" settings async_insert = 0(, insert_deduplicate = 0)?| on cluster shards", "", sql)
        title = note + textwrap.shorten(brief, 100, placeholder=" ...", break_on_hyphens=False)
        if GATE_NOTE.search(sql):
            # The gate's statement has a deadline, which leaves no time to read the other tables.
            return self.keep(title, self.states[-1][1] | dump_clickhouse(self.project, "_flowstone_journal"))
        if self.after_write:
            self.after_write(sql)
        return self.keep(title)


class Watcher(Handler):
    def report(self, body, note=""):
        sql = DEFAULT_COMMENT.sub("", dict(parse_qsl(urlsplit(self.path).query)).get("query") or body.decode())
        # Claims are renewed at any time, on another connection.
        if self.server.recorder.watching and not READ.match(sql) and "_flowstone_claims" not in sql:
            self.server.recorder.wrote(sql, note)

    def forward(self, body):
        reply = super().forward(body)
        self.report(body)
        return reply


class ShardWatcher(Watcher, QueueHandler):
    def run_on(self, index, sql, path):
        status = super().run_on(index, sql, path)
        if index == 0:
            self.report(sql, "on one shard: ")
        return status


@contextlib.contextmanager
def recorder_on(engine, root, shards):
    if engine == "duckdb":
        yield Recorder(Project(root))
        return
    project = ClusterProject(root, shards) if engine == "cluster" else ServerProject(root, shards.servers[0])
    recorder = Recorder(stored.use_recorded_database(project))
    with (ClusterProxy if engine == "cluster" else Proxy)(project) as project.proxy:
        project.proxy.RequestHandlerClass = ShardWatcher if engine == "cluster" else Watcher
        project.proxy.recorder = recorder
        project.profile(threads=1)
        yield recorder
    project.drop_databases()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("release", help="the commit of that binary, which names the folder of its fixtures")
    parser.add_argument("names", nargs="*", help="the recordings to make; by default all")
    arguments = parser.parse_args()
    support.project.BINARY = arguments.binary.resolve()
    folder = stored.FOLDER / arguments.release
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, Shards(Path(scratch)) as shards:
        for name in arguments.names or RECORDINGS:
            with recorder_on(name.partition("_")[0], Path(scratch, name, "shop"), shards) as recorder:
                RECORDINGS[name](recorder, recorder.project)
            text = fix_times(fix_ids(stored.encode(recorder.states)))
            assert scratch not in text, f"{name} holds a path of this machine"
            (folder / f"{name}.txt").write_text(text, encoding="utf-8")
            print(f"{name}: {len(recorder.states)} moments", flush=True)


if __name__ == "__main__":
    main()
