models:
  - name: orders
    description: One row for each order, in its latest state.
    columns:
      - name: order_id
        data_tests: [unique, not_null]
      - name: status
        data_tests:
          - accepted_values:
              arguments:
                values: [placed, shipped, returned]

  - name: customers
    description: What each customer has bought and kept.
    columns:
      - name: customer
        data_tests: [unique, not_null]
