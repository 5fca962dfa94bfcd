"""Jinja's syntax, statements and scoping, compared with Jinja2."""

import itertools

import pytest

CONTEXT = {
    "g": "global",
    "n": 3,
    "xs": [3, 1, 2],
    "d": {"b": 1, "a": 2, "items": 3, "_p": 4},
    "pairs": [["a", 1], ["b", 2]],
    "tree": [{"v": 1, "c": [{"v": 2, "c": [{"v": 3, "c": []}]}, {"v": 4, "c": []}]}, {"v": 5, "c": []}],
}

# One template to a line.
VALID = {
    "literals": r"""
{{ 1_000 }} {{ 0x_fF }} {{ 0o17 }} {{ 0B101 }} {{ 00 }} {{ 1.5 }} {{ 1e3 }} {{ 1_0.0_1E-2 }} {{ 01.5 }}
{{ 1e16 }} {{ 1e15 }} {{ 0.0001 }} {{ 0.00001 }} {{ -0.0 }} {{ 123456789012345678901234567890 }}
{{ true }} {{ False }} {{ none }} {{ None }} {{ () }} {{ (1,) }} {{ 1, 2 }} {{ 1, }} {{ [1, [2],] }} {{ {1: 2,} }}
{{ 'a' "b" 'c' }} {{ ['\n\t\\\'\"\a\b\f\v\r\0\101\x41\u00e9\U0001F600\d\.\8'] }} {{ "}}" }} {{ '{% x %}' }}
{{ ["it's", 'say "x"', 'both \' "', 'é', '\x7f\xa0\u200b'] }} {{ {'a': {'b': 1}}}}
{{ {1: 'a', 1.0: 'b', true: 'c', (1, 2): 'd', none: 'e'} }} {% set é = 1 %}{{ é }}
{{ pairs.0.1 }} {{ pairs.1.0 }} {{ 1if true else 2 }}
{% for i in [1, 2] %}{% set fresh = [] %}{% do fresh.append(i) %}{{ fresh }}{% endfor %}
""",
    "operators": """
{{ 2 ** 3 ** 2 }} {{ -2 ** 2 }} {{ 2 ** -1 }} {{ 1 + 2 * 3 }} {{ 1 ~ 2 * 3 }} {{ 10 - 2 - 3 }} {{ - - 1 }} {{ +n }}
{{ not not 1 }} {{ not 1 == 2 }} {{ not 0 and 5 }} {{ 0 or '' or [] }} {{ 1 or 0 and 0 }} {{ -n|abs }}
{{ 1 < n < 5 }} {{ 1 < n > 5 }} {{ 5 < n < nope }} {{ n == 3 != 4 in [4] }} {{ 1 not in xs }} {{ 'b' in d }}
{{ 1 if 0 else 2 if 0 else 3 }} [{{ 1 if 0 }}] {{ 1 if 1 if 1 }} {{ (1 if 0) is defined }}
{{ n is odd }} {{ n is not divisibleby 2 }} {{ n is divisibleby(3) and 1 }} {{ n is in xs }} {{ n is eq xs[0] }}
{{ xs|length > 2 }} {{ (xs|sort)[0] }} {{ (pairs|first).0 }} {{ 1 + xs|first }}
{{ 1 if true else x|nope }}{% if false %}{{ x is nope }}{% endif %}
""",
    "access": """
{{ d.a }} {{ d['items'] }} {{ d.items()|list }} {{ d._p }} {{ d['get']('a') }} [{{ d.z }}{{ d[xs] }}{{ xs[9] }}]
{{ xs[-1] }} {{ xs[true] }} [{{ xs['a'] }}{{ none.a }}{{ n[0] }}] {{ {(1, 2): 3}[1, 2] }}
{% set add = xs.append %}{% do add(4), add(5) %}{{ xs }}
{% set s = 'añ😀b' %}{{ s|length }} {{ s[2] }} {{ s[::-1] }} {{ s[1:3] }} {% for c in s %}{{ c }},{% endfor %}
{{ (g|safe)[1:-1] + '<' }} {{ g.encode()[1::2] }} {{ d['a'|safe] }} {{ 'l'|safe in g }} {{ range(n, 9)[::-2]|list }}
{% set k = {'a': 1}.keys() %}{{ k <= d.keys(), k > d.keys(), k <= {'z': n}.keys(), k >= {'z': n}.keys() }}
{% do xs.append(xs), d.update(me=d, t=(xs,)) %}{{ xs }} {{ d }} {{ xs == xs }}{% do xs.clear(), d.clear() %}
[{{ nope }}] {{ [nope] }} {{ nope == none }} {{ nope == other }} {{ nope|length }} {{ 1 in nope }} {{ nope ~ 1 }}
""",
    "scope": """
{% set x = 1 %}{% for i in xs %}{{ x }}{% set x = i %}{{ x }}{% endfor %}{{ x }}
{% for i in xs %}[{{ y }}]{% set y = i %}{% endfor %}[{{ y }}{{ i }}]
{{ g }}{% set g = 1 %}{{ g }}
{% for i in [1] %}[{{ g }}]{% endfor %}{% set g = 1 %}
{% for i in [1] %}[{{ g }}]{% endfor %}{% if n %}{% set g = 1 %}{% endif %}
{% if false %}{% set g = 1 %}{% endif %}{{ g }}
{% macro m() %}[{{ x }}]{% endmacro %}{{ m() }}{% set x = 1 %}{{ m() }}{% set x = 2 %}{{ m() }}
{% set x = 1 %}{% macro m() %}{% set x = x + 1 %}{{ x }}{% endmacro %}{{ m() }}{{ m() }}{{ x }}
{% set a = 1 %}{% with a = 2, b = a %}{{ a }}{{ b }}{% set c = 3 %}{% endwith %}{{ a }}[{{ b }}{{ c }}]
{% set a, (b, c) = 1, 'xy' %}{{ a }}{{ b }}{{ c }}{% set a, b = b, a %}{{ a }}{{ b }}
{% set ns = namespace(t=0) %}{% for i in xs %}{% set ns.t, k = ns.t + i, 0 %}{% endfor %}{{ ns.t }}
{% set x %} a{% set y = 1 %}{{ y }} {% endset %}[{{ x }}{{ y }}]{% set z | trim | upper %} b {% endset %}{{ z }}
{% filter upper | replace('A', n|string) %}a{% set y = 1 %}b{% endfilter %}[{{ y }}]{% print 1, 2 %}
{% set t = 1 %}{% for i in [7] %}{% block a %}{{ t }}[{{ i }}]{% endblock a %}{% endfor %}
{% for i in [7] %}{% block b scoped %}{{ i }}{% endblock %}{% endfor %}
{% if false %}{% include 'x' %}{% elif false: %}1{% else: %}2{% endif %}
""",
    "loops": """
{% for x in xs %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.length }}{% endfor %}
{% for x in xs %}{{ loop.first, loop.last, loop.previtem, loop.nextitem, loop.cycle('a', 'b') }}{% endfor %}
{% for x in [1, 1, 2] %}{{ loop.changed(x) }}{{ loop }}{{ loop|length }}{{ loop.depth }}{% endfor %}
{% for x in xs if x > 1 %}{{ x, loop.index, loop.last, loop.length }}{% endfor %}
{% set seen = [] %}{% for x in [1, 1, 2] if x not in seen %}{% do seen.append(x) %}{{ x }}{% endfor %}
{% set seen = [] %}{% for x in [1, 1, 2] if x not in seen %}{{ loop.last }}{% do seen.append(x) %}{% endfor %}
{% for a, b in pairs if b > 1 %}{{ a }}{% endfor %}{% for k in d %}{{ k }}{% endfor %}{% for x in 1, 2 %}.{% endfor %}
{% for x in [] %}a{% else %}b{% endfor %}{% for x in nope %}a{% else %}c{% endfor %}
{% for x in xs %}{% break %}{% else %}b{% endfor %}{% for x in xs %}a{% else %}b{% endfor %}
{% for x in xs %}{% if x == 1 %}{% continue %}{% endif %}{% for y in xs %}{{ y }}{% break %}{% endfor %}{% endfor %}
{% for x in xs %}{{ x }}{% for y in [] %}{% else %}{% break %}{% endfor %}{% endfor %}
{% for x in xs %}a{% set t %}b{% filter upper %}c{% continue %}{% endfilter %}{% endset %}{% endfor %}d
{% for x in xs %}{{ x }}{% if xs|length < 6 %}{% do xs.append(x) %}{% endif %}{% endfor %}
{% for x in xs %}{{ x }}{% do xs.pop() %}{% endfor %}
{% for t in tree if t.v != 4 recursive %}{{ t.v }}@{{ loop.depth }}({{ loop(t.c) }}){% else %}-{% endfor %}
{% for x in xs %}{% set outer = loop %}{% for y in xs if loop.first %}{{ outer.index }}{% endfor %}{% endfor %}
{% for x in xs|map('string') %}{{ loop.revindex }}{{ x }}{% endfor %}
""",
    "macros": """
{% macro m(a, b=a * 2, c=d) %}{{ a, b, c }}{% endmacro %}{{ m(1) }}{{ m(1, c=3) }}{{ m(b=1, a=none) }}
{% macro m(a=b, b=1) %}{{ a, b }}{% endmacro %}{{ m() }}{{ m(b=2) }}{% macro p(g) %}[{{ g }}]{% endmacro %}{{ p() }}
{% macro m(a) %}{% do kwargs.update(z=1) %}{{ varargs, kwargs }}{% endmacro %}{{ m(1, 2, a=3, none=4) }}
{% macro m() %}{{ varargs, kwargs }}{% endmacro %}{{ m(0, *xs, k=1, **d) }}{{ m(k=1, *'ab') }}{{ xs|join(*['-']) }}
{% macro m(a, b) %}{% endmacro %}{{ m, m.name, m.arguments, m.catch_kwargs, m.catch_varargs, m.caller }}
{% macro f(k) %}{% if k %}{{ k }}{{ f(k - 1) }}{% endif %}{% endmacro %}{{ f(5) }}{{ [f][0](2) }}
{% macro a(x) %}{% macro b(y) %}{{ x }}{{ y }}{{ n }}{% endmacro %}{{ b(1) }}{% endmacro %}{{ a(2) }}{{ a(3) }}
{% macro a(x) %}{% macro b() %}{{ x }}{% endmacro %}{% do xs.append(b) %}{% endmacro %}{{ a(7) }}{{ xs[3]() }}
{% macro m() %}<{{ caller() }}>{% endmacro %}{% for x in xs %}{% call m() %}{{ loop.index }}{% endcall %}{% endfor %}
{% macro m() %}{{ caller(1) }}{{ caller(1, b=3) }}{% endmacro %}{% call(a, b=2) m(*[]) %}{{ a + b }}{% endcall %}
{% macro m() %}{{ caller is defined }}{% endmacro %}{{ m() }}{% call m() %}{% endcall %}
{% macro m(caller=none) %}{{ caller() if caller }}{% endmacro %}{{ m() }}{% call m() %}x{% endcall %}
{% macro m() %}{{ kwargs.caller() }}{% endmacro %}{% call m() %}x{% endcall %}
{% macro m() %}{% macro i() %}{{ varargs }}{% endmacro %}{{ i(1) }}{% endmacro %}{{ m(2) }}
{% macro return(x) %}<{{ x }}>{% endmacro %}{{ return(1) }}
""",
    "autoescape": """
{% autoescape true %}<{{ '<a>' }}{{ '<b>'|safe }}{{ xs }}{{ g|safe ~ '<' }}{{ g ~ '<' }}{% endautoescape %}{{ '<' }}
{% autoescape n %}{{ g + '<' }}{% autoescape false %}{{ g + '<' }}{% endautoescape %}{% endautoescape %}
{% macro m() %}<{% endmacro %}{% autoescape true %}{{ m() }}{% set x %}<{% endset %}{{ x }}{% endautoescape %}
""",
}

