models:
  - name: fact_orders
    description: One row for each order, as it last stood.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: customer_id
        data_tests:
          - relationships:
              arguments: { to: ref('raw_customers'), field: id }
      - name: status
        data_tests:
          - accepted_values:
              arguments: { values: [placed, shipped, delivered, returned] }
