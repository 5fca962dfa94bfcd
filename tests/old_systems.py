"""Runs the wheel that FLOWSTONE_INSTALL names on systems older than the one that built it. This needs root."""

import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.hub import Hub

DEPS = Path(__file__).parents[1] / ".deps"
WHEEL = os.environ["FLOWSTONE_INSTALL"]
USE = "flowstone init shop && cd shop && flowstone build && flowstone docs generate"
# Nothing is there, but the attempt loads libcurl.
DOWNLOAD = """echo 'packages: [{tarball: "http://127.0.0.1:%d/", name: a}]' >packages.yml && ! flowstone deps"""


@pytest.fixture
def prefix(tmp_path):
    """The wheel's files, where pip would put them."""
    with zipfile.ZipFile(WHEEL) as wheel:
        wheel.extractall(tmp_path)
    [data] = tmp_path.glob("*.data")
    (data / "data/bin/flowstone").chmod(0o755)
    return data / "data"


def assert_works(*shell, **options):
    with Hub() as hub:
        line = f"{USE} && {DOWNLOAD % hub.server_port}"
        done = subprocess.run([*shell, line], stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0 and "ERROR=0 SKIP=0" in done.stdout, done.stdout + done.stderr
    assert hub.requests == ["/"]


def test_auditwheel_agrees_with_its_tag():
    said = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", WHEEL], text=True)
    assert WHEEL.endswith("manylinux_2_28_x86_64.whl")
    needed = re.search(r'following platform tag: "manylinux_2_(\d+)_x86_64"', " ".join(said.split()))
    assert needed and int(needed[1]) <= 28, said


def test_it_runs_on_debian_11(prefix):
    root = DEPS / "bullseye"
    enter = f"mount --bind {prefix} {root}/usr/local && mount -t proc proc {root}/proc"
    enter += f' && chroot {root} sh -c "cd /usr/local && $0"'
    assert_works("unshare", "--mount", "sh", "-c", enter, env={"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/bin"})


def test_it_runs_on_glibc_2_28(prefix):
    tools = DEPS / "manylinux/tools"
    glibc = tools / "x86_64-conda-linux-gnu/sysroot/lib64"
    search = f"{prefix}/lib/flowstone:{glibc}:{tools}/lib"
    for change in (["--set-interpreter", glibc / "ld-linux-x86-64.so.2"], ["--force-rpath", "--set-rpath", search]):
        subprocess.run(["patchelf", *change, prefix / "bin/flowstone"], check=True)
    assert_works("/bin/sh", "-c", cwd=prefix, env={"PATH": str(prefix / "bin")})
