"""What the order of its terms does to a sum of floats is no drift, whatever the query makes of the sum."""

from support.verdicts import incremental, outcomes, summary, verify
from support.views import write_models

RAW = "id int, x double, n bigint"
BIG = 10**15


def totals(cell, tail="", **keys):
    return incremental(f"select * from (select id, {cell} as total from raw group by id {tail})", "id", **keys)


def load(project, terms, other=5.0):
    project.replace_table("raw", RAW, [*((1, x, BIG) for x in terms), (2, other, BIG + int(other))])


def test_a_sum_as_text_may_differ_in_its_last_digits_and_in_no_others(either):
    text = "cast({} as text)"
    write_models(
        either,
        keyed=totals(text.format("sum(x)"), unique_key="id"),
        keyless=totals(text.format("sum(x)")),
        whole=totals(text.format("sum(n)"), unique_key="id"),
    )
    load(either, [0.1, 0.2, 0.3])
    either.run("run")
    assert either.query("select total from keyed where id = 1") == [(repr(0.1 + 0.2 + 0.3),)]
    load(either, [0.3, 0.2, 0.1])
    assert set(outcomes(either, code=0).values()) == {"match"}

    load(either, [0.3, 0.2, 0.1], other=6.0)
    results, _ = verify(either, "--repair", "--delete-extra", code=0)
    assert summary(results) == {
        "keyed": "repaired different=1",
        "keyless": "repaired missing=1 extra=1",
        "whole": "repaired different=1",
    }
    assert either.query("select total from keyless where id = 1") == [(repr(0.1 + 0.2 + 0.3),)]


def test_a_sum_that_nearly_cancels_may_differ_by_the_rounding_of_its_terms(either):
    cells = {
        "plain": "sum(x)",
        "mean": "avg(x)",
        "net": "sum(greatest(x, 0)) - sum(greatest(-x, 0))",
        "windowed": "max(running)",
    }
    models = {name: totals(cell, unique_key="id") for name, cell in cells.items()}
    models["windowed"] = models["windowed"].replace(
        "from raw", "from (select id, sum(x) over (partition by id) as running from raw)"
    )
    write_models(either, **models)
    load(either, [1e11, 0.1, 0.3, 0.3, -1e11])
    either.run("run")
    load(either, [0.3, 0.3, 0.1, -1e11, 1e11])
    assert outcomes(either, code=0) == dict.fromkeys(cells, "match")
    load(either, [0.3, 0.3, 0.2, -1e11, 1e11])
    assert outcomes(either, code=1) == dict.fromkeys(cells, "drift different=1")


def test_a_row_that_is_there_twice_is_not_excused_by_rounding(either):
    write_models(either, fact=totals("cast(sum(x) as text)"))
    load(either, [0.1, 0.2, 0.3])
    either.run("run")
    either.query("insert into fact values (1, '0.6')")
    assert outcomes(either, code=1) == {"fact": "drift extra=1"}


def test_a_condition_or_a_sentence_that_rounding_decides_is_neither_drift_nor_a_match(either):
    write_models(
        either,
        filtered=totals("max(n)", "having sum(x) > 0", unique_key="id"),
        worded=totals("'about ' || cast(sum(x) as text)", unique_key="id"),
    )
    load(either, [1e17, -1e17, 1.0])
    either.run("run")
    load(either, [1e17, 1.0, -1e17])
    assert {outcome.split()[0] for outcome in outcomes(either, code=1).values()} == {"unverifiable"}
    load(either, [1e17, 1.0, -1e17], other=6.0)
    assert outcomes(either, "--select", "filtered", code=1) == {"filtered": "drift different=1"}
