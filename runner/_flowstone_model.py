"""Runs one Python model, and writes what it returns into a database of its own.

The request has the model's `name`, `code`, `first_line`, `path`, `file` and `config`; `this` and `is_incremental`; and
`inputs`, each with the `function`, `names`, `version` and `query` of one call of `ref` or `source`.
"""

import asyncio
import gc
import os
import sys
import types
from typing import Any

import _flowstone_plugins as plugins
import duckdb


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


class Config:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        """The arguments were read when the project was parsed."""

    def get(self, key: str, default: Any = None) -> Any:
        return self._values.get(key, default)

    def meta_get(self, key: str, default: Any = None) -> Any:
        return (self._values.get("meta") or {}).get(key, default)


class Dbt:
    """The first argument of `model`."""

    def __init__(self, request: dict[str, Any], session: Any) -> None:
        self.config = Config(request["config"])
        self.this = plugins.Relation(**request["this"])
        self.is_incremental = request["is_incremental"]
        self._inputs = request["inputs"]
        self._session = session

    def ref(self, *names: str, v: Any = None, version: Any = None) -> Any:
        return self._read("ref", names, version if v is None else v)

    def source(self, *names: str) -> Any:
        return self._read("source", names, None)

    def _read(self, function: str, names: tuple[str, ...], version: Any) -> Any:
        for known in self._inputs:
            if (known["function"], tuple(known["names"]), str(known["version"])) == (function, names, str(version)):
                return self._session.sql(known["query"])
        raise LookupError(f"The model's file has no call dbt.{function}() with the literal arguments {names}.")


def apply(session: Any, steps: list[dict[str, str]]) -> None:
    for step in steps:
        try:
            if not step["unless"] or not session.execute(step["unless"]).fetchall():
                session.execute(step["sql"])
        except duckdb.Error as error:
            # Its message may quote the statement, and that a secret.
            raise RuntimeError(
                f"Python's DuckDB {duckdb.__version__} cannot apply {step['origin']}: {str(error).splitlines()[0]}"
            ) from None


def attach(session: Any, paths: dict[str, str]) -> None:
    for name, path in paths.items():
        if not name.startswith("__"):  # Such a database belongs to another, as a DuckLake's metadata does.
            session.execute(f"attach if not exists {literal(path)} as {plugins.quote(name)} (read_only)")


def connect(request: dict[str, Any]) -> Any:
    session = duckdb.connect(request["result"], config={**plugins.options(), **request["options"]})
    if int(duckdb.__version__.split(".")[0]) >= 2:
        session.execute("set lambda_syntax = 'ENABLE_SINGLE_ARROW'")
    attach(session, request["copies"])
    apply(session, request["database_setup"])
    plugins.configure(session)
    attach(session, request["files"])
    session.execute(f"use {plugins.quote(request['database'])}")
    apply(session, request["connection_setup"])
    if "own_rows" in request:
        session.execute(f"create temporary view _flowstone_this as from read_parquet({literal(request['own_rows'])})")
        request["this"]["text"] = "_flowstone_this"
    return session


def run(request: dict[str, Any]) -> None:
    code = compile("\n" * (request["first_line"] - 1) + request["code"], request["file"], "exec", dont_inherit=True)
    session = connect(request)
    module = sys.modules["_flowstone_user_model"] = types.ModuleType("_flowstone_user_model")
    module.__file__ = request["file"]
    asyncio.set_event_loop(asyncio.new_event_loop())
    exec(code, module.__dict__)
    if not callable(getattr(module, "model", None)):
        raise TypeError("The file must define a function `model(dbt, session)`.")
    rows = module.model(Dbt(request, session), session)
    # A relation may read its connection's temporary tables. Batches that are still being read need that connection.
    writer = session if isinstance(rows, duckdb.DuckDBPyRelation) else session.cursor()
    plugins.write_result(writer, rows, "_flowstone_result")
    writer.close()
    session.close()
    del sys.modules["_flowstone_user_model"]


def open_files() -> set[str]:
    return {os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd")}


def model(request: dict[str, Any]) -> dict[str, bool]:
    """The process may run another model only if it holds no database. A module may have kept a connection."""
    folder = os.getcwd()
    databases = {os.path.realpath(path) for path in [request["result"], *request["files"].values()]}
    run(request)
    os.chdir(folder)
    gc.collect()
    return {"has_let_go": not databases & open_files()}
