"""The profile's plugins, and the names that they import from dbt-duckdb."""

import dataclasses
import importlib
import json
import os
import sys
import types
from typing import Any

Json = dict[str, Any]


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Relation:
    def __init__(self, database: str, schema: str, identifier: str, text: str) -> None:
        self.database, self.schema, self.identifier, self.name, self._text = (
            database,
            schema,
            identifier,
            identifier,
            text,
        )

    def __repr__(self) -> str:
        return self._text

    def render(self) -> str:
        return self._text


class Credentials(types.SimpleNamespace):
    """The keys of the target. One that it lacks is None."""

    def __getattr__(self, name: str) -> None:
        return None


@dataclasses.dataclass
class SourceConfig:
    name: str
    identifier: str
    schema: str
    database: str
    meta: Json
    tags: list[str]
    columns: Json

    def __getitem__(self, key: str) -> Any:
        return self.meta[key]

    def __contains__(self, key: str) -> bool:
        return key in self.meta

    def get(self, key: str, default: Any = None) -> Any:
        return self.meta.get(key, default)

    def table_name(self) -> str:
        return f"{self.database}.{self.schema}.{self.identifier}"

    def as_dict(self) -> Json:
        return {key: value for key, value in vars(self).items() if key != "meta"} | self.meta


@dataclasses.dataclass
class TargetLocation:
    path: str
    format: str


@dataclasses.dataclass
class TargetConfig:
    relation: Relation
    column_list: list[Any]
    config: Json
    location: TargetLocation


class BasePlugin:
    """A plugin overrides the methods that it needs."""

    def __init__(self, name: str, plugin_config: Json, credentials: Any = None) -> None:
        self.name, self.creds = name, credentials
        self.initialize(plugin_config)

    def initialize(self, plugin_config: Json) -> None: ...

    def update_connection_config(self, creds: Any, config: Json) -> None: ...

    def configure_connection(self, conn: Any) -> None: ...

    def configure_cursor(self, cursor: Any) -> None: ...

    def load(self, source_config: SourceConfig) -> Any:
        raise NotImplementedError(f"The plugin '{self.name}' has no method `load`.")

    def store(self, target_config: TargetConfig) -> None:
        raise NotImplementedError(f"The plugin '{self.name}' has no method `store`.")


class Excel(BasePlugin):
    def load(self, source_config: SourceConfig) -> Any:
        import pandas

        place = source_config["external_location"].format_map(source_config.as_dict()).strip("'")
        return pandas.read_excel(place, sheet_name=source_config.get("sheet_name", 0))


class Recorder:
    """Stands for Flowstone's own connection, and notes what a plugin does to it."""

    def __init__(self, connection: Any, setup: Json, statements: list[str]) -> None:
        self._connection, self._setup, self._statements = connection, setup, statements

    def execute(self, query: str, parameters: Any = None) -> "Recorder":
        if parameters:
            self._setup["refused"].append("execute() with parameters")
        else:
            self._statements.append(query)
        return self

    sql = query = execute

    def install_extension(self, name: str) -> None:
        self.execute(f"install {name}")

    def load_extension(self, name: str) -> None:
        self.execute(f"load {name}")

    def create_function(self, name: str, *args: Any, **kwargs: Any) -> "Recorder":
        if name.lower() in FUNCTIONS:
            return self
        self._connection.create_function(name, *args, **kwargs)
        question = "select parameter_types, return_type from duckdb_functions() where lower(function_name) = lower(?)"
        [(parameters, returns), *_] = self._connection.execute(question, [name]).fetchall()
        FUNCTIONS[name.lower()] = ["VARCHAR" if kind == "ANY" else kind for kind in parameters]
        self._setup["functions"].append({"name": name, "parameters": FUNCTIONS[name.lower()], "returns": returns})
        return self

    def __getattr__(self, name: str) -> Any:
        self._setup["refused"].append(f"{name}()")
        return getattr(self._connection, name)


LOADED: dict[str, BasePlugin] = {}
FUNCTIONS: dict[str, list[str]] = {}  # The types of each one's parameters.
CONNECTIONS: list[Any] = []  # The one that has those functions.


