{# Runs before a model's tests, inside its transaction. A test with a wrong name or syntax must not end that, or the
   tests after it could not run. The setting lasts until the transaction ends. #}
{% macro _prepare_audit() -%}
  {%- do adapter.execute("set current_transaction_invalidation_policy = 'SYNTACTIC_ERRORS_DO_NOT_INVALIDATE'") -%}
{%- endmacro %}
