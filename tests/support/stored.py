"""Reads, writes and restores the fixtures in tests/e2e/formats. docs/stored-formats.md describes them.

A state is a dict from a heading, such as `table t`, `rows t` or `file models/t.sql`, to its lines. On a cluster the
heading of a table ends with the index of its shard.
"""

import os
import re
import uuid
from dataclasses import dataclass

import pytest
from support.project import ROOT

FOLDER = ROOT / "tests/e2e/formats"
DATABASE = "shop"
UUID_PREFIX = "00000000-0000-4000-8000-"
TOKEN_PREFIX = UUID_PREFIX.replace("-", "")
NEXT_INSERT = "-- next insert"
WHOLE_MATRIX = int(os.environ.get("FLOWSTONE_SEEDS", "1")) > 1


@dataclass
class Moment:
    """What was stored right after one write."""

    release: str
    recording: str
    titles: list  # Of each moment of the recording, up to this one.
    state: dict

    def follows(self, pattern):
        """Whether a write that matches had been done by then."""
        return any(re.search(pattern, title) for title in self.titles)

    def __str__(self):
        return f"{self.release}-{self.recording}-{len(self.titles) - 1}"


def encode(states):
    """Each of the (title, state) pairs is written as its difference from the one before."""
    lines, before = [], {}
    for number, (title, state) in enumerate(states):
        lines.append(f"=== {number} {title}")
        lines += [f"--- no {heading}" for heading in before if heading not in state]
        for heading, body in state.items():
            old = before.get(heading, [])
            if body != old and old and body[: len(old)] == old:
                lines += [f"--- more {heading}", *body[len(old) :]]
            elif body != old:
                lines += [f"--- {heading}", *body]
        lines.append("")
        before = state
    return "\n".join(lines[:-1]) + "\n"


def decode(path):
    titles, state = [], {}
    for section in re.split(r"^=== \d+ ", path.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]:
        title, *blocks = section.rstrip("\n").split("\n--- ")
        titles, state = [*titles, title], dict(state)
        for heading, *body in (block.split("\n") for block in blocks):
            verb, _, rest = heading.partition(" ")
            if verb == "no":
                del state[rest]
            elif verb == "more":
                state[rest] = state[rest] + body
            else:
                state[heading] = body
        yield Moment(path.parent.name, path.stem, titles, state)


def at_moments(**recordings):
    """Runs a test with `moment` set to the moments of these recordings, in each release that has them.

    Each keyword gives a pattern for the titles of the moments to try. If FLOWSTONE_SEEDS is above 1, all are tried.
    """
    chosen = []
    for name, pattern in recordings.items():
        moments = [moment for path in sorted(FOLDER.glob(f"*/{name}.txt")) for moment in decode(path)]
        wanted = [moment for moment in moments if WHOLE_MATRIX or re.search(pattern, moment.titles[-1])]
        assert wanted, f"no moment of {name} matches {pattern}"
        chosen += wanted
    return pytest.mark.parametrize("moment", chosen, ids=str)


def servers(project):
    return project.shards.servers if hasattr(project, "shards") else [project.server]


def use_recorded_database(project):
    """Stored hashes cover the database's name, so it is always the same. The servers must be this process's own."""
    for server in servers(project):
        server.send(f"rename database {project.schema} to {DATABASE}")
    project.schema = DATABASE
    project.profile()
    return project


def restore(project, moment):
    """Writes the files, and makes the tables in the project's empty database."""
    # A server keeps a dropped table's UUID for minutes, and an insert's token in its log, so each restore has its own.
    prefix = str(uuid.uuid4())[: len(UUID_PREFIX)]
    statements = []
    for heading, body in moment.state.items():
        kind, name, *shard = heading.split(" ")
        text = "\n".join(body).replace(UUID_PREFIX, prefix).replace(TOKEN_PREFIX, prefix.replace("-", ""))
        if kind == "file":
            project.write({name: f"{text}\n".encode()})
            continue
        pieces = [text]
        if kind == "rows":
            inserts = text.split(f"\n{NEXT_INSERT}\n")
            pieces = [f"insert into {name} values " + rows.replace("\n", ", ") for rows in inserts]
        # Views come last, or the rows of their sources would go through them again.
        statements += [(["schema", "table", "rows", "view"].index(kind), sql, shard) for sql in pieces]
    for _, sql, shard in sorted(statements, key=lambda statement: statement[0]):
        if shard:
            servers(project)[int(shard[0])].send(sql, database=DATABASE, async_insert=0)
        else:
            project.query(sql)


def on_each_host(project, ask):
    return project.on_each(ask) if hasattr(project, "shards") else [ask()]


def everywhere(project, sql):
    return on_each_host(project, lambda: project.query(sql))


def leftovers(project, moment):
    """The work tables on any host, and the work folders of external models.

    A draft that has one of dbt's names may be another program's, so it stays unless a swap's journal names it.
    """
    names = {heading.split(" ")[1] for heading in moment.state}
    is_swapping = any(name.startswith("_flowstone_swap_") for name in names)
    spared = [name for name in names if "__dbt" in name and "_flowstone" not in name and not is_swapping]
    tables = [name for found in on_each_host(project, project.relations) for name in found if name not in spared]
    folders = [path.name for path in project.root.rglob("*.flowstone_tmp")]
    return [name for name in tables if "_flowstone" in name or "__dbt" in name] + folders
