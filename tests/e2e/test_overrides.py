"""A project's own materializations and overrides, and what they call."""

import json

import pytest


def said(outcome):
    """What the templates passed to `say`."""
    lines = (line.partition("said ")[2] for line in outcome.out.splitlines())
    return dict(json.loads(line) for line in lines if line)


SAY = "{% macro say(name, value) %}{% do log('said ' ~ tojson([name, value]), true) if execute %}{% endmacro %}"

WRAPPERS = """
    {% materialization doubled, default %}
      {% do context.update({'sql': 'select id * 2 as id from (' ~ sql ~ ') as given'}) %}
      {% do post_hooks.append({'sql': 'insert into ' ~ this ~ ' values (100)', 'transaction': true}) %}
      {% set made = dbt.materialization_table_default() %}
      {% do say('doubled', [made.relations[0].type, load_result('main').response.rows_affected]) %}
      {{ return(made) }}
    {% endmaterialization %}

    {% materialization incremental, adapter='ENGINE' %}
      {{ return(dbt.materialization_incremental_ENGINE()) }}
    {% endmaterialization %}

    {% materialization seed, default %}
      {% do say('seed', load_agate_table().rows | map('list') | list) %}
      {{ return(dbt.materialization_seed_default()) }}
    {% endmaterialization %}

    {% materialization test, default %}
      {% set made = dbt.materialization_test_default() %}
      {% do say('test', [made.relations, load_result('main').table.rows[0][0], context_macro_stack.call_stack]) %}
      {{ return(made) }}
    {% endmaterialization %}

    {% materialization confused, default %}{{ return(dbt.materialization_test_default()) }}{% endmaterialization %}
"""


def test_a_projects_materialization_can_call_a_built_in_one(any_project):
    project = any_project
    project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\nseeds: {+column_types: {price: 'decimal(4, 2)'}}",
            "macros/m.sql": SAY + WRAPPERS.replace("ENGINE", project.engine),
            "seeds/s.csv": "id,price\n1,1.50\n2,\n",
            "models/twice.sql": "{{ config(materialized='doubled') }} select id from {{ ref('s') }}",
            "models/grows.sql": "{{ config(materialized='incremental') }} select {{ 2 if is_incremental() else 1 }} n",
            "tests/finds_two.sql": "{{ config(severity='warn') }} select * from {{ ref('s') }}",
        }
    )
    assert said(project.run("build")) == {
        "seed": [[1, "1.50"], [2, None]],
        "doubled": ["table", 2],
        "test": [[], 2, ["macro.shop.materialization_test_default"]],
    }
    assert project.rows("twice") == [(2,), (4,), (100,)]

    project.write(
        {
            "models/wrong.sql": "{{ config(materialized='confused') }} select 1",
            "models/early.sql": "select {{ dbt.materialization_view_default() if execute }}",
        }
    )
    out = project.run("run", "-s", "grows wrong early", code=1).out
    assert "'test' cannot build model wrong" in out
    assert "'view' can only be called from a materialization" in out
    assert project.rows("grows") == [(1,), (2,)]


OWN_LOAD = {
    "duckdb": """
        {% for row in table.rows %}
          {% do adapter.add_query('insert into ' ~ this ~ " select ?, ? || '?', 0-?", bindings=row | list) %}
        {% endfor %}
    """,
    "clickhouse": """
        {% set rows = adapter.get_csv_data(table) %}
        {% do adapter.add_query('insert into ' ~ this ~ ' format CSV\\n' ~ rows, bindings=table) %}
    """,
}


def test_overrides_of_the_seed_macros_are_called(any_project):
    project = any_project
    create = """
        {% macro create_csv_table(model, table) %}
          {% do say('created', table.column_names) %}{{ return(dbt.default__create_csv_table(model, table)) }}
        {% endmacro %}
    """
    project.write({"macros/m.sql": SAY + create, "seeds/s.csv": "zip,name,n\n00501,it's %s; \\,-5000000000\n1,b,\n"})
    assert said(project.run("seed")) == {"created": ["zip", "name", "n"]}
    assert project.rows("s") == [("00501", "it's %s; \\", -5000000000), ("1", "b", None)]

    load = f"{{% macro {project.engine}__load_csv_rows(model, table) %}}{OWN_LOAD[project.engine]}{{% endmacro %}}"
    project.write({"macros/m.sql": load, "seeds/s.csv": 'a,b,c\n1,"x,""y",-2\n'})
    assert "INSERT 1" in project.run("seed").out
    assert project.rows("s") == [(1, 'x,"y?', 2) if project.engine == "duckdb" else (1, 'x,"y', -2)]


