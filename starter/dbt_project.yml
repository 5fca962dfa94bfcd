name: 'starter_project'
version: '1.0.0'
profile: 'starter_profile'

clean-targets: [target]

# `flowstone build` runs each table's tests before readers see its new rows, and keeps the old ones if a test fails.
models:
  +meta:
    test_before_publish: true
seeds:
  +meta:
    test_before_publish: true