def offer_names() -> None:
    """dbt need not be installed, and would take seconds to import."""
    names: dict[str, Json] = {
        "dbt": {},
        "dbt.adapters": {},
        "dbt.adapters.duckdb": {},
        "dbt.adapters.duckdb.plugins": {"BasePlugin": BasePlugin},
        "dbt.adapters.duckdb.credentials": {"DuckDBCredentials": Credentials},
        "dbt.adapters.duckdb.utils": {kind.__name__: kind for kind in [SourceConfig, TargetConfig, TargetLocation]},
    }
    for name, members in names.items():
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(members, __path__=[])


def plugins(request: Json) -> None:
    sys.path += [os.path.abspath(path) for path in request["module_paths"]]
    if request["plugins"]:
        offer_names()
    for entry in request["plugins"]:
        kind = Excel if entry["module"] == "excel" else importlib.import_module(entry["module"]).Plugin
        credentials = Credentials(**request["credentials"])
        LOADED[entry["name"]] = kind(name=entry["name"], plugin_config=entry["config"], credentials=credentials)


def options() -> Json:
    config: Json = {}
    for plugin in LOADED.values():
        plugin.update_connection_config(plugin.creds, config)
    return config


def configure(connection: Any) -> None:
    for plugin in LOADED.values():
        plugin.configure_connection(connection)
        plugin.configure_cursor(connection)


def setup(request: Json) -> Json:
    import duckdb

    CONNECTIONS.append(duckdb.connect())
    answer: Json = {"options": options(), "functions": [], "database": [], "connection": [], "refused": []}
    for plugin in LOADED.values():
        plugin.configure_connection(Recorder(CONNECTIONS[0], answer, answer["database"]))
        plugin.configure_cursor(Recorder(CONNECTIONS[0], answer, answer["connection"]))
        if hasattr(plugin, "modify_cursor"):
            raise NotImplementedError(f"The plugin '{plugin.name}' has `modify_cursor`, which is not supported.")
    return answer


def call(request: Json) -> Json:
    """DuckDB casts the texts, and so gives the function what it would have given in its own process."""
    kinds = FUNCTIONS[request["name"].lower()]
    arguments = ", ".join(f"cast(cells ->> {index} as {kind})" for index, kind in enumerate(kinds))
    name = quote(request["name"])
    question = f"select cast({name}({arguments}) as varchar) from (select unnest(cast(? as json[])) as cells)"
    rows = CONNECTIONS[0].execute(question, ["[" + ",".join(request["rows"]) + "]"]).fetchall()
    return {"values": [json.dumps(value) for (value,) in rows]}


def write_result(connection: Any, rows: Any, database: str) -> None:
    import duckdb

    try:
        connection.register("_flowstone_rows", rows)
    except duckdb.Error as error:
        kinds = "a DuckDB relation, a data frame of pandas or Polars, or an Arrow table"
        raise TypeError(
            f"It must return {kinds}, and not {type(rows).__name__}. {str(error).splitlines()[0]}"
        ) from None
    # The file is read once, and then deleted.
    connection.execute("set force_compression = 'uncompressed'")
    connection.execute(f"create table {database}.main.result as select * from _flowstone_rows")
    connection.execute(f"checkpoint {database}")


def load(request: Json) -> Json:
    import duckdb

    rows = LOADED[request["plugin"]].load(SourceConfig(**request["source"]))
    name = f"_flowstone_{os.urandom(8).hex()}"
    path = os.path.join(os.path.dirname(__file__), name + ".duckdb")
    with duckdb.connect(path) as connection:
        # A relation belongs to the connection that made it.
        write_result(connection, rows.to_arrow_table() if isinstance(rows, duckdb.DuckDBPyRelation) else rows, name)
    return {"result": path}


def store(request: Json) -> None:
    target = request["target"]
    columns = [types.SimpleNamespace(**column, name=column["column"]) for column in target["columns"]]
    place = TargetLocation(target["path"], target["format"])
    LOADED[request["plugin"]].store(TargetConfig(Relation(**target["relation"]), columns, target["config"], place))