def test_methods_of_the_adapter_call_the_root_projects_overrides(any_project):
    project = any_project
    macros = """
        {% macro ENGINE__get_columns_in_relation(relation) %}
          {{ return(dbt.ENGINE__get_columns_in_relation(relation) | reverse | list) }}
        {% endmacro %}
        {% macro rename_relation(old, new) %}
          {% do say('renamed', new.name) %}{% do dbt.rename_relation(old, new) %}
        {% endmacro %}
        {% macro look() %}
          {% set a = api.Relation.create(target.database, target.schema, 'a', 'table') %}
          {% set b = a.replace_path(identifier='b') %}
          {% do run_query(get_replace_sql(a, a, 'select 1 as x, 2 as y')) %}
          {% do adapter.rename_relation(a, b) %}
          {% do say('columns', get_list_of_column_names(adapter.get_columns_in_relation(b))) %}
          {% do say('found', [load_relation(a) is none, load_relation(b).type]) %}
          {% do say('listed', list_relations_without_caching(a).columns['name'].values()) %}
          {% do say('schemas', [target.schema in list_schemas(target.database).columns[0].values(),
                                check_schema_exists(a.information_schema(), target.schema).rows[0][0],
                                check_schema_exists(a.information_schema(), 'absent').rows[0][0]]) %}
        {% endmacro %}
    """
    project.write({"macros/m.sql": SAY + macros.replace("ENGINE", project.engine)})
    assert said(project.run("run-operation", "look")) == {
        "renamed": "b",
        "columns": ["y", "x"],
        "found": [True, "table"],
        "listed": ["b"],
        "schemas": [True, 1, 0],
    }


def test_what_templates_see_of_the_project_and_of_results(project):
    project.write(
        {
            "dbt_project.yml": """
                name: shop
                version: '1.2.3'
                profile: shop
                vars: {shop: {rate: 2}}
                on-run-end: ["{{ report(results) }}"]
            """,
            "macros/m.sql": SAY
            + """
                {% macro report(results) %}{% for result in results %}
                  {% do say('status', [result.status.value, result.status is string, 'success'.value is defined]) %}
                  {% do say('node', [result.node.to_dict().name, result.node.get('name'), result.node['name'],
                                     result.node.config.to_dict().materialized, result.node.resource_type.value]) %}
                  {% do say('timing', [result.timing[0].to_dict().started_at is string,
                                       result.timing[0].started_at.year > 2000]) %}
                {% endfor %}{% endmacro %}
            """,
            "models/m.sql": """
                {{ config(alias='n') }}
                {% if execute %}
                  {% set own = adapter.config %}
                  {% do say('project', [own.project_name, own.vars.to_dict(), own.cli_vars, own.args.which,
                                        own.model_paths, builtins.ref.config.dependencies['shop'].version]) %}
                  {% do say('model', [config.model.name, 'alias' in config.model.unrendered_config]) %}
                  {% do say('flag', adapter.behavior.unset.no_warn) %}
                  {% do say('powers', [get_powers_of_two(1), get_powers_of_two(8), get_powers_of_two(9)]) %}
                {% endif %}
                select 1 as id
            """,
        }
    )
    assert said(project.run("run", "--vars", "{a: 1}")) == {
        "project": ["shop", {"shop": {"rate": 2}}, {"a": 1}, "run", ["models"], "1.2.3"],
        "model": ["m", True],
        "flag": False,
        "powers": [1, 3, 4],
        "status": ["success", True, False],
        "node": ["m", "m", "m", "view", "model"],
        "timing": [True, True],
    }


