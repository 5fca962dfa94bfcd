"""The programs that are timed, and the timing of one whole process."""

import subprocess
import time
from dataclasses import dataclass, field

from support.project import BINARY, ROOT


@dataclass
class Sample:
    seconds: float
    megabytes: float | None = None
    trips: int | None = None  # To the server and back.


@dataclass
class Tool:
    name: str
    program: object
    flags: tuple = ()
    env: dict = field(default_factory=dict)

    def run(self, folder, *arguments, exit=0):
        # GNU time is a small parent. A child of ours would start with our own peak memory as its peak.
        usage = folder / "usage.txt"
        env = {"HOME": str(folder), "DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "no_proxy": "*"}
        command = ["/usr/bin/time", "-q", "-f", "%M", "-o", usage, self.program, *arguments, *self.flags]
        with (folder / "output.txt").open("w+") as output:
            started = time.perf_counter()
            ended = subprocess.run(command, cwd=folder, env=env | self.env, stdout=output, stderr=output)
            seconds = time.perf_counter() - started
            output.seek(0)
            assert ended.returncode == exit, f"{self.name} {arguments} failed:\n{output.read()[-3000:]}"
        return Sample(seconds, int(usage.read_text()) / 1000)


FLOWSTONE = Tool("Flowstone", BINARY)
DBT1 = Tool("dbt 1.12", ROOT / ".deps/dbt/bin/dbt")
# Without these flags it calls outside hosts, as it does for its driver unless it finds libduckdb.
DBT2 = Tool(
    "dbt 2.0 alpha",
    ROOT / ".deps/dbt2/bin/dbt",
    ("--no-version-check", "--no-send-anonymous-usage-stats"),
    {"LD_LIBRARY_PATH": str(ROOT / ".deps")},
)
