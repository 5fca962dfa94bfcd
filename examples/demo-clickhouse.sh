#!/usr/bin/env bash
# Lets events flow through two materialized views into one summing table, on embedded ClickHouse.
set -euo pipefail
source "$(dirname "$0")/steps.sh" "$1" events

step "Make the views, and load the history through them" build
step "The totals" show --select daily_report
step "A visit and an order arrive" run-operation record_visit --args "{day: '2026-03-03', amount_cents: 900}"
step "They are counted, with no run" show --select daily_report
step "Another run doubles nothing" build --exclude resource_type:seed
