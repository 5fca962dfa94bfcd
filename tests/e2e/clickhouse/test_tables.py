"""The configs of tables and views."""

import json

import pytest

AWKWARD = 'it\'s a `name`; \\ "and" $$\na line'
JOIN = "select b.n as n from (select 1 as k) as a left join (select 2 as k, 'x' as n) as b using k"


def run(project, sql, *, code=0, properties=None, **config):
    model = {"name": "m", "config": {"materialized": "table", **config}, **(properties or {})}
    project.write({"models/m.sql": sql, "models/m.yml": json.dumps({"models": [model]})})
    return project.run("run", code=code).out


def facts(project, columns):
    (row,) = project.query(f"select {columns} from system.tables where database = currentDatabase() and name = 'm'")
    return row


def test_configs_become_the_tables_definition(clickhouse_project):
    run(
        clickhouse_project,
        "select number as id, today() as day, 'a' as s from numbers(3)",
        engine="ReplacingMergeTree",
        order_by=["id", "s"],
        primary_key="id",
        partition_by="toYYYYMM(day)",
        ttl="day + interval 1 year",
        settings={"index_granularity": 64, "storage_policy": "default"},
        indexes=[{"name": "by_s", "definition": "s type bloom_filter granularity 2"}],
        properties={"columns": [{"name": "s", "codec": "ZSTD(3)"}]},
    )
    keys = facts(clickhouse_project, "engine, sorting_key, primary_key, partition_key, total_rows")
    assert keys == ("ReplacingMergeTree", "id, s", "(id)", "(toYYYYMM(day))", 3)
    (definition,) = facts(clickhouse_project, "create_table_query")
    for part in (
        "TTL day + toIntervalYear(1)",
        "index_granularity = 64",
        "replicated_deduplication_window = '0'",
        "INDEX by_s s TYPE bloom_filter GRANULARITY 2",
        "CODEC(ZSTD(3))",
    ):
        assert part in definition


def test_projections_cover_the_first_rows(server_project):
    projections = [{"name": "p", "query": "select n, count() group by n"}, {"name": "q", "index": ["n", "id"]}]
    run(server_project, "select number as id, id % 2 as n from numbers(4)", projections=projections)
    parts = server_project.query("select name, rows from system.projection_parts where database = currentDatabase()")
    assert sorted(parts) == [("p", 2), ("q", 4)]


def test_the_deduplication_window_is_left_alone_where_asked_or_unknown(server_project):
    run(server_project, "select 1 as n", engine="Log", order_by="n")
    assert facts(server_project, "engine_full") == ("Log",)
    server_project.profile(allow_automatic_deduplication=True)
    run(server_project, "select 1 as n")
    assert "deduplication" not in facts(server_project, "engine_full")[0]


@pytest.mark.parametrize("kind", ["table", "view"])
def test_a_query_may_have_ctes_unions_and_settings_beside_the_configured_ones(clickhouse_project, kind):
    sql = f"with j as ({JOIN}) select n from j union all select 'y' settings max_threads = 1; -- done"
    run(clickhouse_project, sql, materialized=kind, query_settings={"join_use_nulls": True})
    assert clickhouse_project.rows("m") == [("y",), (None,)]


def test_the_querys_own_settings_reach_the_insert(server_project):
    sql = "select number as n from numbers(3) settings max_partitions_per_insert_block = 2"
    assert "Too many partitions" in run(server_project, sql, code=1, partition_by="n")
    assert server_project.relations() == {}


def test_a_header_applies_to_the_query(clickhouse_project):
    run(clickhouse_project, JOIN, sql_header="set join_use_nulls = 1;")
    assert clickhouse_project.rows("m") == [(None,)]


def test_a_relation_changes_its_type_and_a_failure_keeps_it(clickhouse_project):
    for n, kind in enumerate(["table", "view", "view", "table", "table"]):
        run(clickhouse_project, f"select {n} as n", materialized=kind)
    run(clickhouse_project, "select throwIf(number = 1) as n from numbers(2)", code=1)
    assert clickhouse_project.rows("m") == [(4,)]
    assert clickhouse_project.relations() == {"m": "BASE TABLE"}


