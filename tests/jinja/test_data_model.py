"""Corners of Python's data model, compared with Jinja2."""

import itertools

import pytest

MARKUP = "('<b>é' | safe)"


def test_markup_is_a_string(compare):
    uses = [
        "M",
        "[M, M[1:], M[0], M[::-1], M * 2, 2 * M, M + '<', '<' + M, M ~ '<', M | reverse, M | last, M | first]",
        "[M | list, M | length, M | string, M | e, M | forceescape, M | title, M | replace('b', '<')]",
        "[M.upper(), M.split('b'), M.replace('b', '<'), M.join('<>'), M.striptags(), M['upper']()]",
        "[('%s' | safe) % '<', '%s' % M, '%r' % M, ('{}' | safe).format('<'), '{:>6}'.format(M), ','.join([M, M])]",
        "[{M: 1}['<b>é'], {'<b>é': 1}[M], {M: 1}, dict(**{'a' | safe: 1}), {'a': {'b': 1}}['a' | e]['b' | e]]",
        "[M == '<b>é', M < 'a', M in '<b>é!', 'b' in M, M is string, M is escaped, M[1:] is escaped, M is sequence]",
        "[{'a': 1}] | map(attribute='a' | safe) | list",
        "['a'] | map('upper' | safe) | select('string' | safe) | list",
        "[M, 'B', 'a' | safe] | sort",
        "[M, M | forceescape] | tojson",
        "modules.re.sub('b' | safe, 'c' | safe, M)",
        "modules.datetime.date(2024, 1, 2).strftime('%Y' | safe)",
        "[('12' | safe) | int, ('1.5' | safe) | float, '' | safe or 1]",
        "M + 1",
        "M - M",
    ]
    compare("{{ " + use.replace("M", MARKUP) + " }}" for use in uses)


def test_a_slice_of_a_range_is_a_range(compare):
    bounds = ["", "1", "-2", "99"]
    ranges = ["range(0)", "range(7)", "range(9, -4, -3)"]
    compare(
        f"{{% set r = {numbers}[{start}:{stop}:{step}] %}}{{{{ r }}}} {{{{ r | list }}}}"
        for numbers, start, stop, step in itertools.product(ranges, bounds, bounds, ["", "2", "-1", "0"])
    )


def test_numbers_have_parts(compare):
    numbers = ["3", "-2.5", "true", "2 ** 70"]
    parts = ["real", "imag", "numerator", "denominator"]
    compare(f"{{{{ ({number}).{part} }}}}" for number in numbers for part in parts)


def test_batches_of_any_size(compare):
    calls = itertools.product(["[]", "[1]", "[1, 2, 3, 4]"], [-1, 0, 1, 2, 3, 9], ["none", "0"])
    compare(f"{{{{ {items} | batch({size}, {fill}) | list }}}}" for items, size, fill in calls)


def test_sets_are_ordered_by_inclusion(compare):
    views = ["{}.keys()", "{1: 0}.keys()", "{2: 0}.keys()", "{1: 0, 2: 0}.keys()"]
    compare(f"{{{{ {a} {sign} {b} }}}}" for a in views for b in views for sign in ["<", "<=", ">", ">="])


def test_a_large_dict_is_emptied_from_any_side(compare):
    fill = "{% set d = dict.fromkeys(range(50000), 1) %}"
    show = "{% do d.update({7: 2}) %}{{ d }} {{ d | list }} {{ d | pprint }} {{ d | tojson }} {{ d.copy() == d }}"
    steps = ["d.pop(i)", "d.popitem()", "d.pop(d | first)", "d.pop(i * 7919 % 50000)"]
    results = compare(f"{fill}{{% for i in range(49950) %}}{{% do {step} %}}{{% endfor %}}{show}" for step in steps)
    assert all("output" in result for result in results)


@pytest.mark.parametrize("piece", ["abc", "aé語"])
def test_a_long_string_is_read_by_position(compare, piece):
    loop = "{% for i in range(50000) if s[i * 7] == 'a' and s[-i:1 - i] and i < s | length %}.{% endfor %}"
    assert "output" in compare([f"{{% set s = '{piece}' * 1000000 %}}{loop}"])[0]


@pytest.mark.parametrize(
    ("template", "near"),
    [("{{ 1 | lenght }}", "length"), ("{{ 1 is defiend }}", "defined"), ("{{ [1] | map('uper') | list }}", "upper")],
)
def test_a_misspelt_filter_or_test_gets_the_near_name(render, template, near):
    assert f"Did you mean '{near}'?" in render([template])[0]["error"]
