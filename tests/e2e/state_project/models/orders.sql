select {{ money('id') }} as amount, {{ dbt.concat(['name', 'name']) }} as twice from {{ ref('people') }}
