"""A command that cannot write what it was asked for fails."""

import os
import subprocess

import pytest


@pytest.fixture
def shop(project):
    project.write(
        {
            "models/m.sql": "{{ config(materialized='incremental', unique_key='id') }} select 1 as id",
            "macros/say.sql": "{% macro say() %}{{ log('hello', info=true) }}{% endmacro %}",
        }
    )
    project.run("run")
    return project


def run_into(project, output, command):
    env = {name: value for name, value in os.environ.items() if not name.startswith("DBT_")}
    arguments = [project.binary, *command.split()]
    done = subprocess.run(arguments, cwd=project.root, env=env, stdout=output, stderr=subprocess.PIPE, check=False)
    return done.returncode, done.stderr.decode()


ANSWERS = [
    "ls",
    "ls -q --output json",
    "ls --output dot",
    "show -s m",
    "compile -q -s m",
    "run-operation say",
    "check",
    "verify",
    "debug",
    "completions bash",
    "--version",
    "run --help",
]


def test_an_answer_on_a_full_disk_fails_the_command(shop):
    with open("/dev/full", "wb") as full:
        for command in ANSWERS:
            expected = (2, "Cannot write to standard output: No space left on device.\n")
            assert run_into(shop, full, command) == expected, command
        assert run_into(shop, full, "run") == (0, "")


def test_a_reader_that_has_gone_is_no_failure(shop):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        for command in ANSWERS:
            assert run_into(shop, pipe, command) == (0, ""), command


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("parse", "manifest.json"),
        ("run", "run_results.json"),
        ("compile", "compiled/shop/models/m.sql"),
        ("docs generate", "catalog.json"),
        ("docs generate", "index.html"),
        ("verify", "verify.json"),
    ],
)
def test_an_artifact_that_cannot_be_written_fails_the_command(shop, command, path):
    (shop.root / "elsewhere" / path).mkdir(parents=True)
    assert (
        f"Cannot write {shop.root}/elsewhere/{path}"
        in shop.run(*command.split(), "--target-path", "elsewhere", code=2).out
    )


def test_an_answer_to_a_closed_stream_fails_the_command(shop):
    def run_closed(command):
        return subprocess.run(["sh", "-c", f'"$0" {command} >&-', shop.binary], cwd=shop.root, check=False).returncode

    assert (run_closed("ls"), run_closed("run")) == (2, 0)
