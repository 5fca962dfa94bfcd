"""Drift is planted row by row, so its counts are known without comparing anything."""

import os
import random
from collections import Counter

import pytest
from support.verdicts import COUNTS, incremental, verify
from support.views import write_models

SEEDS = range(int(os.environ.get("FLOWSTONE_SEEDS", "1")))
COLUMNS = "k1 int, k2 text, v text, x double, at_ int"
WATERMARK = 100
KEY = {"unique_key": ["k1", "k2"]}
STRATEGIES = {
    "duckdb": {"delete+insert": KEY, "merge": KEY, "append": {}},
    "clickhouse": {
        "delete+insert": KEY,
        "legacy": KEY,
        "append": {},
        "insert_overwrite": {"partition_by": "ifNull(at_, 0)"},
    },
}
# What each event adds to the counts: with a key, and without one.
EVENTS = {
    "kept": ({}, {}),
    "late": ({"missing": 1}, {"missing": 1}),
    "deleted": ({"extra": 1}, {"extra": 1}),
    "changed": ({"different": 1}, {"missing": 1, "extra": 1}),
    "new": ({"pending": 1}, {"pending": 1}),
    "updated": ({"pending": 1}, {"pending": 1, "extra": 1}),
}


def plant(rng, copies):
    """The source before and after, and the events between. A key has up to `copies` rows, which may be alike."""
    before = [(0, "top", "", 0.0, WATERMARK)]
    after = list(before)
    events = Counter()
    keys = [(k1, k2) for k1 in (None, *range(-2, 12)) for k2 in (None, "", "x")]
    for key in rng.sample(keys, rng.randint(len(EVENTS), len(keys))):
        event = rng.choice(list(EVENTS))
        old = (*key, rng.choice([None, "", "a"]), rng.choice([None, 0.0, 0.1, -2.5e17]), rng.randrange(5))
        column = rng.choice([2, 3])
        value = {2: "b", 3: 0.1000001 if old[3] is not None and rng.random() < 0.5 else 7.0}[column]
        changed = (*old[:column], value, *old[column + 1 :])
        fresh = (*changed[:4], WATERMARK + rng.randint(1, 3))
        count = rng.randint(1, copies)
        events[event] += count
        # Only some of a group's rows may be late, deleted or changed.
        steady = [old] * (rng.randrange(copies) if event in ("late", "deleted", "changed") else 0)
        before += steady + [old] * count * (event not in ("late", "new"))
        rows = {"kept": [old], "late": [old], "deleted": [], "changed": [changed], "new": [fresh], "updated": [fresh]}
        after += steady + rows[event] * count
    return before, after, events


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("copies", [1, 3])
def test_planted_drift_is_counted_and_repaired(any_project, copies, seed):
    project = any_project
    before, after, events = plant(random.Random(f"{copies} {seed}"), copies)
    strategies = {name: keys for name, keys in STRATEGIES[project.engine].items() if copies == 1 or name != "merge"}
    models = {
        name.replace("+", "_") + "_t": {"incremental_strategy": name, **keys} for name, keys in strategies.items()
    }
    write_models(project, **{name: incremental("select * from raw", "at_", **keys) for name, keys in models.items()})
    project.replace_table("raw", COLUMNS, before)
    project.run("run")
    project.replace_table("raw", COLUMNS, after)

    def check(results, events):
        for name, keys in models.items():
            expected = Counter()
            for event, count in events.items():
                for kind in EVENTS[event]["unique_key" not in keys]:
                    expected[kind] += count
            assert {kind: results[name][kind] for kind in COUNTS} == {kind: expected[kind] for kind in COUNTS}, name

    drifts = any(events[event] for event in ("late", "deleted", "changed", "updated"))
    check(verify(project, code=int(drifts))[0], events)
    check(verify(project, "--repair", "--delete-extra", code=0)[0], events)
    project.run("run")
    for name in models:
        assert Counter(project.rows(name)) == Counter(after), name

    # With nothing pending, the repair alone gives the rebuild.
    settled = [row for row in before if row[4] < WATERMARK] + [row for row in after if row[4] >= WATERMARK]
    settled = list({row[:2]: row for row in settled}.values()) if copies == 1 else settled
    project.replace_table("raw", COLUMNS, settled)
    verify(project, "--repair", "--delete-extra", code=0)
    for name in models:
        assert Counter(project.rows(name)) == Counter(settled), name
    assert set(project.relations()) == {"raw", *models}
