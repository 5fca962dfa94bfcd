"""The check that `make lint` runs on the layout of src/."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "check_layers.py"


def check(folder, file, line):
    (folder / file).parent.mkdir(parents=True)
    (folder / file).write_text(f"\n{line}\n")
    return subprocess.run([sys.executable, SCRIPT, folder], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("compile/a.cc", '#include "materialize/build.h"'),
        ("context/a.cc", '#include "engine/writer.h"'),
        ("run/a.cc", '#include "engine/clickhouse/views/server.h"'),
        ("materialize/a.cc", "if (dialect.traits().transactions) return;"),
        ("verify/a.cc", 'db.lookup("select 1 from system.parts");'),
        ("testing/a.h", "// As on DuckDB."),
    ],
)
def test_a_line_against_the_layout_fails_the_check_with_its_place(tmp_path, file, line):
    result = check(tmp_path, file, line)
    assert result.returncode == 1
    assert f"{file}:2:" in result.stderr


@pytest.mark.parametrize(
    ("file", "line"),
    [
        ("verify/a.cc", '#include "engine/writer.h"'),
        ("engine/clickhouse/views/a.cc", '#include "engine/clickhouse/tables.h"  // system.tables'),
    ],
)
def test_a_line_within_the_layout_passes_the_check(tmp_path, file, line):
    assert check(tmp_path, file, line).returncode == 0
