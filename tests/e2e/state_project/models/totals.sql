{{ config(alias='sums', meta={'a': 1}, tags='daily', pre_hook='select 2') }}
select sum(amount) as total from {{ ref('orders') }}
