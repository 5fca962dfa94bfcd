"""Hooks that would show, or take away, rows before the tests have passed."""

import pytest

GOOD = [(1, "a"), (2, "b")]
BAD = [*GOOD, (3, "c"), (4, "a")]
MENDED = [*GOOD, (3, "c"), (4, "d")]
NEW_ROWS = "select * from raw {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}"
RELOAD = "{% if is_incremental() %} delete from {{ this }} where id >= 2 {% endif %}"


@pytest.mark.parametrize("way", ["SQL", "{% call statement() %} SQL {% endcall %}"])
def test_a_post_hook_exports_no_rows_that_are_held_back(duck, way):
    file = duck.project.root / "fact.csv"
    duck.model(
        post_hook=way.replace("SQL", f"delete from {{{{ this }}}} where id = 9; copy {{{{ this }}}} to '{file}'")
    )
    duck.build()
    duck.fill(BAD)
    duck.build(code=1)
    assert duck.rows(f"'{file}'") == GOOD
    duck.fill([*MENDED, (9, "a")])
    duck.build()
    assert duck.rows(f"'{file}'") == MENDED


@pytest.mark.parametrize("hook", ["commit; checkpoint", "commit; create or replace table other.c as from {{ this }}"])
def test_what_a_post_hook_does_after_its_commit_follows_the_tests(duck, hook):
    duck.project.profile(attach=[{"path": str(duck.project.root / "other.duckdb"), "alias": "other"}])
    duck.model(post_hook=hook)
    duck.build()
    duck.fill(BAD)
    duck.build(code=1)
    assert duck.rows() == GOOD


@pytest.mark.parametrize(
    "hooks", [["commit", "delete from {{ this }} where id = 4"], "commit; delete from fact where id = 4"]
)
def test_a_commit_waits_for_a_post_hook_that_mends_rows(duck, hooks):
    duck.model(post_hook=hooks)
    duck.fill(BAD)
    duck.build()
    assert duck.rows() == BAD[:3]


def test_the_last_hooks_of_a_first_build_find_it_is_not_incremental(duck):
    hook = {"sql": "create table seen as select {{ is_incremental() }}", "transaction": False}
    duck.model(materialized="incremental", post_hook=hook)
    duck.build()
    assert duck.rows("seen") == [(False,)]


# On ClickHouse, a model with a post-hook is changed in place, and one without is swapped for its draft.
@pytest.mark.parametrize("config", [{}, {"post_hook": "select 1"}, {"unique_key": "id"}])
def test_rows_that_a_pre_hook_deletes_stay_until_the_increment_is_published(shop, config):
    shop.model(NEW_ROWS, materialized="incremental", pre_hook=RELOAD, **config)
    shop.build()
    shop.fill(BAD)
    shop.build(code=1)
    assert shop.rows() == GOOD
    mended = [(1, "a"), (2, "z"), (3, "b")]
    shop.fill(mended)
    shop.build()
    assert shop.rows() == mended
    shop.fill(mended[:1])
    shop.build()
    assert shop.rows() == mended[:1]
    assert set(shop.project.relations()) == {"raw", "fact"}


def test_a_pre_hook_reads_the_same_clock_on_the_preview_and_on_the_table(house):
    house.model(
        "{% if is_incremental() %} select 3 as id, v || '!' as v from {{ this }} as t where t.id = 1"
        "{% else %} select * from raw {% endif %}",
        materialized="incremental",
        pre_hook="{% if is_incremental() %} alter table {{ this }} update v = toString(now64(6)) where id = 1"
        " and today() > '2020-01-01' {% endif %}",
        post_hook="select 1",
    )
    house.build()
    house.build()
    on_the_table, _, from_the_preview = (v for _, v in house.rows())
    assert on_the_table.startswith("20")
    assert from_the_preview == on_the_table + "!"


def test_a_view_gets_the_rows_that_follow_a_pre_hooks_delete(house):
    house.model(NEW_ROWS, materialized="incremental", pre_hook=RELOAD)
    house.model("select * from {{ ref('fact') }} where id > 2", name="copy", materialized="materialized_view")
    house.build()
    house.fill(MENDED)
    house.build()
    assert (house.rows(), house.rows("copy")) == (MENDED, MENDED[2:])


def test_rows_that_a_pre_hook_deletes_stay_until_the_microbatches_are_published(shop):
    def build(start, end, code=0):
        shop.build("--event-time-start", start, "--event-time-end", end, code=code)
        return [row[:2] for row in shop.rows()]

    shop.model("select *, cast('2023-12-31' as date) + cast(id as int) as day from raw", name="dated", event_time="day")
    shop.model(
        "select * from {{ ref('dated') }}",
        materialized="incremental",
        incremental_strategy="microbatch",
        event_time="day",
        batch_size="day",
        begin="2024-01-01",
        pre_hook="{% if is_incremental() %} delete from {{ this }} where id = 2 {% endif %}",
    )
    build("2024-01-01", "2024-01-03")
    shop.fill(BAD)
    assert build("2024-01-03", "2024-01-05", code=1) == GOOD
    shop.fill(MENDED)
    assert build("2024-01-03", "2024-01-05") == [(1, "a"), (3, "c"), (4, "d")]


def test_a_pre_hook_on_a_table_that_has_no_parts_loses_no_row(house):
    hook = "{% if is_incremental() %} alter table {{ this }} delete where id >= 2 {% endif %}"
    house.model(NEW_ROWS, materialized="incremental", engine="Memory", pre_hook=hook)
    house.build()
    house.fill(BAD)
    house.build(code=1)
    house.fill(MENDED)
    house.build()
    assert house.rows() == MENDED
