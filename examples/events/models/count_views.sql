{{ config(materialized='materialized_view') }}
{{ materialization_target_table(ref('daily_activity')) }}

select
    toDate(viewed_at) as day,
    count() as views,
    toUInt64(0) as orders,
    toUInt64(0) as revenue_cents
from {{ ref('page_views') }}
group by day
