"""Finds the program."""

import importlib.metadata
import os
import shutil
from pathlib import Path


def find_executable() -> str:
    """That of FLOWSTONE_EXECUTABLE, or else the one that was installed with this package."""
    if named := os.environ.get("FLOWSTONE_EXECUTABLE"):
        return named
    for distribution in importlib.metadata.distributions(name="flowstone"):
        for file in distribution.files or []:
            if file.parts[-2:] == ("bin", "flowstone"):
                return str(Path(file.locate()).resolve())
    return shutil.which("flowstone") or "flowstone"
