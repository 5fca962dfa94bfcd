{# Says which table a materialized view writes to. The materialization reads the comment. #}
{% macro materialization_target_table(target_relation) %}
-- materialization_target_table: {{ target_relation.render() if target_relation.render is defined else target_relation }}
{% endmacro %}
