select
    id as order_id,
    customer_id,
    status,
    {{ to_dollars('cents') }} as amount,
    updated_at
from {{ ref('raw_orders') }}
