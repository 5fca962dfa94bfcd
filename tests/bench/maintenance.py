"""Times skipping and patching against rebuilding. docs/performance.md has the method."""

import json
import statistics

import duckdb
from bench import projects
from bench.tools import FLOWSTONE

TABLE = "{{ config(materialized='table') }}\n"
SHAPES = {
    "join": "select e.id as id, e.ts as ts, e.customer as customer, e.amount as amount, e.note as note, c.name as name "
    "from events e join customers c on c.id = e.customer",
    "dedup": "select * from events qualify row_number() over (partition by id order by ts desc, amount) = 1",
}
PROJECT = {
    "cleaned": "select id, ts, customer, amount, upper(note) as note from events where amount > 0",
    "joined": SHAPES["join"].replace("from events", "from {{ ref('cleaned') }}"),
    "medians": "select date_trunc('day', ts) as day, median(amount) as middle from {{ ref('joined') }} group by 1",
    "ranked": "select id, cast(ts as date) as day, rank() over (partition by cast(ts as date) order by amount) "
    "as place from {{ ref('cleaned') }}",
}
# Each is the share of the rows that changes, and whether those are scattered.
CHANGES = {"Newest 0.1%": (0.001, False), "Newest 1%": (0.01, False), "Scattered 0.1%": (0.001, True)}
REPEATS = 3
SERIES = 8


class Sources:
    """`events` and its 100,000 `customers`, on DuckDB or on a server."""

    table = "events"

    def __init__(self, folder, size, server=None):
        self.folder, self.size, self.server, self.changes = folder, size, server, 0
        folder.mkdir(parents=True)
        self.output = {"type": "duckdb", "path": "bench.duckdb"}
        layout = ""
        if server:
            self.output = {"type": "clickhouse", "host": "127.0.0.1", "port": server.port, "schema": "bench"}
            server.send("drop database if exists bench sync")
            server.send("create database bench engine Atomic")
            layout = "engine MergeTree partition by toYYYYMM(ts) order by id"
        self.title = "ClickHouse" if server else "DuckDB"
        self.send(f"create table {self.table} {layout} as {self.events(0, size)}")
        self.send(
            f"create table customers {layout and 'engine MergeTree order by id'} as "
            f"select i as id, concat('customer ', i) as name from {self.numbers(0, 100_000)}"
        )

    def numbers(self, start, end):
        if self.server:
            return f"(select toInt64(number) as i from numbers({start}, {end - start}))"
        return f"range({start}, {end}) t(i)"

    def events(self, start, end):
        time = "toDateTime('2025-01-01') + i * 6" if self.server else "timestamp '2025-01-01' + to_seconds(i * 6)"
        return (
            f"select i as id, {time} as ts, i * 7919 % 100000 as customer, i * 31 % 1000 as amount, "
            f"concat('note ', i * 13 % 50000) as note from {self.numbers(start, end)}"
        )

    def send(self, sql):
        if self.server:
            return self.server.send(sql, database="bench", mutations_sync=2, async_insert=0)
        with duckdb.connect(self.folder / "bench.duckdb") as connection:
            return connection.execute(sql).fetchall()

    def change(self, rows, scattered):
        """60% are inserts, 30% updates and 10% deletes."""
        self.changes += 1
        step = self.size * 10 // rows if scattered else 10
        among = "true" if scattered else f"id >= {self.size - rows}"
        place = f"(id + {self.changes * 4}) % {step}"
        update = "alter table events update" if self.server else f"update {self.table} set"
        self.send(
            f"{update} amount = amount + 1 where {among} and {place} in (1, {1 + step // 3}, {1 + 2 * step // 3})"
        )
        self.send(f"delete from {self.table} where {among} and {place} = 0")
        self.send(f"insert into {self.table} {self.events(self.size, self.size + rows * 6 // 10)}")
        self.size += rows * 6 // 10

    def share_of_state(self, name):
        """The bytes of the model's record, as a share of its table's."""
        if self.server:
            state = f"select sum(length(state)) from _flowstone_maintained final where node like '%{name}%'"
            table = f"select total_bytes from system.tables where database = 'bench' and name = '{name}'"
            return int(self.send(state)) / int(self.send(table))
        state = f"select sum(strlen(state)) from _flowstone._flowstone_maintained where node like '%{name}%'"
        table = f"select count(distinct block_id) * 262144 from pragma_storage_info('{name}')"
        return self.send(state)[0][0] / self.send(table)[0][0]


