"""Help, versions, completions, and graphs as text."""

import os
import re
import shlex
import subprocess

import pytest
from support.project import BINARY

VIEWS = {
    "models/sources.yml": "sources: [{name: raw, tables: [{name: clicks, tests: [{unique: {column_name: at}}]}]}]",
    "models/daily.sql": "{{ config(materialized='table') }} select 1 as n where 0",
    "models/feed.sql": "{{ config(materialized='materialized_view') }}"
    "{{ materialization_target_table(ref('daily')) }} select count() as n from {{ source('raw', 'clicks') }}",
}

# Each prints what the shell offers at the end of $LINE.
BASH = """source <(flowstone completions bash); read -ra COMP_WORDS <<<"$LINE."; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    COMP_WORDS[-1]=${COMP_WORDS[-1]%.}; _flowstone; printf '%s\\n' "${COMPREPLY[@]}" """
ZSH = """compdef() { :; }; _files() { :; }; _describe() { print -l -- ${(M)${${(P)2}%%:*}:#${words[-1]}*}; }
    source <(flowstone completions zsh); words=("${(@s: :)LINE}"); CURRENT=$#words; _flowstone"""
FISH = "flowstone completions fish | source; complete -C $LINE | cut -f1"


@pytest.mark.outside
@pytest.mark.parametrize(
    ("shell", "script"), [("bash", BASH), ("zsh", ZSH), ("fish", FISH)], ids=["bash", "zsh", "fish"]
)
def test_completions(shell, script, tmp_path):
    def offers(line):
        env = {**os.environ, "PATH": f"{BINARY.parent}:{os.environ['PATH']}", "HOME": str(tmp_path), "LINE": line}
        done = subprocess.run([shell, "-c", script], env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.stderr == ""
        return set(done.stdout.split())

    assert offers("flowstone ru") == {"run", "run-operation"}
    assert offers("flowstone docs ") == {"generate", "serve"}
    assert offers("flowstone run --full") == {"--full-refresh"}
    assert offers("flowstone test --full") == set()
    assert offers("flowstone docs serve --no-b") == {"--no-browser"}
    assert offers("flowstone ls -q --output ") == {"selector", "name", "path", "json", "mermaid", "dot"}
    assert offers("flowstone build --log-level w") == {"warn"}


def test_an_unknown_shell_is_refused(project):
    assert "bash, zsh, fish" in project.run("completions", "csh", code=2).out


def test_each_command_has_examples_that_it_accepts(project):
    listed = project.run("--help").out.split("Commands:\n")[1].split("\n\n")[0]
    commands = re.findall(r"^  ([a-z-]+(?: [a-z]+)?)(?:,|  )", listed, re.MULTILINE)
    assert {"build", "docs serve", "list", "completions"} <= set(commands)
    for command in commands:
        examples = re.findall(
            r"^  flowstone (.+?)(?: [>|].*)? +# \w", project.run(*command.split(), "-h").out, re.MULTILINE
        )
        assert len(examples) >= 2, command
        for example in examples:
            assert project.run(*shlex.split(example), "--help").out.startswith(f"Usage: flowstone {command} ")


def test_the_version_names_the_engines_embedded_too(project):
    assert re.search(r"DuckDB: v2\.0.*\nClickHouse, embedded \(chDB\): 26\.", project.run("--version").out)
    absent = project.run("--version", env={"FLOWSTONE_CHDB_LIBRARY": str(project.root / "none.so")}).out
    assert "(chDB): not installed" in absent


def test_a_graph_follows_the_data_from_source_to_view_to_target(project):
    project.write(VIEWS)
    project.profile(type="clickhouse", path="data", schema="shop")
    assert project.run("ls", "--output", "mermaid").out.splitlines() == [
        "flowchart LR",
        '  n0["daily"]',
        '  n1{{"feed"}}',
        '  n2[("raw.clicks")]',
        "  n1 --> n0",
        "  n2 --> n1",
    ]
    dot = project.run("ls", "--output", "dot", "--select", "+feed", "--exclude", "daily").out
    assert re.fullmatch(
        r'digraph lineage \{.*n0 \[label="feed".*n1 \[label="raw.clicks".*\]\n  n1 -> n0\n\}\n', dot, re.S
    )


def test_names_stay_text_in_a_graph(project):
    project.write({"models/s.yml": r"""sources: [{name: raw, tables: [{name: 'a"] <b>&#\ _x_'}]}]"""})
    assert '[("raw.a#34;#93; #60;b#62;#38;#35;#92; #95;x#95;")]' in project.run("ls", "--output", "mermaid").out
    assert r'label="raw.a\"] <b>&amp;#\\ _x_"' in project.run("ls", "--output", "dot").out
