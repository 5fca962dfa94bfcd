"""What a user sees on a terminal."""

import re

import pytest
from support.terminal import Terminal

MIXED = {
    "models/good.sql": "{{ config(materialized='table') }}"
    "{{ log('between the lines', info=true) if execute }} select 1 as id",
    "models/bad.sql": "select missing from {{ ref('good') }}",
    "models/below.sql": "select * from {{ ref('bad') }}",
    "tests/doubtful.sql": "{{ config(severity='warn') }} select * from {{ ref('good') }}",
}


def test_a_run_leaves_a_line_for_each_node_and_then_the_failures(project):
    project.write(MIXED)
    with Terminal(project, "build") as terminal:
        assert terminal.finish() == 1
        in_order = [
            r"^between the lines$",
            r"^ ✓ good +table +\S+s  1 row$",
            r"^ ! doubtful +test .* 1 row$",
            r"^ ✗ bad +view .* failed$",
            r"^ - below +view +skipped$",
            r"^\[ERROR\]: in model bad",
            r"^\[WARNING\]: in test doubtful",
            r"^Done in \S+: 1 failed, 1 warned, 1 skipped, 1 succeeded\Z",
        ]
        assert re.search(r"[\s\S]*".join(in_order), terminal.text, re.MULTILINE), terminal.text
        assert not re.search(r"START|\d of 4", terminal.text)
        assert (terminal.colour_of("✓"), terminal.colour_of("1 failed")) == ("green", "red")
    log = project.read("logs/dbt.log")
    assert "START sql table model main.good" in log and "Done. PASS=1 WARN=1 ERROR=1 SKIP=1" in log
    assert "✓" not in log and "\033" not in log


@pytest.mark.parametrize(
    ("flags", "env"), [([], {"NO_COLOR": "1"}), ([], {"TERM": "dumb"}), (["--no-use-colors"], {})], ids=str
)
def test_a_terminal_that_wants_no_colour_gets_the_plain_lines(project, flags, env):
    project.write(MIXED)
    with Terminal(project, "run", "-s", "good", *flags, env=env) as terminal:
        assert terminal.finish() == 0
        assert re.search(r"^\d\d:\d\d:\d\d  1 of 1 START sql table model", terminal.text, re.MULTILINE)
        assert b"\033" not in terminal.bytes


def test_the_display_survives_resizing_and_ctrl_c(project):
    name = "endless_" + "x" * 70
    project.write(
        {
            "models/first.sql": "select 1 as id",
            f"models/{name}.sql": "{{ config(materialized='table') }} "
            "select count(*) as n from {{ ref('first') }}, range(1000000000000000) where hash(range) = id",
        }
    )
    project.profile(settings={"threads": 1})
    with Terminal(project, "run") as terminal:
        terminal.wait_for(r"^ . endless_x+ +table +\S+s\n ━+─+ 1 of 2  \S+s\Z")
        terminal.resize(24, 40)
        terminal.wait_for(r"^ . endless_x+ +\S+s\n 1 of 2  \S+s\Z")
        assert terminal.text.count("endless") == 1
        terminal.resize(160, 40)
        terminal.wait_for(r"━+─+ 1 of 2")
        terminal.type(b"\x03")
        assert terminal.finish() == 2
        assert re.search(rf"^ ✗ {name} table .* cancelled$", terminal.text, re.MULTILINE), terminal.text
        assert re.search(r"^Interrupted after \S+: 1 cancelled, 1 succeeded$", terminal.text, re.MULTILINE)
        assert " ✓ first" in terminal.text and "1 of 2" not in terminal.text and "^C" not in terminal.text
        assert not terminal.screen.cursor.hidden and terminal.bytes.count(b"[?7l") == terminal.bytes.count(b"[?7h")


def test_a_window_of_one_cell_is_enough(project):
    project.write({"models/slow.sql": "{{ config(materialized='table') }} select sleep_ms(300)::int as n"})
    with Terminal(project, "run", columns=1, rows=1) as terminal:
        assert terminal.finish() == 0
        assert b"1 succeeded" in terminal.bytes