@pytest.mark.parametrize("kind", ["table", "view"])
def test_names_and_descriptions_stay_data(clickhouse_project, kind):
    columns = [{"name": "a`b\\", "description": AWKWARD}, {"name": "gone", "description": "x"}]
    for _ in range(2):
        run(
            clickhouse_project,
            "select 1 as `a``b\\\\`",
            materialized=kind,
            alias="o'd`d\\",
            persist_docs={"relation": True, "columns": True},
            properties={"description": AWKWARD, "columns": columns},
        )
    place = "database = currentDatabase() and not startsWith(table, '_')"
    assert clickhouse_project.query(f"select name, comment from system.tables where {place}") == [("o'd`d\\", AWKWARD)]
    assert clickhouse_project.query(f"select name, comment from system.columns where {place}") == [("a`b\\", AWKWARD)]


def test_a_view_takes_sql_security(server_project):
    run(server_project, "select 1 as n", materialized="view", sql_security="invoker")
    assert "SQL SECURITY INVOKER" in facts(server_project, "create_table_query")[0]
    run(server_project, "select 1 as n", materialized="view", sql_security="definer", definer="default")
    assert "DEFINER = default SQL SECURITY DEFINER" in facts(server_project, "create_table_query")[0]


def test_a_new_database_takes_the_profiles_engine(server_project):
    server_project.profile(database_engine="Memory")
    run(server_project, "select 1 as n", materialized="view", schema="other")
    found = server_project.query("select engine from system.databases where name = currentDatabase() || '_other'")
    assert found == [("Memory",)]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"materialized": "distributed_table"}, "'distributed_table' needs a `cluster`"),
        ({"materialized": "distributed_incremental"}, "'distributed_incremental' needs a `cluster`"),
        ({"materialized": "view", "sql_security": "owner"}, "`sql_security`"),
        ({"materialized": "view", "sql_security": "definer"}, "definer"),
        ({"order_by": 5}, "`order_by`"),
        ({"settings": ["a"]}, "`settings`"),
        ({"query_settings": "a = 1"}, "`query_settings`"),
        ({"indexes": [{"columns": ["n"]}]}, "`definition`"),
        ({"projections": [{"name": "p"}]}, "either 'query' or 'index'"),
        ({"projections": [{"name": "p", "query": "select n", "index": "n"}]}, "both 'query' and 'index'"),
    ],
)
def test_a_bad_config_is_named(server_project, config, words):
    assert words in run(server_project, "select 1 as n", code=1, **config)
    assert server_project.relations() == {}


def test_grants_are_brought_in_line_with_the_config(server_project):
    """This server cannot store grants. So two are added to what it lists, and it only parses the changes."""
    macros = """
        {% macro get_show_grant_sql(relation) %}
          {{ dbt.get_show_grant_sql(relation) }} union all select 'SELECT', arrayJoin(['kept', 'stale'])
        {% endmacro %}
        {% macro get_grant_sql(r, p, g) %}explain ast {{ dbt.get_grant_sql(r, p, g) }}{% endmacro %}
        {% macro get_revoke_sql(r, p, g) %}explain ast {{ dbt.get_revoke_sql(r, p, g) }}{% endmacro %}
    """
    server_project.write({"macros/grants.sql": macros})
    table = f"`{server_project.schema}`.`m`"

    def changes(grants):
        run(server_project, "select 1 as n", grants=grants)
        lines = server_project.read("target/run/shop/models/m.sql").splitlines()
        return [line.removeprefix("explain ast ") for line in lines if line.startswith("explain")]

    assert changes({"select": ["kept", "stale"], "insert": ["a-b"]}) == [f"grant insert on {table} to `a-b`;"]
    assert changes({"select": ["kept"]}) == [
        f"revoke select on {table} from `stale`;",
        f"grant select on {table} to `kept`;",
    ]


def test_artifacts_have_an_empty_database_and_the_id_of_the_insert(server_project, proxy):
    run(server_project, "select 1 as n", post_hook="optimize table {{ this }}")
    assert server_project.manifest()["nodes"]["model.shop.m"]["database"] == ""
    (insert,) = [sent for sent in proxy.statements if sent.sql.startswith("insert into") and "__dbt_tmp" in sent.sql]
    (result,) = server_project.results()["results"]
    assert result["adapter_response"]["query_id"] == insert.parameters["query_id"]
