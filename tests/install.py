"""Installs FLOWSTONE_INSTALL, which is anything that pip takes, and uses it outside the checkout."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
from importlib.metadata import version
from pathlib import Path

import pytest

# All that the manylinux tag promises of a machine.
OF_THE_SYSTEM = re.compile(r"(ld-linux-x86-64|lib(c|m|dl|pthread|resolv|rt|stdc\+\+|gcc_s))\.so")


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    subprocess.run([*pip, "install", "--quiet", os.environ["FLOWSTONE_INSTALL"]], check=True)
    return folder


@pytest.mark.timeout(3600)  # From a git URL, with a cold compiler cache, all is compiled.
def test_it_builds_a_project_with_nothing_but_its_own_files(venv, tmp_path):
    # The loader writes down each library that it starts.
    env = {
        "PATH": str(venv / "bin"),
        "HOME": str(tmp_path),
        "LD_DEBUG": "libs",
        "LD_DEBUG_OUTPUT": str(tmp_path / "ld"),
    }
    options = {"env": env, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}

    def shell(line):
        return subprocess.run(line, shell=True, cwd=tmp_path, check=True, **options).stdout

    assert (venv / "bin/flowstone").read_bytes().startswith(b"\x7fELF")
    assert "DuckDB: v2.0" in shell("flowstone --version")
    assert "ERROR=0 SKIP=0" in shell("flowstone init shop && cd shop && flowstone build && flowstone docs generate")

    shop = tmp_path / "shop"
    with subprocess.Popen(
        ["flowstone", "docs", "serve", "-q", "--port=0", "--no-browser"], cwd=shop, **options
    ) as site:
        try:
            address = site.stdout.readline().split()[-1]
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
                assert page.read() == (shop / "target/index.html").read_bytes()
            # The site is no package, but the attempt loads libcurl.
            packages = [{"tarball": address + "catalog.json", "name": "nothing"}]
            (shop / "packages.yml").write_text(json.dumps({"packages": packages}))
            assert "not a whole tar" in shell("cd shop && ! flowstone deps")
        finally:
            site.send_signal(signal.SIGINT)

    logs = "".join(path.read_text() for path in tmp_path.glob("ld.*"))
    loaded = {Path(path).resolve() for path in re.findall(r"calling init: (.+)", logs)}
    own = {path for path in loaded if path.is_relative_to(venv.resolve())}
    assert {"libduckdb.so", "libcurl.so.4", "libmicrohttpd.so.12"} <= {path.name for path in own}
    assert [path for path in loaded - own if not OF_THE_SYSTEM.match(path.name)] == []


def test_it_runs_a_python_model_and_serves_python_s_tools(venv, tmp_path):
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
    subprocess.run(
        [*pip, "install", "--quiet", *(f"{name}=={version(name)}" for name in ["duckdb", "sqlfluff"])], check=True
    )

    def run(program, *words, code=0):
        """The environment is not active."""
        done = subprocess.run(
            [venv / "bin" / program, *words], cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    files = {
        "dbt_project.yml": "name: shop\nprofile: shop\n",
        "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: dev.duckdb}}}",
        ".sqlfluff": "[sqlfluff]\ntemplater = flowstone\ndialect = duckdb\nrules = CP01\n",
        "models/a.py": "def model(dbt, session):\n    return session.sql('select 41 + 1 as n')",
        "models/b.sql": "{{ config(materialized='table') }}\nselect n FROM {{ ref('a') }}\n",
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    script = (
        "from flowstone import dbtRunner; print([each.status for each in dbtRunner().invoke(['-q', 'build']).result])"
    )
    assert run("python", "-c", script) == "['success', 'success']\n"
    assert "42" in run("flowstone", "show", "--select", "b")
    assert re.search(r"L: +2 \| P: +10 \| CP01", run("sqlfluff", "lint", "models", code=1))


def test_it_holds_its_licences_and_data(venv):
    [licences] = venv.glob("lib/*/site-packages/flowstone-*.dist-info/licenses")
    assert "Apache License" in (licences / "LICENSE").read_text()
    assert "DuckDB" in (licences / "duckdb.txt").read_text()
    assert "==== marked ====" in (licences / "docs-site.txt").read_text()
    assert {"libssl-dev.txt", "tzdata.txt"} <= {path.name for path in (licences / "debian").iterdir()}
    assert list(licences.glob("*/libcurl*"))
    assert (venv / "lib/flowstone/zoneinfo/Europe/Berlin").read_bytes().startswith(b"TZif")
    assert (venv / "lib/flowstone/ca-certificates.crt").read_text().count("BEGIN CERTIFICATE") > 100
