"""Fails if an #include points against the layers of docs/architecture.md, shared code names an engine, or two types
share a name."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each folder may use directly. It may also use whatever those may.
USES: dict[str, set[str]] = {
    "base": set(),
    "jinja": {"base"},
    "yaml": {"jinja"},
    "manifest": {"jinja"},
    "sql": {"base"},
    "engine": {"manifest", "sql"},
    "context": {"engine", "yaml"},
    "project": {"context"},
    "deps": {"project"},
    "graph": {"manifest"},
    "compile": {"context"},
    "check": {"compile"},
    "compare": {"compile"},
    "maintain": {"context"},
    "materialize": {"compile", "check", "compare", "maintain"},
    "testing": {"materialize"},
    "verify": {"materialize"},
    "plan": {"materialize"},
    "lineage": {"materialize"},
    "run": {"project", "graph", "testing", "verify"},
    "report": {"manifest"},
    "cli": {"run", "plan", "lineage", "deps", "report"},
}

# Only the engines, materialize/ and the folders above it may write, so rendering and checking cannot.
WRITING_HEADERS = {"engine/writer.h", "engine/node_build.h"}
# These folders work the same way for every engine. What differs belongs behind Writer, Inspector, Comparer or Dialect.
ENGINE_NEUTRAL = {"materialize", "maintain", "compare", "verify", "testing", "plan", "lineage"}
ENGINE_NAME = re.compile(r"clickhouse|duckdb|chdb|mergetree|\bsystem\.\w|\.transactions\b", re.IGNORECASE)


def reachable(layer: str) -> set[str]:
    found, todo = {layer}, [layer]
    while todo:
        todo += (new := USES[todo.pop()] - found)
        found |= new
    return found


def is_allowed(file: str, header: str) -> bool:
    """Both are paths under src/. An engine's own folder is reached only through engine/engine.cc."""
    layer, used = file.split("/")[0], header.split("/")[0]
    if used == "engine" and header.count("/") > 1:
        return file == "engine/engine.cc" or file.split("/")[:2] == header.split("/")[:2]
    if header in WRITING_HEADERS:
        return layer == "engine" or "materialize" in reachable(layer)
    return used in reachable(layer)


def violations(source: Path) -> Iterator[str]:
    for path in sorted([*source.rglob("*.cc"), *source.rglob("*.h")]):
        file = path.relative_to(source).as_posix()
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            include = re.match(r'#include "(.+)"', line)
            if include and not is_allowed(file, include[1]):
                yield f"{path}:{number}: may not include {include[1]}"
            if file.split("/")[0] in ENGINE_NEUTRAL and (name := ENGINE_NAME.search(line)):
                yield f"{path}:{number}: `{name[0]}` belongs in an engine's folder"


def namesakes(source: Path) -> Iterator[str]:
    """No compiler reports two types of one name, and the linker may then give one the other's code."""
    defined: dict[str, Path] = {}
    for path in sorted([*source.rglob("*.cc"), *source.rglob("*.h")]):
        namespaces: list[str] = []
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if opened := re.fullmatch(r"namespace ([\w:]*) ?\{", line):
                namespaces.append(opened[1])
            elif line.startswith("}  // namespace"):
                namespaces = namespaces[:-1]
            elif (kind := re.match(r"(?:struct|class|enum class|enum) ([\w:]+)[^;]*\{", line)) and all(namespaces):
                name = "::".join([*namespaces, kind[1]])
                if defined.setdefault(name, path) != path:
                    yield f"{path}:{number}: {name} is also defined in {defined[name]}"


if __name__ == "__main__":
    found = [line for check in (violations, namesakes) for line in check(Path(sys.argv[1]))]
    sys.exit("\n".join(found) if found else 0)
