"""What `target/run/` shows of a node's statements, and how they are spelt where dbt's users depend on that."""


def test_the_ledger_is_kept_but_not_shown(any_project):
    any_project.write({"models/m.sql": "{{ config(materialized='incremental') }} select 1 as id"})
    any_project.run("run")
    sent = any_project.read("target/run/shop/models/m.sql")
    assert "select 1 as id" in sent and "ledger" not in sent and "set default" not in sent
    ledger = "_flowstone._flowstone_ledger" if any_project.engine == "duckdb" else "_flowstone_ledger"
    assert any_project.query(f"select table_name from {ledger}") == [("m",)]


def test_settings_and_the_old_timestamp_macros_on_clickhouse(server_project):
    config = "{{ config(materialized='table', query_settings={'join_algorithm': 'hash', 'max_threads': 1}) }}"
    server_project.write({"models/m.sql": config + "select {{ current_timestamp_in_utc_backcompat() }} as at"})
    server_project.run("run")
    assert "join_algorithm='hash', max_threads=1" in server_project.read("target/run/shop/models/m.sql")
    assert server_project.query("select toTypeName(at) from m") == [("DateTime",)]
