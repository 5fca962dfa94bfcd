import sys

import pytest
from support.project import BINARY


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """The tests' own Python is the active one, and the package finds the binary that is being tested."""
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("FLOWSTONE_EXECUTABLE", str(BINARY))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
