{# What DuckDB does in its own way for snapshots. #}

{% macro duckdb__snapshot_get_time() %}cast({{ current_timestamp() }} as timestamp){% endmacro %}

{# Every table can hold a snapshot. #}
{% macro _check_snapshot_engine(relation) %}{% endmacro %}
