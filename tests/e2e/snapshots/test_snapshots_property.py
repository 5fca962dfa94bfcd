"""Random states of a source, against a model of a snapshot that knows no SQL."""

import itertools
import os
import random
from collections import Counter
from dataclasses import astuple, dataclass

import pytest
from support.snapshots import CHECK, TIMESTAMP, Snapshots, day

SEEDS = range(int(os.environ.get("FLOWSTONE_SEEDS", "1")))
STEPS = 6
KEYS = list(itertools.product([None, 0, 1, 2], [None, "", "x"]))
STRATEGIES = {"timestamp": TIMESTAMP, "check": CHECK, "dated": CHECK | {"updated_at": "changed"}}
FAR = day(20_000)


@dataclass
class Version:
    value: object
    updated: object
    start: object
    end: object = None
    deleted: bool = False


def is_news(strategy, version, value, time):
    if strategy != "timestamp":
        return value != version.value
    known = version.updated or version.start
    return time is not None and (known is None or known < time)


def advance(versions, row, now, strategy, hard_deletes):
    """Changes the versions of one key. `row` is its value and time in the source, or None."""
    current = versions[-1] if versions and versions[-1].end is None else None
    times = [time for version in versions for time in (version.start, version.end) if time]
    seen = max([now, *times])
    if row is None:
        if current and not current.deleted and hard_deletes != "ignore":
            current.end = seen
            if hard_deletes == "new_record":
                versions.append(Version(current.value, seen, seen, deleted=True))
        return
    value, time = row[0], now if strategy == "check" else row[1]
    if current and not current.deleted and not is_news(strategy, current, value, time):
        return
    start = seen if versions and (time is None or any(time < other for other in times)) else time
    if current:
        current.end = start
    versions.append(Version(value, time, start))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_history_follows_the_model(request, engine, seed):
    shots, rng = Snapshots(request.getfixturevalue(engine)), random.Random(seed)
    cases = {}
    for strategy, hard_deletes in itertools.product(STRATEGIES, ["ignore", "invalidate", "new_record"]):
        name, open_end = f"{strategy}_{hard_deletes}", rng.choice([None, FAR])
        cases[name] = strategy, hard_deletes, open_end, {key: [] for key in KEYS}
        more = {"dbt_valid_to_current": f"cast('{FAR}' as timestamp)"} if open_end else {}
        shots.define(name, STRATEGIES[strategy], unique_key=["a", "b"], hard_deletes=hard_deletes, **more)

    source = {}
    for today in range(20, 20 + 10 * STEPS, 10):
        for key in rng.sample(KEYS, 8):
            # Never on a day of a run, and sometimes ahead of the clock.
            time = rng.choice([None, *(day(today + offset) for offset in (-15, -5, -5, 5, 15))])
            source[key] = rng.choice([None, "p", "q"]), time
        present = {key: row for key, row in source.items() if rng.random() < 0.7}
        shots.take(
            today, [key + row for key, row in present.items()], columns="a int, b text, v text, changed timestamp"
        )

        for name, (strategy, hard_deletes, open_end, history) in cases.items():
            expected = Counter()
            for key, versions in history.items():
                advance(versions, present.get(key), day(today), strategy, hard_deletes)
                assert all(a.end and b.start >= a.end for a, b in itertools.pairwise(versions))
                expected.update((*key, *astuple(v)[:3], v.end or open_end, str(v.deleted)) for v in versions)
            flag = "dbt_is_deleted" if hard_deletes == "new_record" else "'False'"
            rows = shots.project.query(
                f"select a, b, v, dbt_updated_at, dbt_valid_from, dbt_valid_to, {flag}, dbt_scd_id from {name}"
            )
            assert Counter(row[:-1] for row in rows) == expected, (name, today)
            assert len({(*row[:2], row[-1]) for row in rows}) == len(rows), (name, today)