INVALID = r"""
{{ }}
{{ 1 +  }}
{{ (1 }}
{{ 1) }}
{{ 'a }}
{{ 1 2 }}
{{ 1. }}
{{ 01 }}
{{ 1__0 }}
{{ a ? b }}
{{ '\x4' }}
{{ 1 == not 2 }}
{{ xs|nope }}
{{ xs is nope }}
{% if n %}{{ xs|nope }}{% endif %}
{% if false %}{% for x in xs %}{{ x|nope }}{% endfor %}{% endif %}
{{ dict(a=1, 2) }}
{{ dict(a=1, a=2) }}
{{ dict(a=1, **d) }}
{{ dict(**xs) }}
{{ n() }}
{{ nope() }}
{{ nope.a }}
{{ nope[0] }}
{{ nope + 1 }}
{{ nope < 1 }}
{{ xs[::0] }}
{{ xs['a':] }}
{{ d[1:] }}
{{ {xs: 1} }}
{# open
{% raw %} open
{% if n %}
{% if n %}{% endfor %}
{% if n %}{% else %}{% else %}{% endif %}
{% endif %}
{% nope %}
{% break %}
{% for x in xs %}{% macro m() %}{% break %}{% endmacro %}{% endfor %}
{% for x in xs %}{% set loop = 1 %}{% endfor %}
{% for x in none %}{% endfor %}
{% for x in xs %}{{ loop(xs) }}{% endfor %}
{% for k in d %}{% do d.update(z=1) %}{% endfor %}
{% for a, b in xs %}{% endfor %}
{% set a, b = xs %}
{% set a, b = [1] %}
{% set true = 1 %}
{% set d.a = 1 %}
{% set d['a'] = 1 %}
{% macro m(a=1, b) %}{% endmacro %}
{% macro m(a, a) %}{% endmacro %}
{% macro m(caller) %}{{ caller() }}{% endmacro %}
{% macro m() %}{% endmacro %}{{ m(1) }}
{% macro m(a) %}{% endmacro %}{{ m(1, a=1) }}
{% macro m() %}{% endmacro %}{% call m() %}{% endcall %}
{% macro m() %}{% set kwargs = kwargs %}{% endmacro %}{{ m(a=1) }}
{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}
{% call n %}{% endcall %}
{% block a %}{% endblock %}{% block a %}{% endblock %}
{% block a required %}{% endblock %}
{% include 'x' %}
{% import 'x' as y %}
{% from 'x' import y %}
{% extends 'x' %}
"""

