select
    customers.id as customer_id,
    customers.name,
    customers.postcode,
    count(orders.order_id) as orders,
    coalesce(sum(orders.amount), 0) as spent
from {{ ref('raw_customers') }} as customers
left join {{ ref('fact_orders') }} as orders
    on orders.customer_id = customers.id and orders.status != 'returned'
group by all
