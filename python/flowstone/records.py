"""Artifacts and events, with their keys as attributes."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from typing import Any


class Word(str):
    """A status or a type. In dbt it is a member of an enum, and so has a `value`."""

    @property
    def value(self) -> str:
        return str(self)


class Record(dict[str, Any]):
    """A JSON object whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return Word(self[name]) if name in ("status", "resource_type") and isinstance(self[name], str) else self[name]

    def to_dict(self, **options: Any) -> dict[str, Any]:
        return copy.deepcopy(dict(self))


class Results:
    """What a command did to each node. Each result has its `node`, as the manifest has it."""

    def __init__(self, artifact: Record, manifest: Record) -> None:
        nodes = {key: node for kind in NODE_KINDS for key, node in manifest.get(kind, {}).items()}
        self.results: list[Record] = artifact["results"]
        self.elapsed_time: float = artifact["elapsed_time"]
        self.generated_at: str = artifact["metadata"]["generated_at"]
        self.args: Record = artifact.get("args", Record())
        for result in self.results:
            name = result["unique_id"].rpartition(".")[2]
            result["node"] = nodes.get(result["unique_id"], Record(unique_id=result["unique_id"], name=name))

    def __iter__(self) -> Iterator[Record]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> Record:
        return self.results[index]


NODE_KINDS = ["nodes", "sources", "unit_tests", "exposures", "saved_queries", "functions"]