def test_a_model_can_read_a_metric(project):
    project.write(
        {
            "models/orders.sql": "select 1 as id, current_date as day",
            "models/m.sql": """
                {% set m = metric('twice') %}
                {% if execute %}{{ m }} {{ m.label }} {{ m.base_metric_dependency() }}
                {{- m.derived_metric_dependency_depth() }}{% endif %}
            """,
            "models/metrics.yml": """
                semantic_models:
                  - name: orders
                    model: ref('orders')
                    defaults: {agg_time_dimension: day}
                    entities: [{name: id, type: primary}]
                    dimensions: [{name: day, type: time, type_params: {time_granularity: day}}]
                    measures: [{name: n, agg: count, expr: id}]
                metrics:
                  - {name: once, label: Once, type: simple, type_params: {measure: n}}
                  - {name: twice, label: Twice, type: derived, type_params: {expr: once * 2, metrics: [once]}}
            """,
        }
    )
    assert "twice Twice ['once'][{'twice': 1}]" in project.run("compile", "-s", "m").out


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("adapter.add_query('select ?, ?', bindings=[1])", "1 binding for a statement with 2 placeholders"),
        ("config.require('absent')", "inline_query' does not define a required config parameter 'absent'."),
        ("adapter.get_catalog_integration('a')", "adapter.get_catalog_integration() is not supported"),
        ("exceptions.raise_contract_error([{'name': 'a', 'data_type': 'int'}], [])", "The contract says (a int)"),
    ],
)
def test_calls_that_are_refused(project, call, message):
    assert message in project.run("compile", "--inline", f"{{{{ {call} if execute }}}}", code=None).out


def test_the_options_of_a_duckdb_table(project):
    project.profile(capabilities={"native_partitioned_by": True})
    config = """{{ config(partitioned_by=['a', 'b'], sorted_by='a', table_properties='with (x = 1)') }}"""
    project.write({"models/m.sql": config + "{{ create_table_as(false, this, 'select 1') if execute }}"})

    def statement():
        out = project.run("compile").out
        return " ".join(project.read("target/compiled/shop/models/m.sql").split()), out

    name = '"dev"."main"."m"'
    sql, out = statement()
    assert sql == f"create table {name} partitioned by (a, b) with (x = 1) as ( select 1 );"
    assert "`sorted_by` of m has no effect" in out

    project.profile(is_ducklake=True)
    altered = f'alter table {name} set partitioned by (a, b); alter table {name} set sorted by ("a"); insert into'
    assert altered in statement()[0]

    project.write({"models/m.sql": "{{ config(materialized='table', sorted_by=['a', 1]) }} select 1 as a"})
    assert "sorted_by/sort_by list values must be non-empty strings" in project.run("run", code=1).out


def test_a_catalog_that_cannot_replace_a_table_safely_is_read_but_not_built_in(project):
    lacking = {"path": "other.duckdb", "capabilities": {"supports_transactions": False}}
    project.profile(attach=[lacking])
    project.write(
        {
            "models/here.sql": "{{ config(materialized='table') }} select id from other.main.raw",
            "models/there.sql": "{{ config(database='OTHER') }} select 1 as id",
        }
    )
    project.run("run-operation", "--sql", "create table other.main.raw as select 7 as id")
    out = project.run("run", code=1).out
    assert "`supports_transactions: false`" in out and "PASS=1 WARN=0 ERROR=1" in out
    assert project.query("select id from here") == [(7,)]

    project.profile(capabilities={"supports_rename": False})
    project.run("compile", "-s", "here")
    assert "`supports_rename: false`" in project.run("run", "-s", "here", code=1).out


def test_a_catalog_can_ask_for_batches_in_a_schema_of_its_own(project):
    project.profile(capabilities={"uses_remote_temp_schema": True}, disable_transactions=True)
    model = "{{ config(materialized='incremental') }} select {{ 2 if is_incremental() else 1 }} as id"
    project.write({"models/a.sql": model, "models/b.sql": model})
    project.run("run")
    assert "`disable_transactions` has no effect" in project.run("run").out
    assert 'create table "dev"."dbt_temp"."a__' in project.read("target/run/shop/models/a.sql")
    assert project.rows("a") == project.rows("b") == [(1,), (2,)]
    assert set(project.relations()) == {"a", "b"}


def test_the_python_that_writes_a_table_can_be_rendered(project):
    project.write({"models/m.sql": "{{ py_write_table(false, this, 'answer = 42') }}"})
    project.run("compile")
    names = {}
    exec(project.read("target/compiled/shop/models/m.sql"), names)
    with project.connect() as connection:
        names["materialize"](connection.sql(f"select {names['answer']} as n"), connection)
    assert project.rows("m") == [(42,)]


def test_each_entry_of_indexes_makes_one(project):
    index = "{'columns': ['a']}"
    project.write({"models/m.sql": f"{{{{ config(materialized='table', indexes=[{index}, {index}]) }}}} select 1 as a"})
    project.run("run")
    assert project.query("select count(*) from duckdb_indexes()") == [(2,)]


def test_a_wrong_delimiter_is_a_syntax_error(project):
    project.write({"dbt_project.yml": "name: shop\nprofile: shop\nseeds: {+delimiter: ;}", "seeds/s.csv": "a|b\n1|2\n"})
    assert "syntax error" in project.run("seed", code=1).out


