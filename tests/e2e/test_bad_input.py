"""Each mistake in a project is refused with its file, its line and its cause."""

import re

import pytest

HEAD = "name: shop\nprofile: shop\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))
SOURCE = "sources: [{name: app, tables: [{name: events}]}]"


def sql(text, **others):
    return {"models/m.sql": text, **{f"models/{name}.sql": code for name, code in others.items()}}


def properties(text):
    return {"models/s.yml": text}


def column(text):
    return properties("models:\n- name: orders\n  columns:\n  - name: id\n" + text)


CASES = {
    "jinja syntax": (sql("\n\nselect {{ 1 + }}"), "models/m.sql:3", "select {{ 1 + }}"),
    "root macro": ({"macros/m.sql": "{% macro a() %}\n{% if %}{% endmacro %}"}, "macros/m.sql:2", "macro a"),
    "open macro": ({"macros/m.sql": "\n{% macro a() %}"}, "macros/m.sql:2", "endmacro"),
    "recursion": (
        sql("{{ a() }}") | {"macros/m.sql": "{% macro a() %}{{ a() }}{% endmacro %}"},
        "macros/m.sql:1",
        "calls a",
    ),
    "misspelt ref": (sql("select 1\nfrom {{ ref('ordres') }}"), "models/m.sql:2", "Did you mean 'orders'?"),
    "ref in a hook": (sql("{{ config(pre_hook=\"{{ ref('ordres') }}\") }}"), "models/m.sql", "Did you mean 'orders'?"),
    "disabled ref": (sql("{{ ref('old') }}", old="{{ config(enabled=false) }}"), "models/m.sql:1", "which is disabled"),
    "no version": (sql("{{ ref('orders', v=2) }}"), "models/m.sql:1", "with version '2'"),
    "misspelt source": (sql("{{ source('app', 'event') }}") | properties(SOURCE), "models/m.sql:1", "'app.events'?"),
    "misspelt doc": (
        column("    description: \"{{ doc('abuot') }}\"") | {"models/d.md": "{% docs about %}{% enddocs %}"},
        "models/s.yml:5",
        "Did you mean 'about'?",
    ),
    "inline config": (sql("\n{{ config(enabled='no') }}"), "models/m.sql:2", "true or false"),
    "positional config": (sql("{{ config('table') }}"), "models/m.sql:1", "Invalid inline model config"),
    "project config": ({"dbt_project.yml": HEAD + "models:\n  shop:\n    +meta: 3"}, "dbt_project.yml:5", "a mapping"),
    "project key": ({"dbt_project.yml": HEAD + "model-path: [a]"}, "dbt_project.yml:3", "'model-paths'?"),
    "project var": ({"dbt_project.yml": HEAD + "models:\n  +tags: \"{{ var('x') }}\""}, "dbt_project.yml:4", "'x'"),
    "project name": ({"dbt_project.yml": "name: my-shop\nprofile: shop"}, "dbt_project.yml:1", "underscores"),
    "property config": (properties("models:\n- name: orders\n  config:\n    access: publik"), "s.yml:4", "'public'?"),
    "yaml syntax": (properties("models:\n- name: a\n  description: a: b"), "models/s.yml:3", "quote"),
    "yaml tab": (properties("models:\n\t- name: a"), "models/s.yml:2", "tabs"),
    "no-break space": (properties("models:\n- name: a\n  description:\u00a0b\n  meta: {}"), "s.yml:", "no-break space"),
    "markdown fence": (properties("```yaml\nmodels: []\n```"), "models/s.yml:1", "backticks"),
    "bare jinja": (properties("models:\n- name: {{ x }}"), "models/s.yml:2", "in quotes"),
    "alias bomb": (properties(BOMB), "models/s.yml:", "aliases expand"),
    "deep yaml": (properties("a: " + "[" * 100_000), "models/s.yml:1", "nested more than"),
    "not a list": (properties("models:\n  name: orders"), "models/s.yml:1", "must be a list"),
    "no name": (properties("models:\n- nmae: orders"), "models/s.yml:2", "Did you mean 'name'?"),
    "bare column": (properties("models:\n- name: orders\n  columns: [id]"), "models/s.yml:3", "must be a mapping"),
    "test indent": (
        column("    tests:\n    - accepted_values:\n      values: [1]"),
        "models/s.yml:6",
        "exactly one key",
    ),
    "severity": (column("    tests:\n    - unique: {config: {severity: fatal}}"), "models/s.yml:6", "warn, error"),
    "both spellings": (column("    tests: [unique]\n    data_tests: [not_null]"), "models/s.yml:5", "both"),
    "test twice": (column("    tests:\n    - unique\n    - unique"), "models/s.yml:7", "two tests"),
    "entry twice": (properties("models:\n- name: orders\n- name: orders"), "models/s.yml:3", "two schema.yml entries"),
    "source key": (properties("sources:\n- name: a\n  table: []"), "models/s.yml:3", "Did you mean 'tables'?"),
    "model twice": ({"models/a/orders.sql": "select 1"}, "models/a/orders.sql", "two models"),
    "alias twice": (sql("{{ config(alias='orders') }}"), "models/m.sql", '"dev.main.orders"'),
    "no group": (sql("{{ config(group='g') }}"), "models/m.sql", "Invalid group 'g'"),
    "private": (
        sql("{{ ref('orders') }}")
        | properties("groups: [{name: g, owner: {name: me}}]\nmodels: [{name: orders, access: private, group: g}]"),
        "models/m.sql:1",
        "private to the 'g' group",
    ),
    "snapshot": ({"snapshots/s.sql": "\n{% snapshot s %}select 1{% endsnapshot %}"}, "snapshots/s.sql:2", "'strategy'"),
    "microbatch": (
        sql("{{ config(materialized='incremental', incremental_strategy='microbatch') }}"),
        "m.sql",
        "event_time",
    ),
    "python": ({"models/p.py": "def model(dbt, s):\n    return dbt.ref(name)"}, "models/p.py:2", "literals"),
    "encoding": (sql(b"select 1\n-- caf\xe9"), "models/m.sql:2", "UTF-8"),
    "local package": ({"packages.yml": "packages:\n- local: nowhere"}, "packages.yml:2", "no dbt_project.yml"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_mistake_is_located(project, case):
    files, place, cause = CASES[case]
    project.write({"models/orders.sql": "select 1 as id", **files})
    out = project.run("parse", code=2).out
    assert place in out
    assert cause in out


def test_a_misspelt_test_warns_and_then_fails_when_it_runs(project):
    project.write({"models/orders.sql": "select 1 as id", **column("    tests: [not_nul]")})
    for out in project.run("parse").out, project.run("build", "--quiet", code=1).out:
        assert "Did you mean 'not_null'?" in out
        assert "models/s.yml:5" in out


def test_slips_that_dbt_accepts_are_warnings(project):
    text = "models:\n- name: ordres\n- name: orders\n  colums: []\n  description: a\n  description: b"
    project.write({"models/orders.sql": "{{ config(materialised='table') }} select 1", **properties(text)})
    out = project.run("parse").out
    for expected in (
        "Did you mean 'orders'?",
        "Did you mean 'columns'?",
        "Did you mean 'materialized'?",
        "Duplicate key",
    ):
        assert expected in out


def test_a_missing_ref_on_a_very_long_line_has_its_line_and_column(project):
    good = "select id from {{ ref('one') }} union all " * 3000
    project.write({"models/one.sql": "select 1 as id", "models/many.sql": f"\n{good}from {{{{ ref('none') }}}}"})
    out = project.run("parse", code=2).out
    assert "'none'" in out and re.search(rf"models/many.sql:2:{len(good) // 100}\d\d", out), out[:500]
