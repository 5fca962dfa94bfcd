select sum(views) as counted_views, sum(orders) as counted_orders
from {{ ref('daily_report') }}
having counted_views != (select count() from {{ ref('page_views') }})
    or counted_orders != (select count() from {{ ref('orders') }})
