"""The warning that a model's SQL has changed since its table was fully built."""

import pytest
from support.drift import only_new, write


@pytest.mark.parametrize("engine", ["project", "server_project"])
def test_run_says_when_the_sql_has_changed(request, engine):
    project = request.getfixturevalue(engine)

    def says(*args, query=None, macro=None):
        if query:
            write(project, {"fact": (query, {"unique_key": "id"})})
        if macro:
            project.write({"macros/rate.sql": f"{{% macro rate() %}}{macro}{{% endmacro %}}"})
        out = project.run("run", *args).out
        return "has changed since" in out and "flowstone verify --select fact" in out

    query = (
        "select 1 as id, {{ rate() }} as r, '{{ invocation_id }}' as run, '{{ modules.datetime.datetime.now() }}' as t"
    )
    assert not says(query=query, macro="2")
    assert not says()
    assert not says(
        query="-- Why.\n{# How. #}" + query.replace(", ", ",\n  ").replace("select", "SELECT") + only_new("1 = 1")
    )
    assert says(macro="3")
    assert says()
    assert not says(macro="2 /* as before */")
    assert says(query=query.replace("1 as", "5 as"))
    assert not says("--full-refresh")
    assert not says()
    project.replace_table("fact", "id int, r int, run text, t text", [(1, 1, "", "")])
    assert not says(macro="4")
