"""agate's methods that group, join and turn a query's result. The expected values are those of agate 1.9."""

import json

ROWS = "('north', 'tea', 1), ('south', 'tea', 2), ('north', 'rice', 4), (null, 'rice', null)"
T = f"from (values {ROWS}) t(region, item, n)"
U = "from (values ('north', 10), ('north', 11), ('east', 12)) t(region, n)"
TABLES = {
    "t.group_by('region')['north']": "region,item,n north,tea,1 north,rice,4",
    "t.group_by('region')[1]": "region,item,n south,tea,2",
    "t.group_by('region').limit(1).merge()": "region,region_2,item,n north,north,tea,1 south,south,tea,2 ,,rice,",
    "t.group_by('region').group_by('item').aggregate([])": "region,item north,tea north,rice south,tea ,rice",
    "t.pivot('item')": "item,Count tea,2 rice,2",
    "t.pivot('item', 'region')": "item,north,south,None tea,1,1,0 rice,1,0,1",
    "t.pivot('item', 'region', default_value=none)": "item,north,south,None tea,1,1, rice,1,,1",
    "t.pivot(pivot='item')": "tea,rice 2,2",
    "t.pivot(['item', 'region'])": "item,region,Count tea,north,1 tea,south,1 rice,north,1 rice,,1",
    "t.join(u, 'region', inner=true)": "region,item,n,n2 north,tea,1,10 north,tea,1,11 north,rice,4,10 north,rice,4,11",
    "t.limit(2).join(u, 'region', full_outer=true)": "region,item,n,region2,n2 north,tea,1,north,10 "
    "north,tea,1,north,11 south,tea,2,, ,,,east,12",
    "t.limit(2).join(u)": "region,item,n,region2,n2 north,tea,1,north,10 south,tea,2,north,11",
    "t.limit(2).join(u, ['region', 'n'])": "region,item,n north,tea,1 south,tea,2",
    "t.merge([u, t.limit(1)])": "region,n,item north,10, north,11, east,12, north,1,tea",
    "t.limit(1).normalize('region', ['item', 'n'])": "region,property,value north,item,tea north,n,1",
    "t.denormalize('region', 'item', 'n')": "region,tea,rice north,1,4 south,2, ,,",
    "t.limit(1).homogenize(['item'], [['tea'], ['corn']], ['x', 0])": "region,item,n north,tea,1 x,corn,0",
}
VALUES = {
    "t.group_by('region').keys() | list": ["north", "south", None],
    "t.group_by('item') | map('length') | list": [2, 2],
    "t.group_by('item').key_name": "item",
    "t.pivot()": {"Count": 4},
}


def test_each_gives_what_agate_gives(project):
    lines = [f"{{% do {expression}.to_csv('{index}.csv') %}}" for index, expression in enumerate(TABLES)]
    lines += [f"{{% do print(tojson({expression})) %}}" for expression in VALUES]
    queries = f'{{% set t = run_query("{T}") %}}{{% set u = run_query("{U}") %}}'
    project.write({"macros/m.sql": f"{{% macro m() %}}{queries}{''.join(lines)}{{% endmacro %}}"})
    printed = project.run("run-operation", "m", "--quiet").out.splitlines()
    assert {
        expression: " ".join(project.read(f"{index}.csv").split()) for index, expression in enumerate(TABLES)
    } == TABLES
    assert list(map(json.loads, printed)) == list(VALUES.values())