def test_the_old_timestamp_macros_are_spelt_as_in_dbt(project):
    calls = "{{ current_timestamp_backcompat() }}, {{ current_timestamp_in_utc_backcompat() }}"
    out = project.run("compile", "--inline", calls).out
    assert "current_timestamp::timestamp, (now() at time zone 'utc')::timestamp" in out


def test_a_flag_makes_a_seeds_float_a_double(project):
    settings = "flags: {duckdb_float_as_double: true}\nseeds: {+column_types: {a: float, b: float4}}"
    project.write({"dbt_project.yml": "name: shop\nprofile: shop\n" + settings, "seeds/s.csv": "a,b\n0.1,0.5\n"})
    project.run("seed")
    assert project.columns("s") == {"a": "DOUBLE", "b": "FLOAT"}


BY_STRATEGY = """
    {% materialization stepped, default %}
      {% set old = load_cached_relation(this) %}
      {% set strategy = config.get('incremental_strategy') %}
      {% if not old %}
        {% do clickhouse__create_empty_table(false, this, sql, false) %}
        {% call statement('main') %}{{ clickhouse__insert_into(this, sql, false) }}{% endcall %}
      {% else %}
        {% set changes = adapter.check_incremental_schema_changes('append_new_columns', old, sql) %}
        {% do clickhouse__apply_column_changes(changes, old) if changes %}
        {% do say(strategy, old.mvs_pointing_to_it | map(attribute='name') | list) %}
        {% if strategy == 'legacy' %}
          {% set draft = make_intermediate_relation(old) %}
          {% do clickhouse__incremental_legacy(old, draft, changes, 'id') %}
          {% do adapter.rename_relation(draft, old) %}
        {% elif strategy == 'delete_insert' %}
          {% do clickhouse__incremental_delete_insert(old, 'id', []) %}
        {% else %}
          {% do clickhouse__incremental_insert_overwrite(old, 'id') %}
        {% endif %}
      {% endif %}
      {{ return({'relations': [this]}) }}
    {% endmaterialization %}
"""


def test_the_helpers_of_clickhouses_materializations(clickhouse_project):
    project = clickhouse_project
    strategies = ["legacy", "delete_insert", "insert_overwrite"]

    def run(query):
        config = "{{ config(materialized='stepped', incremental_strategy='%s', partition_by='id') }}"
        project.write({f"models/{name}_m.sql": config % name + query for name in strategies})
        return project.run("run")

    project.write({"macros/m.sql": SAY + BY_STRATEGY})
    run("select arrayJoin([1, 2]) as id, 'old' as a")
    project.query("create table feed (id UInt8) engine Null")
    project.query("create materialized view `my tap` to delete_insert_m as select id from feed")
    outcome = run("select arrayJoin([2, 3]) as id, 'new' as a, 'added' as b")
    assert said(outcome) == {"legacy": [], "delete_insert": ["my tap"], "insert_overwrite": []}
    for name in strategies:
        assert project.rows(f"{name}_m") == [(1, "old", None), (2, "new", "added"), (3, "new", "added")]
    assert set(project.relations()) == {"feed", "my tap"} | {f"{name}_m" for name in strategies}


def test_an_override_of_clickhouses_insert_finds_the_table(clickhouse_project):
    insert = """
        {% macro clickhouse__insert_into(relation, sql, has_contract) %}
          insert into {{ relation }}
          select {{ adapter.get_columns_in_relation(relation)[0].quoted }} + 1 from ({{ sql }})
        {% endmacro %}
    """
    clickhouse_project.write({"macros/m.sql": insert, "models/m.sql": "{{ config(materialized='table') }} select 1 id"})
    clickhouse_project.run("run")
    assert clickhouse_project.rows("m") == [(2,)]


def test_an_override_that_calls_the_built_in_loader_rounds_no_cell_of_a_seed(project):
    load = "{% macro load_csv_rows(model, table) %}{{ dbt.default__load_csv_rows(model, table) }}{% endmacro %}"
    settings = "name: shop\nprofile: shop\nseeds: {+column_types: {n: integer}}"
    project.write({"dbt_project.yml": settings, "macros/m.sql": load, "seeds/s.csv": "n\n2\n"})
    project.run("seed")
    project.write({"seeds/s.csv": "n\n2.6\n"})
    assert "'2.6' in column 'n' would become 3" in project.run("seed", code=1).out
    assert project.rows("s") == [(2,)]
