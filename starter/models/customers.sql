select customer, count(*) as orders, sum(amount) as spent
from {{ ref('orders') }}
where status != 'returned'
group by customer
