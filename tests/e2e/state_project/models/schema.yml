sources:
  - name: raw
    schema: "{{ env_var('RAW_SCHEMA', 'raw') }}"
    config:
      freshness: {warn_after: {count: 1, period: day}}
      loaded_at_field: at
    tables:
      - name: events
        columns: [{name: id, data_tests: [not_null]}]
      - name: plain
        config: {freshness: null}
models:
  - name: orders
    description: One row for each order.
    config: {materialized: view}
    columns:
      - name: amount
        description: In euros.
        data_tests:
          - positive
          - unique: {config: {severity: warn, where: "amount > 0"}}
          - accepted_values: {arguments: {values: [1, 2]}}
  - name: terms
    deprecation_date: 2999-01-01
    config: {materialized: table, contract: {enforced: true}}
    constraints: [{type: check, expression: id > 0}]
    columns:
      - {name: id, data_type: int, constraints: [{type: not_null}]}
      - {name: label, data_type: varchar(10)}
    versions: [{v: 1}]
unit_tests:
  - name: adds_up
    model: totals
    given: [{input: ref('orders'), rows: [{amount: 1}, {amount: 2}]}]
    expect: {format: csv, rows: "total\n3"}
exposures:
  - name: board
    type: dashboard
    owner: {name: Ann}
    depends_on: [ref('totals')]
