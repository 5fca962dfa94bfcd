{{ config(materialized='materialized_view') }}
{{ materialization_target_table(ref('daily_activity')) }}

select
    toDate(ordered_at) as day,
    toUInt64(0) as views,
    count() as orders,
    sum(amount_cents) as revenue_cents
from {{ ref('orders') }}
group by day
