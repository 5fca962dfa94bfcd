"""Sends SQL through the binary as a macro would, with no materialization in between."""

import json
import re

MACROS = """
{% macro send(statements) %}
  {% for sql in statements %}
    {% call statement('sent', fetch_result=true) %}{{ sql }}{% endcall %}
    {% set sent = load_result('sent') %}
    {{ print('SENT ' ~ tojson({
      'rows': sent.data | map('list') | list | string,
      'names': sent.table.column_names | list,
      'rows_affected': sent.response.rows_affected,
    })) }}
  {% endfor %}
{% endmacro %}
"""


def operation(project, *statements):
    """The arguments of a command that runs each text in turn, on one connection."""
    project.write({"macros/send.sql": MACROS})
    return "run-operation", "send", "--args", json.dumps({"statements": statements})


def send(project, *statements, **options):
    return project.run(*operation(project, *statements), **options)


def results(outcome):
    return [json.loads(line) for line in re.findall(r"^SENT (.*)", outcome.out, re.MULTILINE)]


def fetch(project, *statements):
    """For each text, Python's repr() of its rows as a list of lists."""
    return [result["rows"] for result in results(send(project, *statements))]
