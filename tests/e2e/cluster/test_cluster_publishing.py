"""Testing before publishing, on a cluster."""

import pytest

GOOD = [(1, "a"), (2, "b")]
SCHEMA = """
    models:
      - {name: fact, columns: [{name: v, data_tests: [unique]}]}
      - {name: near, columns: [{name: id, data_tests: [not_null]}]}
"""


@pytest.mark.parametrize("materialized", ["table", "incremental", "distributed_table", "distributed_incremental"])
def test_a_model_on_a_cluster_is_held_back_and_then_loaded(cluster, materialized):
    def build(rows, code=0):
        query = " union all ".join(f"select {number} as id, '{text}' as v" for number, text in rows)
        config = f"{{{{ config(materialized='{materialized}', unique_key='id', sharding_key='id') }}}}"
        cluster.write({"models/fact.sql": f"{config} select * from ({query})"})
        return cluster.run("build", "--test-before-publish", code=code).out

    cluster.write({"models/schema.yml": SCHEMA, "models/near.sql": "select * from {{ ref('fact') }}"})
    build(GOOD)
    assert "Held back by 1 failing test" in build([*GOOD, (3, "c"), (4, "a")], code=1)
    assert cluster.rows("fact") == GOOD
    build([*GOOD, (3, "c"), (4, "d")])
    assert cluster.rows("fact") == [*GOOD, (3, "c"), (4, "d")]
    assert not [name for names in cluster.on_each(cluster.relations) for name in names if "flowstone" in name]
