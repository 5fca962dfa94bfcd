{{ config(materialized='incremental', unique_key='order_id') }}

select order_id, customer, status, amount, updated_at
from {{ ref('raw_orders') }}
{% if is_incremental() %}
-- After the first run, read only what is new or has changed.
where updated_at > (select max(updated_at) from {{ this }})
{% endif %}
