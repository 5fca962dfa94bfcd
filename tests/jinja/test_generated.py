"""Random templates, compared with Jinja2. FLOWSTONE_SEEDS=n tries n times as many."""

import os

import pytest
from jinja.random_templates import CONTEXT, Generator

SEEDS = range(4 * int(os.environ.get("FLOWSTONE_SEEDS", "1")))


@pytest.mark.parametrize("seed", SEEDS)
def test_property_random_templates_render_as_in_jinja2(compare, seed):
    generator = Generator(seed)
    results = compare([generator.template() for _ in range(500)], CONTEXT)
    assert sum("output" in result for result in results) > 0.9 * len(results)


@pytest.mark.parametrize("seed", SEEDS)
def test_property_damaged_templates_render_or_fail_with_a_place(render, seed):
    generator = Generator(seed)
    results = render([generator.mutant() for _ in range(1000)], CONTEXT)
    errors = [result["error"] for result in results if "error" in result]
    assert 0 < len(errors) < len(results)
    assert [error for error in errors if "--> template:" not in error] == []
