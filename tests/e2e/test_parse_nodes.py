"""What each kind of declaration becomes in the manifest. Expected values are those of dbt's manifest."""

import pytest

FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {kinds: [x, y]}",
    "seeds/raw.csv": "id\n1\n",
    "models/orders.sql": "select * from {{ ref('raw') }}, {{ source('app', 'events') }}, {{ ref('people', v=1) }}",
    "models/people_v1.sql": "select 1",
    "models/people.sql": "select 2",
    "models/retired.sql": "{{ config(enabled=false) }} select * from {{ ref('gone') }}",
    "models/scores.py": "def model(dbt, session):\n    # dbt.ref('no')\n    return dbt.ref('people')\n",
    "models/docs.md": "{% docs about %} All {{ 1 + 1 }} {% enddocs %}",
    "tests/generic/positive.sql": "{% test positive(model, column_name) %}{{ config(severity='warn') }}{% endtest %}",
    "tests/single.sql": "{{ config(store_failures=true) }} select * from {{ ref('orders') }}",
    "snapshots/s.sql": """
        {% snapshot history %}
        {{ config(strategy='check', check_cols='all', unique_key='id', target_schema='past') }} select 1
        {% endsnapshot %}
        """,
    "models/marts/schema.yml": """
        models:
          - name: orders
            description: "{{ doc('about') }}!"
            columns:
              - name: id
                tags: [key]
                tests:
                  - unique
                  - not_null: {name: has_id, config: {where: 'a = "b"'}}
                  - positive
                  - accepted_values: {values: [1, a b], quote: false}
                  - accepted_values: {arguments: {values: "{{ var('kinds') }}"}}
                  - relationships:
                      arguments: {to: "source('app', 'events')", field: a_name_long_enough_to_need_a_hash}
          - name: retired
            columns: [{name: id, data_tests: [unique]}]
          - name: people
            columns: [{name: a, data_tests: [not_null]}, {name: b}]
            versions:
              - {v: 1, columns: [{include: all, exclude: [b]}]}
              - {v: 2}
        snapshots:
          - name: copies
            relation: ref('orders')
            config: {strategy: timestamp, updated_at: at, unique_key: id}
        sources:
          - name: app
            quoting: {identifier: false, column: true}
            config: {loaded_at_field: at, freshness: {warn_after: {count: 1, period: day}}}
            tables:
              - name: events
                identifier: log
                config: {freshness: {error_after: {count: 2, period: day}}}
                columns: [{name: id, data_tests: [unique]}]
        exposures:
          - {name: board, type: dashboard, owner: {name: me}, depends_on: ["ref('orders')"]}
        unit_tests:
          - name: works
            model: people
            given: [{input: "ref('raw')"}]
            expect: {format: csv, rows: "a,b\\n1,\\n2,3"}
        """,
}


@pytest.fixture
def manifest(project):
    project.write(FILES)
    project.run("parse")
    return project.manifest()


def named(manifest, name):
    return next(node for node in manifest["nodes"].values() if node["name"] == name)


def test_generic_tests_have_dbts_ids(manifest):
    assert sorted(key for key, node in manifest["nodes"].items() if "test_metadata" in node) == [
        "test.shop.accepted_values_orders_id__False__1__a_b.dd44741005",
        "test.shop.accepted_values_orders_id___var_kinds_.cbc16239df",
        "test.shop.has_id.a49f6ee515",
        "test.shop.not_null_people_v1_a.89b6b98cdb",
        "test.shop.not_null_people_v2_a.bca7663db0",
        "test.shop.positive_orders_id.8e2c26946d",
        "test.shop.relationships_orders_id__a_name_long_enough_to_need_a_hash__source_app_events_.9671de656b",
        "test.shop.source_unique_app_events__id_.3cd36f6890",
        "test.shop.unique_orders_id.1360ecc70e",
        "test.shop.unique_retired_id.91ed026208",
    ]


def test_a_generic_test_knows_its_subject(manifest):
    test = named(manifest, "has_id")
    assert test["raw_code"] == '{{ test_not_null(**_dbt_generic_test_kwargs) }}{{ config(where="a = \\"b\\"") }}'
    assert test["test_metadata"]["kwargs"] == {"column_name": "id", "model": "{{ get_where_subquery(ref('orders')) }}"}
    assert (test["fqn"], test["tags"]) == (["shop", "marts", "has_id"], ["key"])
    assert test["attached_node"] == "model.shop.orders"
    assert named(manifest, "positive_orders_id")["config"]["severity"] == "warn"
    assert named(manifest, "source_unique_app_events__id_")["column_name"] == '"id"'
    assert named(manifest, "orders")["primary_key"] == ["id"]


