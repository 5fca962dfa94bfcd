events:
  target: embedded
  outputs:
    embedded:
      type: clickhouse
      path: events.chdb
      schema: shop
