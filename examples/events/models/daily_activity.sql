-- The target of both views. This query gives only its columns. Rows of one day are summed as parts merge.
{{ config(materialized='table', engine='SummingMergeTree', order_by='day') }}

select
    toDate(0) as day,
    toUInt64(0) as views,
    toUInt64(0) as orders,
    toUInt64(0) as revenue_cents
where 0
