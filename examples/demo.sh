#!/usr/bin/env bash
# Takes a copy of the shop project through the life of an incremental model.
set -euo pipefail
source "$(dirname "$0")/steps.sh" "$1" shop

step "First load" build
step "Nothing new" run --select fact_orders
echo "6,3,placed,3200,2026-03-04 11:00:00" >>seeds/raw_orders.csv
step "One new order arrives" seed --select raw_orders
step "Only that order is written" run --select fact_orders+
step "A full refresh" run --select fact_orders --full-refresh
step "The result" show --select customers
echo "7,2,placed,2100,2026-03-02 12:00:00" >>seeds/raw_orders.csv
step "An order arrives late, stamped two days back" seed --select raw_orders
step "A run passes it over" run --select fact_orders
step "But verify finds it, and exits with 1" verify || [ $? -eq 1 ]
step "And repairs the table" verify --repair
