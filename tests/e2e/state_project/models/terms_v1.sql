select 1::int as id, 'a' as label
