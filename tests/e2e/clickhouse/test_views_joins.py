"""A table that a live view joins is never changed so that inserts into the view's source fail."""

import pytest
from support.proxy import Proxy
from support.views import config, deploy, insert, select, view, work_tables, write_models

KINDS = {
    "table": config(materialized="table"),
    "view": config(materialized="view"),
    "incremental": config(materialized="incremental", unique_key="one", on_schema_change="sync_all_columns"),
}


def weights(kind, column):
    return KINDS[kind] + f"select toUInt8(1) as one, toInt64(7) as {column}"


def joining(column, table="weights"):
    joined = f"src as s join {{{{ ref('{table}') }}}} as w on w.one = toUInt8(s.id > 0)"
    return view(select(f"s.id as id, assumeNotNull(w.{column}) as v", joined))


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_that_a_view_joins_is_not_taken_away_from_it(s, kind):
    deploy(s, weights=weights(kind, "weight"), t=joining("weight"))
    out = deploy(s, "-s", "weights", code=1, weights=weights(kind, "factor"))
    assert "t_mv could not read the new" in out and "select both in one run" in out
    insert(s, 3)
    assert s.rows("t") == [(1, 7), (2, 7), (3, 7)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_is_renamed_together_with_its_view_while_inserts_go_on(s, kind):
    deploy(s, weights=weights(kind, "weight"), t=joining("weight"))
    write_models(s, weights=weights(kind, "factor"), t=joining("factor"))
    with Proxy(s) as proxy:
        fault = proxy.fault("hold", match="modify query.*factor")
        with s.start("run") as process:
            fault.wait()
            assert "weight" not in s.columns("weights")
            insert(s, 3)
            fault.release()
            out, _ = process.communicate()
    assert process.returncode == 0, out
    insert(s, 4)
    assert s.rows("t") == [(1, 7), (2, 7), (3, 7), (4, 7)] and work_tables(s) == []


def test_a_table_is_protected_behind_a_plain_view_and_from_a_view_of_another_program(s):
    between = config(materialized="view") + "select one, weight from {{ ref('weights') }}"
    deploy(s, weights=weights("table", "weight"), between=between)
    s.query("create table out (v Int64) engine Memory")
    s.query("create materialized view theirs to out as select w.weight as v from src cross join between as w")
    assert "Keep the old column" in deploy(s, "-s", "weights", code=1, weights=weights("table", "factor"))
    insert(s, 3)
    assert s.rows("out") == [(7,)]