class Files(Sources):
    """`events` is a view of Parquet files with 500,000 rows each. A change writes again those that it touches."""

    table, rows = "exported", 500_000

    def __init__(self, folder, size):
        super().__init__(folder, size)
        self.title = "DuckDB on Parquet"
        self.export(0)
        self.send(f"create view events as from read_parquet('{folder}/events_*.parquet')")

    def export(self, first):
        for part in range(first // self.rows, (self.size - 1) // self.rows + 1):
            rows = f"from exported where id between {part * self.rows} and {(part + 1) * self.rows - 1} order by id"
            self.send(f"copy ({rows}) to '{self.folder}/events_{part:03}.parquet'")

    def change(self, rows, scattered):
        first = 0 if scattered else self.size - rows
        super().change(rows, scattered)
        self.export(first)


def model_times(folder, *arguments):
    FLOWSTONE.run(folder, "run", *arguments)
    results = json.loads((folder / "target/run_results.json").read_bytes())["results"]
    return [(result["execution_time"], result["message"].split()[0]) for result in results]


def time_shape(sources, name, row):
    """Each model runs alone. The rebuild is one with `maintain: false`, which keeps no record."""
    folder = sources.folder
    layout = "{{ config(partition_by='toYYYYMM(ts)', order_by='id') }}" if sources.server else ""
    text = TABLE + layout + "{{ config(maintain=var('maintain', true)) }}" + SHAPES[name]
    projects.write(folder, {f"models/{name}.sql": text}, sources.output)

    def timed(*arguments, before=lambda: None):
        samples = [(before(), model_times(folder, "-s", name, *arguments)[0])[1] for _ in range(REPEATS)]
        return statistics.median(seconds for seconds, _ in samples), {word for _, word in samples}

    rebuild, _ = timed("--vars", "maintain: false")
    first, _ = timed("--full-refresh")
    cells = [timed()]
    for share, scattered in CHANGES.values():
        cells.append(timed(before=lambda: sources.change(int(sources.size * share), scattered)))  # noqa: B023
    state = sources.share_of_state(name)
    # Each change touches every slice, so that no patch can pay.
    series = [
        (sources.change(sources.size // 100, True), model_times(folder, "-s", name)[0][0])[1] for _ in range(SERIES)
    ]
    counts = "select count(*), sum(amount) from {}"
    assert sources.send(counts.format(f'"{name}"')) == sources.send(counts.format(f"({SHAPES[name]})"))
    ratios = [f"{rebuild / seconds:.3g}×" + (" (rebuilt)" if "OK" in words else "") for seconds, words in cells]
    worst = f"{timed('--vars', 'maintain: false')[0] / statistics.mean(series):.2g}×"
    row(f"{sources.title}, {name}", f"{rebuild:.3g} s", f"{first:.3g} s", *ratios, worst, f"{state:.2%}")


def time_project(root, size, tool):
    """The whole process: the first build, one with nothing changed, and one after 5,000 recent rows changed."""
    sources = Sources(root / f"maintained-{tool.name}".replace(" ", "-"), size)
    files = {f"models/{name}.sql": TABLE + sql for name, sql in PROJECT.items()}
    files["tests/has_amounts.sql"] = "select * from {{ ref('joined') }} where amount is null"
    projects.write(sources.folder, files, sources.output)

    def timed(before):
        return statistics.median((before(), tool.run(sources.folder, "build").seconds)[1] for _ in range(REPEATS))

    times = [tool.run(sources.folder, "build").seconds, timed(lambda: None), timed(lambda: sources.change(5000, False))]
    assert sources.send("select sum(amount) from joined") == sources.send("select sum(amount) from events")
    return times


def report(root, server, peers, row, size=10_000_000):
    row("The model's own time", "Rebuild", "Rebuild with a record", "Unchanged", *CHANGES, "Worst case", "State")
    print("|---" * 9 + "|")
    for sources in (
        Sources(root / "tables", size),
        Files(root / "files", size),
        Sources(root / "server", size, server),
    ):
        for name in SHAPES:
            time_shape(sources, name, row)
    print()
    row("The whole process", "First build", "Nothing changed", "5,000 recent rows changed")
    print("|---" * 4 + "|")
    for tool in (FLOWSTONE, *peers):
        row(tool.name, *(f"{seconds:.3g} s" for seconds in time_project(root, size // 2, tool)))