NUMBERS = [0, 1, -1, 7, -2, True, 2**53 + 1, 2**63 - 1, -(2**63), 2**63, -(10**30), 0.0, 0.1, -2.5, 2.0**63, 1e308]
OTHERS = [None, "", "ab", "b", [], [1, "a"], [1, 2], {"ab": 1}]


def rendered(results):
    return ["output" in result for result in results]


@pytest.mark.parametrize("topic", VALID)
def test_valid_templates(compare, topic):
    assert all(rendered(compare(VALID[topic].strip().split("\n"), CONTEXT)))


def test_invalid_templates(compare):
    assert not any(rendered(compare(INVALID.strip().split("\n"), CONTEXT)))


def test_whitespace_control(compare):
    shapes = ["{{< 1 >}}", "{%< set a = 1 >%}", "{#< c >#}", "{%< raw >%} \n{{ x }} {%< endraw >%}"]
    templates = []
    for shape, before, after in itertools.product(shapes, ["", "-", "+"], ["", "-", "+"]):
        tag = shape.replace("<", before).replace(">", after)
        templates += [f"a{space}{tag}{space}b" for space in ["", " \n\t", "\r\n", "\u00a0\u2003"]]
    assert sum(rendered(compare(templates))) > len(templates) / 2


def test_line_breaks(compare):
    endings = ["", "\n", "\n\n", "\r", "\r\n", "\n\r", "\r\r\n"]
    bodies = ["", "a\rb\r\nc", "{{ ['a\r\nb\\\nc'] }}", "{{\n1\r\n+\u00a01 }}", "{ {", "{", "}} %} #}", "{#-#} a"]
    assert all(rendered(compare([body + ending for body in bodies for ending in endings])))


