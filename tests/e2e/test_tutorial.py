import os
import re
import subprocess
from pathlib import Path


def test_the_tutorial_prints_what_it_says(project, tmp_path):
    """Runs the page's shell blocks. Each line of a text block must follow in the output, where ` ... ` is any gap."""
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    env = {
        "PATH": f"{project.binary.parent}:{os.environ['PATH']}",
        "HOME": str(tmp_path),
        "ASAN_OPTIONS": "detect_leaks=0",
    }
    out = subprocess.run(
        ["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True, check=True
    ).stdout

    lines = "".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL)).splitlines()
    assert len(lines) > 5
    for piece in (piece for line in lines for piece in line.split(" ... ")):
        assert piece in out
        out = out.partition(piece)[2]
