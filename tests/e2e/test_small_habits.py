"""Small things that public projects rely on. Each expected value is the one that dbt gives."""

import json

import pytest
from support.plans import model, write_models


@pytest.fixture(params=["duckdb", "server"])
def p(request):
    return request.getfixturevalue("project" if request.param == "duckdb" else "server_project")


def configure(project, **keys):
    project.write({"dbt_project.yml": json.dumps({"name": "shop", "profile": "shop", **keys})})


def test_an_empty_line_between_the_rows_of_one_column_is_null(p):
    p.write({"seeds/levels.csv": b"level\r\n\r\n7\r\n\r\n9\r\n\r\n\r\n"})
    assert "2 empty lines" in p.run("seed").out
    assert p.rows("levels") == [(7,), (9,), (None,), (None,)]


def test_a_row_of_bare_separators_says_how_to_keep_it(project):
    project.write({"seeds/a.csv": "id,n\n1,2\n,\n", "seeds/b.csv": "id,n\n1,2\nnull,\n"})
    assert "write null in its first cell" in project.run("seed").out
    assert (project.rows("a"), project.rows("b")) == ([(1, 2)], [(1, 2), (None, None)])


def test_thousands_separators_load_as_whole_numbers(p):
    p.write({"seeds/towns.csv": 'many,few\n"3,405,117,000","12,400"\n7,950\n'})
    p.run("seed")
    # On DuckDB, dbt cannot load either column, and one comma alone could be a decimal mark.
    few = [950, 12400] if p.engine == "clickhouse" else ["950", "12,400"]
    assert p.rows("towns") == [(7, few[0]), (3405117000, few[1])]


def test_the_type_of_a_column_named_description_is_rendered(project):
    seeds = [{"name": "a", "config": {"column_types": {"description": "{{ var('kind', 'varchar') }}"}}}]
    project.write({"seeds/a.csv": "description\n1\n", "seeds/a.yml": json.dumps({"seeds": seeds})})
    project.run("seed")
    assert project.rows("a") == [("1",)]


def test_an_own_materialization_needs_no_query(p):
    main = "{% call statement('main') %}create view {{ this }} as select 1 as n{% endcall %}{% do adapter.commit() %}"
    end = "{{ return({'relations': [this.incorporate(type='view')]}) }}{% endmaterialization %}"
    p.write({"macros/m.sql": "{% materialization marker, default %}" + main + end})
    write_models(p, stamp=model("-- nothing", "marker"))
    p.run("run")
    assert p.rows("stamp") == [(1,)]


def test_a_result_s_node_has_the_properties_of_dbt_s(project):
    expected = {
        "identifier": "daily",
        "depends_on_nodes": ["model.shop.a"],
        "search_name": "b",
        "file_id": "shop://models/b.sql",
        "is_relational": True,
        "is_ephemeral_model": False,
        "get_materialization()": "table",
        "config.post_hook[0].sql": "select 1",
        "config.severity": None,
        "config['made_up']": None,
    }
    values = ", ".join(f"results[-1].node.{name}" for name in expected)
    configure(project, **{"on-run-end": f"{{% do print(tojson([{values}])) if execute %}}"})
    write_models(project, a="select 1", b=model("from {{ ref('a') }}", alias="daily", post_hook="select 1"))
    assert json.loads(project.run("run", "--quiet").out) == list(expected.values())


def test_a_stray_key_of_a_column_replaces_no_field(project):
    project.write(
        {"models/a.sql": "select 1", "models/a.yml": "models: [{name: a, columns: [{name: id, doc_blocks: x}]}]"}
    )
    project.run("parse")
    assert project.manifest()["nodes"]["model.shop.a"]["columns"]["id"]["doc_blocks"] == []


def test_a_result_in_the_json_log_has_its_group(project):
    write_models(project, a=model("select 1", group="billing"))
    project.write({"models/g.yml": "groups: [{name: billing, owner: {name: Accounts}}]"})
    events = map(json.loads, project.run("run", "--log-format", "json").out.splitlines())
    [group] = [event["data"]["group"] for event in events if event["info"]["name"] == "LogModelResult"]
    assert group == {"name": "billing", "package_name": "shop", "owner": {"name": "Accounts"}}


def test_a_flag_reports_all_warnings_of_the_parse_as_one_error(project):
    configure(project, flags={"enable_grouped_warn_error_parser_logs": True})
    project.write({"models/gone.yml": "models: [{name: invoices}, {name: refunds}]"})
    out = project.run("parse", "--warn-error", code=2).out
    assert ("invoices" in out, "refunds" in out) == (True, True)


def test_two_analyses_of_one_name(project):
    project.write({"analyses/a/t.sql": "select 1", "analyses/b/t.sql": "select 2"})
    assert "two analyses" in project.run("parse", code=2).out