def test_a_long_test_name_gets_a_short_alias(manifest):
    test = named(manifest, "relationships_orders_id__a_name_long_enough_to_need_a_hash__source_app_events_")
    assert test["alias"] == "relationships_orders_fdbeef8deb69638c84b4d559b87eae5c"
    assert test["depends_on"]["nodes"] == ["source.shop.app.events", "model.shop.orders"]


def test_a_test_of_a_disabled_model_stays_but_is_off(manifest):
    assert list(manifest["disabled"]) == ["model.shop.retired"]
    assert named(manifest, "unique_retired_id")["config"]["enabled"] is False
    assert named(manifest, "unique_orders_id")["config"]["enabled"] is True


def test_versions(manifest):
    first, second = (manifest["nodes"][f"model.shop.people.v{v}"] for v in (1, 2))
    assert (first["alias"], list(first["columns"]), first["latest_version"]) == ("people_v1", ["a"], 2)
    assert (second["fqn"], second["path"]) == (["shop", "people", "v2"], "people.sql")
    assert "model.shop.people.v1" in named(manifest, "orders")["depends_on"]["nodes"]
    assert sorted(manifest["unit_tests"]) == ["unit_test.shop.people.works_v1", "unit_test.shop.people.works_v2"]


def test_a_source_merges_what_its_table_says(manifest):
    source = manifest["sources"]["source.shop.app.events"]
    assert (source["relation_name"], source["loaded_at_field"]) == ('"dev"."app".log', "at")
    assert [source["freshness"][key]["count"] for key in ("warn_after", "error_after")] == [1, 2]


def test_the_other_kinds(manifest):
    assert named(manifest, "orders")["description"] == "All 2!"
    assert named(manifest, "scores")["depends_on"]["nodes"] == ["model.shop.people.v2"]
    assert named(manifest, "scores")["config"]["materialized"] == "table"
    assert named(manifest, "single")["relation_name"] == '"dev"."main_dbt_test__audit"."single"'
    assert (named(manifest, "history")["schema"], named(manifest, "history")["fqn"]) == (
        "past",
        ["shop", "s", "history"],
    )
    assert named(manifest, "copies")["depends_on"]["nodes"] == ["model.shop.orders"]
    assert manifest["exposures"]["exposure.shop.board"]["depends_on"]["nodes"] == ["model.shop.orders"]
    unit = manifest["unit_tests"]["unit_test.shop.people.works_v1"]
    assert unit["given"][0]["rows"] == [{"id": "1"}]
    assert unit["expect"]["rows"] == [{"a": "2", "b": "3"}, {"a": "1", "b": None}]


def test_metrics_depend_on_their_measures(project):
    project.write(
        {
            "models/m.sql": "select 1",
            "models/s.yml": """
                semantic_models:
                  - name: sm
                    model: ref('m')
                    measures: [{name: n, agg: sum, create_metric: true}, {name: k, agg: max}]
                metrics:
                  - {name: top, label: T, type: simple, type_params: {measure: k}, filter: "{{ Dimension('a__b') }}"}
                  - {name: share, label: S, type: ratio, type_params: {numerator: top, denominator: n}}
                saved_queries: [{name: q, query_params: {metrics: [share]}}]
                """,
        }
    )
    project.run("parse")
    parents = project.manifest()["parent_map"]
    assert parents["semantic_model.shop.sm"] == ["model.shop.m"]
    assert parents["metric.shop.top"] == ["semantic_model.shop.sm"]
    assert parents["metric.shop.share"] == ["metric.shop.n", "metric.shop.top"]
    assert parents["saved_query.shop.q"] == ["metric.shop.share"]


def test_an_overridden_builtin_test_is_rendered(project):
    project.write(
        {
            "models/m.sql": "select 1",
            "models/allowed.sql": "select 1",
            "macros/t.sql": "{% test accepted_values(model, column_name, values) %}{{ ref('allowed') }}{% endtest %}",
            "models/s.yml": "models: [{name: m, columns: [{name: a, tests: [accepted_values: {values: [1]}]}]}]",
        }
    )
    project.run("parse")
    test = named(project.manifest(), "accepted_values_m_a__1")
    assert test["depends_on"]["nodes"] == ["model.shop.m", "model.shop.allowed"]
