"""Seeded projects to time. Each comes with the SQL that it amounts to, and with what arithmetic says it must give."""

import json
import random
from dataclasses import dataclass

ROWS = 200
MODELS_PER_YAML = 50
KINDS = ["table", "view", "table", "incremental"]

MACROS = """
{% macro cents(column) %}({{ column }} * 100){% endmacro %}
{% macro clamp(column, most=999) %}least({{ column }}, {{ most }}){% endmacro %}
{% macro label(column) %}{{ return(adapter.dispatch('label')(column)) }}{% endmacro %}
{% macro default__label(column) %}cast({{ column }} as varchar){% endmacro %}

{% macro literal(value) %}{{ return(adapter.dispatch('literal')(value)) }}{% endmacro %}
{% macro default__literal(value) -%}
  {%- if value is none -%}null{%- else -%}'{{ value | string | replace("'", "''") }}'{%- endif -%}
{%- endmacro %}
{% macro row_of(values) -%}
  ({% for value in values %}{{ literal(value) }}{{ ', ' if not loop.last }}{% endfor %})
{%- endmacro %}
{% macro describe(node, column) -%}
  {{ row_of([node.unique_id, node.config.materialized, node.tags | join(','), column]) }}
{%- endmacro %}
{% macro record_graph() %}
  {% set rows = [] %}
  {% for node in graph.nodes.values() %}
    {% for column in node.get('columns') or [none] %}{% do rows.append(describe(node, column)) %}{% endfor %}
  {% endfor %}
  {% do run_query('create or replace table nodes (id text, kind text, tags text, name text); '
                  ~ 'insert into nodes values ' ~ rows | join(',\\n')) %}
{% endmacro %}
"""

MODEL = """{{{{ config(materialized='{kind}', tags=['g{group}']) }}}}
select a.id,
{{% for name in ['x', 'y'] %}}  (a.{{{{ name }}}} + b.{{{{ name }}}}) % {{{{ var('modulus') }}}} as {{{{ name }}}},
{{% endfor %}}  {{{{ cents('a.x') }}}} as price, {{{{ clamp('b.y') }}}} as score, {{{{ label('a.id') }}}} as name
from {{{{ ref('{a}') }}}} as a join {{{{ ref('{b}') }}}} as b on a.id = b.id
{{% if is_incremental() %}}where a.id > (select max(id) from {{{{ this }}}}){{% endif %}}
"""
MODEL_SQL = """select a.id, (a.x + b.x) % 1000 as x, (a.y + b.y) % 1000 as y, (a.x * 100) as price,
least(b.y, 999) as score, cast(a.id as varchar) as name from {a} as a join {b} as b on a.id = b.id"""
ROOT_SQL = f"select range as id, range % 7 as x, range % 11 as y from range({ROWS})"


def write(folder, files, output, settings=""):
    """`output` is the profile's."""
    profile = {"bench": {"target": "dev", "outputs": {"dev": {**output, "threads": 2}}}}
    files = {
        "dbt_project.yml": "name: bench\nprofile: bench\nvars: {modulus: 1000}\n" + settings,
        "profiles.yml": json.dumps(profile),
        **files,
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@dataclass
class Dag:
    """Models that each join two earlier ones, with two tests on each."""

    parents: list  # For each model, two indexes. The first model has none.

    @classmethod
    def random(cls, size, seed=1):
        """Only tables are parents, as a view over views would double the work at each level."""
        choose = random.Random(seed)
        return cls([None] + [[choose.randrange(0, i, 2) for _ in "ab"] for i in range(1, size)])

    @classmethod
    def chain(cls, size):
        return cls([None] + [[i - 2 + i % 2] * 2 for i in range(1, size)])

    @staticmethod
    def name(index):
        return f"m{index:05}"

    def path(self, index):
        return f"models/g{index // MODELS_PER_YAML}/{self.name(index)}.sql"

    def files(self):
        files = {"macros/all.sql": MACROS, self.path(0): "{{ config(materialized='table') }}\n" + ROOT_SQL}
        for i, (a, b) in enumerate(self.parents[1:], start=1):
            files[self.path(i)] = MODEL.format(
                kind=KINDS[i % 4], group=i // MODELS_PER_YAML, a=self.name(a), b=self.name(b)
            )
        for first in range(0, len(self.parents), MODELS_PER_YAML):
            files[f"models/g{first // MODELS_PER_YAML}/schema.yml"] = "version: 2\nmodels:\n" + "".join(
                f"  - name: {self.name(i)}\n    description: Model {i}.\n    columns:\n"
                "      - name: id\n        description: The key.\n        data_tests: [unique, not_null]\n"
                "      - name: x\n      - name: y\n"
                for i in range(first, min(first + MODELS_PER_YAML, len(self.parents)))
            )
        return files

    def create(self, index):
        if index == 0:
            return f"create or replace table {self.name(0)} as {ROOT_SQL}"
        a, b = map(self.name, self.parents[index])
        kind = "view" if KINDS[index % 4] == "view" else "table"
        return f"create or replace {kind} {self.name(index)} as {MODEL_SQL.format(a=a, b=b)}"

    def tests(self, index):
        name = self.name(index)
        return [
            f"select count(*) from (select id from {name} where id is not null group by id having count(*) > 1)",
            f"select count(*) from {name} where id is null",
        ]

    def sum_of_x(self, index):
        factors = [1]
        for a, b in self.parents[1 : index + 1]:
            factors.append((factors[a] + factors[b]) % 1000)
        return sum(factors[index] * (i % 7) % 1000 for i in range(ROWS))


def seed_file(rows, seed=1):
    """The text, and the sum of its column `amount`."""
    choose = random.Random(seed)
    amounts = [choose.randrange(10_000) for _ in range(rows)]
    lines = (
        f"{i + 1},customer {choose.randrange(10**6)},{amount},2024-{i % 12 + 1:02}-{i % 28 + 1:02}\n"
        for i, amount in enumerate(amounts)
    )
    return "id,name,amount,day\n" + "".join(lines), sum(amounts)


EVENTS = """{{ config(materialized='incremental', unique_key='id') }}
select id, amount, updated_at from raw_events
{% if is_incremental() %}where updated_at > (select max(updated_at) from {{ this }}){% endif %}
"""


def events(first, last, amount, day):
    return (
        f"select range as id, {amount}::bigint as amount, timestamp '2024-01-{day:02}' + to_microseconds(range) "
        f"as updated_at from range({first}, {last})"
    )


def view_files(count):
    return {
        f"models/v{i:03}.sql": "{{ config(materialized='materialized_view', engine='MergeTree', order_by='id') }}\n"
        f"select id, v + {i} as v from {{{{ target.schema }}}}.src"
        for i in range(count)
    }
