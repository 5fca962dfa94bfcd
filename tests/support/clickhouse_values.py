"""Python values to ClickHouse's literals, and its JSON replies back to Python values."""

import datetime
import json
import re
from decimal import Decimal

FORMAT = "JSONCompactEachRowWithNamesAndTypes"
FORMAT_SETTINGS = {
    "output_format_json_quote_denormals": 1,
    "output_format_json_quote_decimals": 1,
    "output_format_json_named_tuples_as_objects": 0,
}
PORTABLE_TYPES = {
    "int": "Int32",
    "integer": "Int32",
    "smallint": "Int16",
    "bigint": "Int64",
    "double": "Float64",
    "decimal": "Decimal",
    "text": "String",
    "varchar": "String",
    "date": "Date32",
    "timestamp": "DateTime64(6)",
    "boolean": "Bool",
}
TOKEN = re.compile(r"""--[^\n]*|/\*.*?\*/|(['"`])(?:\\.|(?!\1)[^\\])*\1|.""", re.DOTALL)


def literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, bool | int | float):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"tuple({', '.join(map(literal, value))})"
    return "'" + str(value).replace("\\", "\\\\").replace("'", "\\'") + "'"


def bind(sql, parameters):
    """Puts a literal in the place of each `?`."""
    values = iter(parameters)
    return TOKEN.sub(lambda token: literal(next(values)) if token[0] == "?" else token[0], sql)


def split(text, separator):
    """At the separators that stand outside quotes, comments and parentheses."""
    parts, depth = [""], 0
    for token in (match[0] for match in TOKEN.finditer(text)):
        depth += (token == "(") - (token == ")")
        if token == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts if part.strip()]


def column_definition(column):
    """A lower-case portable type becomes its Nullable equivalent. Any other is ClickHouse's own."""
    match = re.fullmatch(r"(.+?)\s+([a-z]+)(\([\d, ]+\))?", column, re.DOTALL)
    if not match or match[2] not in PORTABLE_TYPES:
        return column
    return f"{match[1]} Nullable({PORTABLE_TYPES[match[2]]}{match[3] or ''})"


def typed(cell, type_name):
    if cell is None:
        return None
    name, _, rest = type_name.partition("(")
    name, arguments = name.split()[-1], split(rest[:-1], ",")  # A tuple's member may have a name in front.
    if name in ("Nullable", "LowCardinality", "SimpleAggregateFunction"):
        return typed(cell, arguments[-1])
    if name == "Array":
        return [typed(item, arguments[0]) for item in cell]
    if name == "Tuple":
        return tuple(map(typed, cell, arguments))
    if name == "Map":
        return {typed(key, arguments[0]): typed(item, arguments[1]) for key, item in cell.items()}
    readers = {
        r"U?Int\d": int,
        "Float": float,
        "Decimal": Decimal,
        "DateTime": datetime.datetime.fromisoformat,
        "Date": datetime.date.fromisoformat,
    }
    return next((read(cell) for pattern, read in readers.items() if re.match(pattern, name)), cell)


def read_rows(reply):
    lines = [json.loads(line) for line in reply.split("\n") if line]
    return [tuple(map(typed, row, lines[1])) for row in lines[2:]]
