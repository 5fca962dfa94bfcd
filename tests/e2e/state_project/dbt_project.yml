name: shop
profile: shop
models:
  shop:
    +persist_docs: {relation: true, columns: true}
    +tags: [all]
    totals:
      +materialized: "{{ 'table' if target.name else 'view' }}"
      +post-hook: "select 1"
seeds:
  +quote_columns: false
