"""Renders templates with our engine and with Jinja2, set up as dbt sets it up."""

import copy
import datetime
import itertools
import json
import os
import re
import subprocess
import warnings
from pathlib import Path

import pytest
import pytz
from jinja2.sandbox import SandboxedEnvironment

ROOT = Path(__file__).resolve().parents[2]
DRIVER = ROOT / os.environ.get("FLOWSTONE_BUILD", "build") / "jinja_render"
MODULES = {"datetime": datetime, "pytz": pytz, "re": re, "itertools": itertools}
DIFFERENCES_SHOWN = 20

ENVIRONMENT = SandboxedEnvironment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
ENVIRONMENT.filters.update(dict.fromkeys(["as_text", "as_bool", "as_native", "as_number"], lambda value: value))
ENVIRONMENT.filters["is_list"] = lambda value: isinstance(value, list)


def render_with_flowstone(templates, context=None, **options):
    cases = [{"template": template, "context": context or {}, **options} for template in templates]
    done = subprocess.run([DRIVER], input=json.dumps(cases), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        culprit = templates[min(done.stdout.count("\n"), len(templates) - 1)]
        pytest.fail(f"The driver ended with status {done.returncode} at {culprit!r}\n{done.stderr}")
    return json.loads(done.stdout)


def render_with_jinja2(template, context=None):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return {
                "output": ENVIRONMENT.from_string(template).render({"modules": MODULES, **copy.deepcopy(context or {})})
            }
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def compare_engines(templates, context=None):
    templates = list(templates)
    assert templates
    expected = [render_with_jinja2(template, context) for template in templates]
    differences = [
        f"{template!r}\n  Jinja2:    {theirs}\n  Flowstone: {ours}"
        for template, theirs, ours in zip(templates, expected, render_with_flowstone(templates, context), strict=True)
        if theirs.get("output") != ours.get("output")
    ]
    if differences:
        shown = "\n".join(sorted(differences, key=len)[:DIFFERENCES_SHOWN])
        pytest.fail(f"{len(differences)} of {len(templates)} templates differ:\n{shown}", pytrace=False)
    return expected


@pytest.fixture
def compare():
    """compare(templates, context=None) asserts that each gives the same text in both engines, or fails in both.

    It returns Jinja2's results, each {"output": text} or {"error": text}.
    """
    return compare_engines


@pytest.fixture
def render():
    """render(templates, context=None, lenient=False, native=False) returns our results alone, in the same form."""
    return render_with_flowstone
