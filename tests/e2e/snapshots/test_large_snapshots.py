"""A large snapshot compares only the keys that may have changed. It must give what a small one gives."""

import pytest
from support.snapshots import CHECK, TIMESTAMP, Snapshots

SIZE = 60_000


class Large(Snapshots):
    """The query is `raw` and so many rows that never change, whose ids start at 100."""

    def define(self, name, config, **more):
        numbers = f"range(100, {SIZE + 100}) t(number)" if self.on_duckdb else f"numbers(100, {SIZE})"
        filler = f"select cast(number as int), 'same', cast('2020-01-01 00:00:00' as timestamp) from {numbers}"
        super().define(name, config, f"select id, v, changed from raw union all {filler}", **more)

    def own_versions(self):
        assert self.project.query("select count(*), count(dbt_valid_to) from s where id > 100") == [(SIZE - 1, 0)]
        assert self.leftovers() == set()
        return self.versions("(select * from s where coalesce(id, 0) <= 100 and v != 'same')", "coalesce(id, 0), v")

    def was_sieved(self):
        return "semi join" in self.project.read("target/run/shop/snapshots/s.sql/s.sql")


@pytest.fixture(params=["project", "server_project"])
def large(request):
    return Large(request.getfixturevalue(request.param))


def dated(number, *rows):
    return [(*row, f"2020-01-{number:02} 00:00:00") for row in rows]


@pytest.mark.parametrize("config", [TIMESTAMP, CHECK], ids=["timestamp", "check"])
@pytest.mark.parametrize(
    ("hard_deletes", "gone"),
    [
        ("ignore", [(3, "c", 1, None)]),
        ("invalidate", [(3, "c", 1, 2)]),
        ("new_record", [(3, "c", 1, 2), (3, "c", 2, None)]),
    ],
)
def test_new_changed_and_deleted_keys_are_found(large, config, hard_deletes, gone):
    large.define("s", config, hard_deletes=hard_deletes)
    large.take(1, dated(1, (None, "n"), (1, "a"), (2, "b"), (3, "c")))
    rows = dated(1, (1, "a")) + dated(2, (None, "o"), (2, "x"), (4, "d"))
    kept = [(0, "n", 1, 2), (0, "o", 2, None), (1, "a", 1, None), (2, "b", 1, 2), (2, "x", 2, None)]
    for today in (2, 3):
        large.take(today, rows)
        assert large.was_sieved()
        assert large.own_versions() == [*kept, *gone, (4, "d", 2, None)]


@pytest.mark.parametrize("repeated", [1, 7], ids=["unchanged", "new"])
def test_a_repeated_key_is_refused(large, repeated):
    """The key that is gone keeps the number of rows as it was."""
    large.define("s", TIMESTAMP)
    large.take(1, dated(1, (1, "a"), (2, "b")))
    out = large.take(2, dated(1, (repeated, "a"), (repeated, "a")), code=1)
    assert f"id = {repeated} (2 rows)" in out
    assert large.own_versions() == [(1, "a", 1, None), (2, "b", 1, None)]


def test_two_current_versions_of_an_unchanged_key_are_mended(large):
    large.define("s", TIMESTAMP)
    large.take(1, dated(1, (1, "a")))
    large.project.query("insert into s select * from s where id = 1")
    assert "several current versions" in large.take(2, dated(1, (1, "a")))
    assert [end for *_, end in large.own_versions()].count(None) == 1


def test_a_key_that_comes_back_gets_an_id_of_its_own(large):
    large.define("s", TIMESTAMP, hard_deletes="invalidate")
    for today, rows in enumerate([dated(1, (1, "a")), [], dated(1, (1, "a"))], start=1):
        large.take(today, rows)
    assert large.was_sieved()
    assert large.own_versions() == [(1, "a", 1, 2), (1, "a", 3, None)]
    assert large.project.query("select count(distinct dbt_scd_id) from s where id = 1") == [(2,)]
