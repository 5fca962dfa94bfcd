"""Where dbt changes Jinja. The expected values are those that dbt Core 1.12 gives."""

import pytest

CONTEXT = {"n": 3, "xs": [1], "digits": "12", "word": "True"}

NATIVE = {
    "": "",
    "1": "1",
    "{{ n }}": 3,
    "{{ xs }}": [1],
    "{{ digits }}": "12",
    "{{ n }} ": "3 ",
    "{{ n }}{{ '' }}": "3",
    " {{- n -}} {# note #}": 3,
    "{{ 1 + 1 }}": "2",
    "{{ [1, 2] }}": "[1, 2]",
    "{{ none }}": "None",
    "{{ n == 3 }}": True,
    "{{ n | as_text }}": "3",
    "{{ digits | as_number }}": 12,
    "{{ '1.5' | as_number }}": 1.5,
    "{{ word | as_bool }}": True,
    "{{ '[1, 2]' | as_native }}": [1, 2],
    "{{ 'a b' | as_native }}": "a b",
    "{{ digits | as_number }}{{ n }}": "123",
    "{{ word | as_bool if n else digits }}": True,
    "{{ word | as_bool if not n else digits }}": "12",
    "{{ n and digits | as_number }}": 12,
    "{% if n %}{{ digits | as_number }}{% else %}no{% endif %}": 12,
    "{% for x in xs %}{{ x }}{% endfor %}": 1,
    "{% set t %}{{ word }}{% endset %}{{ xs }}": [1],
}

LENIENT = {
    "[{{ nope.a.b }}{{ nope[0][1:] }}{{ nope(1).f(2) }}]": "[]",
    "{{ nope.a is defined }}": "False",
    "{{ nope.name }} {{ nope.a.name }} {{ xs.b.name }}": "nope a b",
    "{% for x in nope.f() %}a{% else %}b{% endfor %}": "b",
    "{{ [{}] | map(attribute='a.b') | list }}": "[Undefined]",
    "{{ [{}] | selectattr('a.b') | list }} {{ [{}] | rejectattr('a.b') | list }}": "[] [{}]",
    "{{ [{}, {}] | join(',', attribute='a.b') }} {{ [{}, {}] | unique(attribute='a.b') | list }}": ", [{}]",
    "[{{ nope | attr('a') }}{{ nope | wordwrap }}{{ nope | xmlattr }}]{{ nope | dictsort }}": "[][]",
    "{{ dict(nope) }} {{ dict(a=1, **nope) }} {{ namespace(nope) }}": "{} {'a': 1} <Namespace {}>",
    "[{{ '{0.a.b}{0[1][2]}'.format(nope) }}{{ '{a}'.format_map(nope) }}{{ '%(a)s' % nope }}]": "[]",
    "{{ 1 in nope }} {{ nope in [1] }} {{ nope == nope }} {{ nope != none }}": "False False True True",
}

NEVER_ABSORBED = ["{{ nope + 1 }}", "{{ -nope }}", "{{ nope < 1 }}", "{{ nope | int }}", "{% set a, b = nope %}"]


def test_native_rendering(render):
    assert render(list(NATIVE), CONTEXT, native=True) == [{"output": repr(value)} for value in NATIVE.values()]


@pytest.mark.parametrize(
    ("template", "kind"), [("{{ 'true' | as_bool }}", "bool"), ("{{ word | as_number }}", "number")]
)
def test_native_conversion_refuses_other_types(render, template, kind):
    assert f"into type '{kind}'" in render([template], CONTEXT, native=True)[0]["error"]


def test_lenient_undefined(render):
    assert render(list(LENIENT), CONTEXT, lenient=True) == [{"output": text} for text in LENIENT.values()]
    assert all("error" in result for result in render(NEVER_ABSORBED, lenient=True))
