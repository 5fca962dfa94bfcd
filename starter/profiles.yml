'starter_profile':
  target: dev
  outputs:
    dev:
      type: duckdb
      path: dev.duckdb
      threads: 4
