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

# A plain `select` needs none of that. Its input is large here, since Flowstone simply rebuilds a table that is small.
cat >models/marts/latest_clicks.sql <<'EOF'
select * from main.clicks
qualify row_number() over (partition by click_id order by clicked_at desc) = 1
EOF
step "Another program loads two million clicks" run-operation --sql "create table clicks as
  select range as click_id, range % 3 + 1 as customer_id, timestamp '2026-03-01' + to_seconds(range) as clicked_at
  from range(2000000)"
step "A table with no filter is built from them" run --select latest_clicks
step "Nothing has changed, so nothing is done" run --select latest_clicks
step "A click arrives late, and another is deleted" run-operation --sql "
  insert into clicks values (-1, 2, '2026-02-27 08:00:00'); delete from clicks where click_id = 1000000"
step "The table takes both as a patch" run --select latest_clicks
step "And equals its query" verify --select latest_clicks
