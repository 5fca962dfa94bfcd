"""Runs one command in a child process, and reads its events and artifacts."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import signal
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from flowstone.executable import find_executable
from flowstone.records import Record, Results

LEVELS = ["debug", "info", "warn", "error", "none"]
# The events that are a command's result, which --quiet lets through.
ANSWERS = {"PrintEvent", "ShowNode", "CompiledNode", "PlanResult"}
KEPT_EVENTS = {"ArtifactWritten", "CatalogWritten", "PrintEvent", "MainEncounteredError"}
COMMANDS = """build check clean clone compile debug deps docs init lineage list ls parse plan retry run run-operation
seed show snapshot source test verify"""


class FlowstoneError(Exception):
    """The command could not finish."""


@dataclasses.dataclass
class dbtRunnerResult:
    """`success` is False if a node failed. `exception` is set if the command itself could not finish."""

    success: bool
    exception: BaseException | None = None
    result: Results | Record | list[str] | bool | None = None


def words_of(options: dict[str, Any]) -> list[str]:
    """Keyword arguments, as flags."""
    words = []
    for key, value in options.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif isinstance(value, (list, tuple)):
            words += [word for item in value for word in (f"--{flag}", str(item))]
        elif value is not None:
            words += [f"--{flag}", json.dumps(value, default=str) if isinstance(value, dict) else str(value)]
    return words


def split_logging(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """The child always sends every event as JSON, so the flags for the terminal are carried out here."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name in ["log-level", "log-format", "log-level-file", "log-format-file"]:
        parser.add_argument(
            f"--{name}", type=str.lower, default=os.environ.get("DBT_" + name.upper().replace("-", "_"))
        )
    for name in ["quiet", "debug"]:
        is_set = os.environ.get(f"DBT_{name.upper()}", "").lower() in ("1", "true")
        parser.add_argument(f"--{name}", f"-{name[0]}", action=argparse.BooleanOptionalAction, default=is_set)
    own, rest = parser.parse_known_args(words)
    rest += ["--log-format", "json", "--log-level", "debug", "--no-quiet"]
    rest += ["--log-format-file", own.log_format_file or own.log_format or "debug"]
    return own, [*rest, "--log-level-file", own.log_level_file or own.log_level or "debug"]


def show(event: Record, line: str, logging: argparse.Namespace) -> None:
    info = event.info
    lowest = "error" if logging.quiet else "debug" if logging.debug else logging.log_level or "info"
    if LEVELS.index(info.level) < LEVELS.index(lowest) and not (logging.quiet and info.name in ANSWERS):
        return
    if logging.log_format == "json":
        print(line, end="")
    else:
        print(info.msg if info.name == "PrintEvent" else f"{info.ts[11:19]}  {info.msg}")


def read_json(path: str) -> Record:
    record: Record = json.loads(Path(path).read_bytes(), object_hook=Record)
    return record


def result_of(command: str, events: list[Record], code: int) -> Results | Record | list[str] | bool | None:
    artifacts = {
        event.data.artifact_type: event.data.artifact_path for event in events if event.info.name == "ArtifactWritten"
    }
    catalogs = [event.data.path for event in events if event.info.name == "CatalogWritten"]
    if command in ("ls", "list"):
        return [event.info.msg for event in events if event.info.name == "PrintEvent"]
    if command == "debug":
        return code == 0
    if catalogs:
        return read_json(catalogs[0])
    if "WritableManifest" not in artifacts:
        return None
    manifest = artifacts["WritableManifest"]
    if command in ("plan", "verify"):
        return read_json(os.path.join(os.path.dirname(manifest), f"{command}.json"))
    outcome = artifacts.get("FreshnessResult") or artifacts.get("RunExecutionResult")
    if outcome:
        return Results(read_json(outcome), read_json(manifest))
    return read_json(manifest) if command == "parse" else None


class dbtRunner:
    """`manifest` is not used, since parsing takes less time than passing one would. Each callback gets each event."""

    def __init__(self, manifest: object = None, callbacks: Iterable[Callable[[Record], object]] | None = None) -> None:
        self.manifest = manifest
        self.callbacks = list(callbacks or [])

    def invoke(self, args: Sequence[str], **kwargs: Any) -> dbtRunnerResult:
        """`args` are the words of a command line. A keyword argument stands for the flag of its name."""
        try:
            return self._run([*map(str, args), *words_of(kwargs)])
        except Exception as error:
            return dbtRunnerResult(False, error)

    def _run(self, words: list[str]) -> dbtRunnerResult:
        logging, words = split_logging(words)
        kept: list[Record] = []
        others: list[str] = []
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([find_executable(), *words], encoding="utf-8", errors="replace", **pipes) as child:
            try:
                for line in child.stdout or []:
                    if not line.startswith('{"data":') and not line.startswith('{"info":'):
                        others.append(line)
                        print(line, end="")
                        continue
                    event = json.loads(line, object_hook=Record)
                    if event.info.name in KEPT_EVENTS:
                        kept.append(event)
                    show(event, line, logging)
                    for callback in self.callbacks:
                        callback(event)
            except BaseException:
                # It rolls back what is under way. A second SIGINT, after the terminal's own, would end it at once.
                child.send_signal(signal.SIGTERM)
                child.communicate()
                raise
        if child.returncode not in (0, 1):
            causes = [event.data.exc for event in kept if event.info.name == "MainEncounteredError"]
            raise FlowstoneError("".join(causes or others).strip() or f"Flowstone ended with {child.returncode}.")
        command = next((word for word in words if word in COMMANDS.split()), "")
        return dbtRunnerResult(child.returncode == 0, None, result_of(command, kept, child.returncode))
