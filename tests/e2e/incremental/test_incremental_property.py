"""Random loads, failures and kills, against a model of the table that knows no SQL."""

import os
import random
from collections import Counter
from fractions import Fraction

import pytest

SEEDS = range(int(os.environ.get("FLOWSTONE_SEEDS", "1")))
STEPS = 16
# Each type, with values that the ones before it cannot hold. All are exact in binary, so a DOUBLE holds them too.
TYPES = {
    "smallint": [1, -7],
    "bigint": [5_000_000_000, 70_000],
    "decimal(18,2)": [2.25, -0.5],
    "double": [0.125, 1e-3 * 62.5],
}
OWN_STRATEGY = """
{% macro get_incremental_own_sql(args) %}
  {{ get_delete_insert_merge_sql(args.target_relation, args.temp_relation, args.unique_key, args.dest_columns, none) }}
{% endmacro %}"""


class RefusedError(Exception):
    pass


def key_of(row):
    return row["k1"], row["k2"]


def apply(table, columns, batch, strategy, policy, full_refresh):
    """The table after one load, as (column names, rows as dicts). `table` is None before the first."""
    if strategy == "merge" and len(set(map(key_of, batch))) < len(batch):
        raise RefusedError
    if table is None or full_refresh:
        return list(columns), batch
    names, rows = table
    added = [name for name in columns if name not in names]
    if policy == "fail" and added and not (rows or batch):
        return list(columns), batch  # A table that has never held a row takes the model's new columns.
    if policy == "fail" and set(names) != set(columns):
        raise RefusedError
    if policy == "sync_all_columns":
        names = [name for name in names if name in columns]
    if policy != "ignore":
        names = names + added

    group = (lambda row: row["k1"]) if strategy == "insert_overwrite" else key_of
    replaced = set() if strategy == "append" else set(map(group, batch))
    before = {key_of(row): row for row in rows} if strategy == "merge" else {}
    rows = [row for row in rows if group(row) not in replaced] + [before.get(key_of(row), {}) | row for row in batch]
    return names, [{name: row.get(name) for name in names} for row in rows]


def bag(rows):
    return Counter(
        tuple(cell if cell is None or isinstance(cell, str) else Fraction(cell) for cell in row) for row in rows
    )


def expected_state(table):
    return table and (table[0], bag([row[name] for name in table[0]] for row in table[1]))


def actual_state(feed):
    relations = set(feed.project.relations())
    assert relations <= {"fact", "raw"}
    return (list(feed.columns()), bag(feed.rows())) if "fact" in relations else None


def half_changed(table, after):
    """Without transactions, a kill can fall between adding columns and writing the batch."""
    if not (table and after):
        return []
    names = table[0] + [name for name in after[0] if name not in table[0]]
    return [(names, [{name: row.get(name) for name in names} for row in table[1]])]


def change_columns(rng, columns):
    name = rng.choice("abc")
    if name in columns and rng.random() < 0.4:
        del columns[name]
    else:
        columns[name] = rng.choice(list(TYPES))
    return dict(rng.sample(list(columns.items()), len(columns)))


def random_batch(rng, columns, unique):
    keys = [(k1, k2) for k1 in (1, 2, 3, None) for k2 in ("x", "", None)]
    size = rng.choice([0, 1, 3, 6])
    chosen = rng.sample(keys, size) if unique else rng.choices(keys, k=size)
    values = [name for name in columns if name not in ("k1", "k2")]
    return [
        {"k1": k1, "k2": k2} | {name: rng.choice([*TYPES[columns[name]], None]) for name in values} for k1, k2 in chosen
    ]


def kill_after(feed, statements, flags):
    """Sends SIGKILL once that many statements have been announced. True if the run had ended well before that."""
    with feed.project.start("run", "--debug", *flags) as process:
        for line in process.stdout:
            statements -= "On model.shop.fact:" in line
            if statements == 0:
                process.kill()
    return process.returncode == 0


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("policy", ["fail", "ignore", "append_new_columns", "sync_all_columns"])
@pytest.mark.parametrize(
    ("fixture", "strategy"),
    [("duck", name) for name in ("append", "delete+insert", "merge", "own")]
    + [("house", name) for name in ("append", "delete+insert", "legacy", "insert_overwrite")],
)
def test_the_table_equals_its_model(request, fixture, strategy, policy, seed):
    feed = request.getfixturevalue(fixture)
    rng = random.Random(f"{strategy} {policy} {seed}")
    feed.project.write({"macros/own.sql": OWN_STRATEGY})
    columns = {"k1": "int", "k2": "text", "a": "smallint"}
    table = None
    for step in range(STEPS):
        if rng.random() < 0.4:
            columns = change_columns(rng, columns)
        batch = random_batch(rng, columns, unique=rng.random() < 0.8)
        flags = ["--full-refresh"] if rng.random() < 0.12 else []
        fault = rng.choice([None, None, None, None, "query", "hook", "kill", "kill"])
        try:
            after = apply(table, columns, batch, strategy, policy, bool(flags))
            fails = fault in ("query", "hook")
        except RefusedError:
            after, fails = table, True

        feed.fill(", ".join(map(" ".join, columns.items())), [[row[name] for name in columns] for row in batch])
        feed.model(
            "select * from raw" + (" union all select * from raw where nothing" if fault == "query" else ""),
            incremental_strategy=strategy,
            on_schema_change=policy,
            unique_key=None
            if strategy == "insert_overwrite"
            else rng.choice([["k1", "k2"], "k1, k2", ["k1 + 1", "k2"]]),
            partition_by="ifNull(k1, 0)",
            **{"post_hook" if feed.on_duckdb else "pre_hook": "select planted" if fault == "hook" else []},
        )
        story = f"step {step}: {fault} {flags} {columns} {batch}"
        if fault == "kill":
            finished = kill_after(feed, rng.randint(1, 14 if feed.on_duckdb else 22), flags)
            allowed = [after] if finished else [table, after]
            if not feed.on_duckdb:
                # The next run completes the work before it renders the model, which is as far as this one gets.
                feed.model("{{ exceptions.raise_compiler_error('rendered') if execute }}")
                assert "rendered" in feed.run(code=1), story
                if not (finished or flags):
                    allowed += half_changed(table, after)
                    if policy == "sync_all_columns" and not fails:
                        allowed.append(apply(table, columns, batch, strategy, "append_new_columns", False))
        else:
            out = feed.run(*flags, code=int(fails))
            assert fails or feed.written(out) == len(batch), story
            allowed = [table if fails else after]
        found = actual_state(feed)
        assert found in list(map(expected_state, allowed)), story
        table = next(option for option in allowed if expected_state(option) == found)
