-- depends_on: {{ ref('count_views') }}, {{ ref('count_orders') }}
-- Parts that have not merged yet hold several rows for a day, so a reader sums them.
select day, sum(views) as views, sum(orders) as orders, sum(revenue_cents) as revenue_cents
from {{ ref('daily_activity') }}
group by day
order by day