@pytest.mark.parametrize("operator", ["+", "-", "*", "/", "//", "%", "==", "<", ">=", "in"])
def test_operators_on_every_pair_of_values(compare, operator):
    values = NUMBERS + OTHERS
    pairs = itertools.product(range(len(values)), repeat=2)
    compare([f"{{{{ v[{a}] {operator} v[{b}] }}}}" for a, b in pairs], {"v": values})


def test_powers_and_signs(compare):
    operations = ["v[{}] ** " + exponent for exponent in ["0", "1", "2", "3", "65", "-1", "-2", "2.0"]]
    operations += ["-v[{}]", "+v[{}]", "(v[{}]|abs) ** 0.5", "{{1: 'a', 2.0 ** 63: 'b'}}[v[{}]]"]
    compare(["{{ " + op.format(i) + " }}" for op in operations for i in range(len(NUMBERS))], {"v": NUMBERS})


def test_slices(compare):
    bounds = ["", "0", "2", "-1", "-9", "9", "10 ** 30"]
    slices = [f"[{a}:{b}:{step}]" for a in bounds for b in bounds for step in ["", "2", "-1", "-3"]]
    templates = [f"{{{{ xs{cut}, s{cut}, (n, 2, 3){cut} }}}}" for cut in slices]
    assert all(rendered(compare(templates, {"xs": [0, 1, 2, 3, 4], "s": "añb😀c", "n": 1})))
