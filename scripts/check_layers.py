"""Fails if an #include points against the layers of docs/architecture.md."""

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
    "compile": {"context", "materialize"},
    "check": {"compile"},
    "compare": {"compile"},
    "materialize": {"compile", "check", "compare"},
    "testing": {"materialize"},
    "verify": {"materialize"},
    "run": {"project", "graph", "testing", "verify"},
    "report": {"manifest"},
    "cli": {"run", "deps", "report"},
}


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
    return used in reachable(layer)


def violations(source: Path) -> Iterator[str]:
    for path in sorted([*source.rglob("*.cc"), *source.rglob("*.h")]):
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            include = re.match(r'#include "(.+)"', line)
            if include and not is_allowed(path.relative_to(source).as_posix(), include[1]):
                yield f"{path}:{number}: may not include {include[1]}"


if __name__ == "__main__":
    found = list(violations(Path(sys.argv[1])))
    sys.exit("\n".join(found) if found else 0)
