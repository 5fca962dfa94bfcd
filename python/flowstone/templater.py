"""The SQLFluff templater `flowstone`."""

from __future__ import annotations

import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlfluff.core import FluffConfig
from sqlfluff.core.errors import SQLFluffSkipFile, SQLTemplaterError
from sqlfluff.core.plugin import hookimpl
from sqlfluff.core.templaters import JinjaTemplater, TemplatedFile

from flowstone.executable import find_executable

SNAPSHOT_TAG = re.compile(r"(\{%-?\s*)(end)?snapshot\b[^%]*?(-?%\})")


def project_of(file: Path) -> Path:
    return next((folder for folder in file.parents if (folder / "dbt_project.yml").is_file()), Path.cwd())


class FlowstoneTemplater(JinjaTemplater):
    """SQLFluff finds the positions by having a marked copy of the file rendered too."""

    name = "flowstone"

    def process(
        self, *, in_str: str, fname: str, config: FluffConfig | None = None, formatter: Any = None
    ) -> tuple[TemplatedFile, list[SQLTemplaterError]]:
        if not re.search(r"\{[{%#]", in_str):
            return TemplatedFile(in_str, fname=fname), []
        command = self._command(Path(fname).absolute(), config)

        def render(template: str) -> str:
            # Only what a snapshot's block holds is its code. And Jinja drops one final line break.
            template = SNAPSHOT_TAG.sub(lambda tag: tag[1] + ("endif " if tag[2] else "if true ") + tag[3], template)
            done = subprocess.run(command, input=template + "\n", capture_output=True, encoding="utf-8", check=False)
            if done.returncode != 0:
                line = re.search(rf"--> .*{re.escape(os.path.basename(fname))}:(\d+)", done.stdout)
                message = (done.stdout.partition("Encountered an error:")[2] or done.stdout + done.stderr).strip()
                raise SQLTemplaterError(message, line_no=int(line[1]) if line else 1, line_pos=1)
            text: str | None = json.loads(done.stdout.splitlines()[-1])
            if text is None:
                raise SQLFluffSkipFile(f"Skipped {fname}, which is no enabled model, test, snapshot or analysis.")
            return text

        try:
            raw, sliced, text = self.slice_file(in_str, render_func=render, config=config)
        except SQLTemplaterError:
            render(in_str)  # The marked copy has other lines.
            raise
        return TemplatedFile(source_str=in_str, templated_str=text, fname=fname, sliced_file=sliced, raw_sliced=raw), []

    def process_with_variants(
        self, *, in_str: str, fname: str, config: FluffConfig | None = None, formatter: Any = None
    ) -> Iterator[tuple[TemplatedFile, list[SQLTemplaterError]]]:
        """The other branches of a template are not rendered, since they may send statements."""
        yield self.process(in_str=in_str, fname=fname, config=config, formatter=formatter)

    def _command(self, file: Path, config: FluffConfig | None) -> list[str]:
        """It reads the section of dbt's templater too, so that a project changes one word."""
        settings: dict[str, Any] = {}
        for name in ("dbt", self.name):
            settings |= (config.get_section(("templater", name)) if config else None) or {}
        project = Path(settings.get("project_dir") or project_of(file)).expanduser().absolute()
        # In a selection, a question mark matches the characters that have a meaning there.
        path = re.sub(r"[\s,+*@\[\]]", "?", os.path.relpath(file, project))
        words = ["compile", "--from-stdin", "--select", f"path:{path}", "--indirect-selection", "empty"]
        words += ["--project-dir", str(project), "--quiet", "--no-write-json", "--no-use-colors"]
        words += ["--log-format", "text", "--log-level-file", "none"]
        for key in ("profiles_dir", "profile", "target", "target_path"):
            if settings.get(key):
                words += ["--" + key.replace("_", "-"), os.path.expanduser(str(settings[key]))]
        if settings.get("context"):
            words += ["--vars", json.dumps(settings["context"])]
        return [find_executable(), *words]


@hookimpl
def get_templaters() -> list[type[FlowstoneTemplater]]:
    return [FlowstoneTemplater]
