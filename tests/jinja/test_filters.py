"""Every built-in filter and test, against Jinja2."""

import itertools
import random
import re

import pytest
from jinja2.defaults import DEFAULT_FILTERS, DEFAULT_TESTS

VALUES = [
    *("missing", "none", "true", "false", "0", "3", "-4", "2.5", "-0.5", "1e20", "2**70"),
    *("''", "'12'", "' -1.5 '", "'héllo wORLD-x'", "'<b>a & b</b>'", r"'a\n\nb\n'", "'lower'", "'odd'"),
    *("[]", "[3, 1, 2, 1]", "['b', 'A', 'a']", "[none, none]", "[[1, 2], [0, 3]]", "(2, 1)", "{}", "{'b': 1, 'A': 2}"),
    *("range(3)", "{'a': 1}.keys()", "{'a': 1}.items()", "('<i>' | safe)"),
]
GENERATORS = {"batch", "items", "map", "reject", "rejectattr", "reverse", "select", "selectattr", "slice", "unique"}
CONTEXT = {
    "rows": [
        {"name": "bob", "age": 30, "city": "NY", "tags": ["x", "y"], "meta": {"owner": "b"}},
        {"name": "Al", "age": 25, "city": "la", "tags": ["z"], "meta": {}},
        {"name": "cy", "age": 30, "city": "ny", "tags": [], "meta": {"owner": "a"}},
    ]
}


def expressions(texts):
    return ["{{ " + text + " }}" for text in texts]


def lines(text):
    return expressions(line.strip() for line in text.strip().splitlines())


def random_texts(seed, parts, count=500, longest=12):
    rng = random.Random(seed)
    return [("".join(rng.choices(parts, k=rng.randrange(longest))), rng) for _ in range(count)]


def test_every_filter_on_every_kind_of_value(compare):
    names = {*DEFAULT_FILTERS, "as_text", "as_bool", "as_number", "as_native", "is_list"} - {"random", "tojson"}
    compare(
        expressions(
            f"[({value}) | {name}{' | list' if name in GENERATORS else ''}]"
            for name in sorted(names)
            for value in VALUES
        )
    )
    compare(expressions(f"({value}) | tojson" for value in VALUES))


def test_every_test_on_every_kind_of_value(compare):
    compare(expressions(f"({value}) is {name}" for name in DEFAULT_TESTS if name.isalpha() for value in VALUES))


def test_tests_that_take_an_argument(compare):
    values = ["missing", "none", "true", "0", "6", "1.5", "'a'", "'ab'", "[6]", "(6,)", "{'a': 1}"]
    names = ["divisibleby", "in", "==", "!=", "<", "<=", ">", ">=", "eq", "equalto", "ne", "lt", "le", "gt", "ge"]
    names += ["lessthan", "greaterthan"]
    compare(expressions(f"[{a}] | select('{n}', {b}) | list" for n, a, b in itertools.product(names, values, values)))
    compare(
        expressions(["none is sameas none", "0 is sameas false", "rows is sameas rows", "[] is sameas []"]), CONTEXT
    )


def test_sequence_filters(compare):
    cases = """
        rows | map(attribute='name') | join(', ')
        rows | map(attribute='tags.0') | list
        rows | map(attribute='meta.owner', default='nobody') | list
        rows | map(attribute='nope.deeper') | list
        rows | map(attribute='name', other=1) | list
        rows | map(attribute='name') | map('replace', 'b', 'B', count=1) | map('upper') | list
        rows | map('nope') | list
        [] | map('nope') | list
        rows | map(attribute='name') | length
        rows | map(attribute='name') | last
        rows | map(attribute='name') | reverse
        'yes' if [] | select else 'no'
        rows | selectattr('age', 'eq', 30) | map(attribute='name') | list
        rows | rejectattr('meta.owner', 'defined') | map(attribute='name') | list
        rows | selectattr('tags') | list | length
        rows | selectattr('name', 'in', ['Al', 'cy']) | first
        rows | selectattr('name', 'nope') | list
        rows | selectattr('meta.owner.0', 'eq', 'b') | first
        rows | sort(attribute='name') | join(',', 'name')
        rows | sort(attribute='name', case_sensitive=true) | join(d=',', attribute='name')
        rows | sort(true, attribute='age') | join(',', 'name')
        rows | sort(attribute='age,name', reverse=true) | join(',', 'name')
        rows | sort(attribute='nope') | join(',', 'name')
        [[2, 1], [1, 2]] | sort(attribute=1)
        [1, 'a'] | sort
        rows | unique(attribute='city') | join(',', 'name')
        rows | unique(true, 'city') | join(',', 'name')
        [1, 1.0, true, 2] | unique | list
        (rows | min(attribute='age')).name ~ (rows | max(attribute='age')).name
        ['a', 'B'] | max ~ ['a', 'B'] | max(true)
        rows | sum('age', 0.5)
        rows | sum(attribute='tags', start=[])
        ['a'] | sum(start='')
        rows | groupby('city')
        rows | groupby('city', case_sensitive=true) | map(attribute='grouper') | list
        rows | groupby('meta.owner', default='z') | map('first') | list
        rows | groupby('age') | map(attribute='list') | map('length') | list
        rows | groupby('age') | sort(reverse=true) | tojson
        dict(rows | groupby('age')).keys()
        {'b': 1, 'A': 3, 'a': 2} | dictsort(true)
        {'b': 1, 'A': 3, 'a': 2} | dictsort(by='value', reverse=true)
        {} | dictsort(by='other')
        rows[0] | attr('name') is defined
        (rows[0] | attr('get'))('name')
        namespace(a=1) | attr('a')
        [0 | default(1), 0 | d(1, true), missing | default(boolean=true), none | default(1), missing | d(none)]
        [7] | random
        [] | random is undefined
        modules.itertools.count() | select('odd') | map('string') | batch(2) | first
    """
    compare(lines(cases), CONTEXT)
    compare(["{% set g = [1, 2, 3] | map('string') %}{{ g | first }}{{ g | list }}{{ g | list }}"])
    compare(["{% for key, group in rows | groupby('age') %}{{ key }}:{{ group | length }} {% endfor %}"], CONTEXT)


def test_batches_and_slices(compare):
    cases = itertools.product(range(8), ["batch", "slice"], [-1, 1, 2, 3, 4], ["", ", 'x'", ", fill_with=none"])
    compare(expressions(f"range({size}) | {name}({count}{fill}) | list" for size, name, count, fill in cases))


def test_sorting_is_stable(compare):
    rng = random.Random(1)
    lists = [[(rng.randrange(4), i) for i in range(size)] for size in range(70)]
    compare(expressions(f"{items} | sort({flag}, attribute=0)" for items in lists for flag in ("true", "false")))


def test_text_to_numbers(compare):
    parts = [*"0011279_.e-+ xbf٣", "0x", "0b", "0o", "inf", "nan", "12345678901234567890"]
    filters = ["int", "int(-1)", "int(base=16)", "int(-1, 0)", "int(-1, 2)", "float", "float(default='no')"]
    compare(expressions(f"{text!r} | {name}" for text, _ in random_texts(2, parts, longest=5) for name in filters))


def test_rounding(compare):
    numbers = [0.5, 1.5, 2.5, -2.5, 2.675, 0.125, 25, 35, -25, 25.0, 25.01, 1234.5678, -0.04, 1e22, 5e-324, 10**25 + 5]
    cases = itertools.product(numbers, [0, 1, 2, -1, -2, 20], ["common", "ceil", "floor"])
    compare(expressions(f"({number}) | round({places}, '{method}')" for number, places, method in cases))
    compare(expressions(["2.5 | round(none)", "2.5 | round(400)", "2.5 | round(-400)", "2.5 | round(method='x')"]))
    sizes = [0, 1, 999, 1000, 1023, 1024, 999_999, 10**6, 123_456_789, 10**24, 10**30]
    compare(expressions(f"{size} | filesizeformat({flag})" for size in sizes for flag in ("false", "true")))


def test_text_filters(compare):
    def filters(rng):
        flags = [rng.choice(["true", "false"]) for _ in range(2)]
        return [
            *("title", "capitalize", "wordcount", "trim", "trim('a ')", "urlencode", "reverse", "tojson"),
            f"center({rng.randrange(20)})",
            f"indent({rng.choice(['2', '0', repr('> ')])}, {flags[0]}, {flags[1]})",
            f"truncate({rng.randrange(12)}, {flags[0]}, '{rng.choice(['...', '…', ''])}', {rng.randrange(3)})",
            f"replace('{rng.choice(['a', '', 'ab'])}', 7, {rng.choice(['none', '0', '2'])})",
        ]

    parts = [*"abÉß  -('/\n", "\r\n", "word", "😀"]
    compare(expressions(f"{text!r} | {name}" for text, rng in random_texts(3, parts) for name in filters(rng)))


def test_wordwrap(compare):
    parts = [*"aé1    ---,\n\t", "word", "well-known", "extraordinarily"]
    compare(
        expressions(
            f"{text!r} | wordwrap({rng.randrange(14)}, {rng.random() < 0.7}, '|', {rng.random() < 0.7})"
            for text, rng in random_texts(4, parts, count=2000, longest=16)
        )
    )


def test_urlize(compare):
    parts = [
        *"  ().,<>/@:",
        "http://",
        "https://",
        "www.",
        "ab.com",
        "x.io",
        "me@",
        "mailto:",
        ":80",
        "1.2.3.4",
        "tel:",
    ]
    options = [
        "",
        "",
        "8",
        "nofollow=true, target='_blank'",
        "rel='b a', extra_schemes=['tel:']",
        "extra_schemes=['x']",
    ]
    compare(
        expressions(
            f"{text!r} | urlize({rng.choice(options)})" for text, rng in random_texts(5, parts, 2000, longest=6)
        )
    )


def test_pprint(compare):
    rng = random.Random(6)

    def value(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice([1, None, "é", "some words " * rng.randrange(12), "line\n" * rng.randrange(20)])
        items = [value(depth - 1) for _ in range(rng.randrange(5))]
        return rng.choice([items, tuple(items), {rng.choice(["b", "a", "long key", 2, None]): i for i in items}])

    compare(expressions(f"{value(3)!r} | pprint" for _ in range(300)))


def test_html_and_json(compare):
    cases = r"""
        '<a href="x">\'&' | e | e
        '<' | e | forceescape
        [('<' | safe) + '<', '<' + '<' | safe, '<' | safe ~ '<', '<' | safe * 2]
        ['<b>%s</b>' | safe % '<', '%s' | safe | format('<'), ('{}' | safe).format('<')]
        [('a,b' | safe).split(','), ('<br>' | safe).join(['<', '>' | safe]), ('a' | safe).replace('a', '<')]
        ['a' | safe == 'a', 'a' in 'ab' | safe, 'a' | safe < 'b', ('ab' | safe)[1], ('&lt;' | safe).unescape()]
        'a <!-- <b> --> <i>b</i>\n c &amp; &eacute;&#65;&#x42; &nope; < d' | striptags
        {'class': 'a"b', 'skip': none, 'gone': missing, 'n': 1} | xmlattr
        {'a': 1} | xmlattr(false)
        {'a b': 1} | xmlattr
        {'a b': 'c/d', 'é': 1} | urlencode
        [('a', 1), ('a', 2)] | urlencode
        rows | tojson
        rows | tojson(2)
        rows | tojson(indent=0)
        rows | tojson('\t')
        {2: 'a', 1.5: 'b', true: [1e16, -0.0, 2**64, (1,), {}, '\x7f\x00']} | tojson
        {none: 1} | tojson
        {(1,): 1} | tojson
        {'a': 1, 1: 1} | tojson
        ['nan' | float, 'inf' | float, '-inf' | float] | tojson
        modules.datetime.date(2020, 1, 2) | tojson
        '%s-%s' | format(1, 'a')
        '%(a)s' | format(a=1)
        '%s' | format(1, a=1)
    """
    compare(lines(cases), CONTEXT)


def test_tojson_gives_a_plain_string(render):
    assert render(["""{{ "'" + 'a' | tojson + "'" }}"""]) == [{"output": "'\"a\"'"}]


def test_dictsort_of_undefined_is_empty_while_parsing(render):
    assert render(["{{ graph.nodes | dictsort }}"], lenient=True) == [{"output": "[]"}]


def test_globals(compare):
    bounds = itertools.product([-3, 0, 4], [-5, 0, 7], [-2, 0, 1, 3])
    compare(f"{{% set r = range{b} %}}{{{{ r, r | list, r | length, r[-1], 1 in r, r == range(0) }}}}" for b in bounds)
    cases = """
        range(100000) | length
        range(100001)
        range(1.5)
        range(missing)
        range(-2**63, 2**63 - 1, 2**62) | list
        range(2, 9, 3).index(5), range(2, 9, 3).step, range(5)[1:3] | list
        dict([('a', 1)], b=2), dict({'a': 1}, a=2), dict(), dict.fromkeys('ab', 0)
        dict(1)
        namespace({'a': 1}, items=[2]), namespace(items=[2]).items, namespace(a=1)['a'], namespace().a
        cycler()
    """
    compare(lines(cases))
    compare(
        [
            "{% set c = cycler(1, 2) %}{{ c.next(), c.current, c.next(), c.next(), c.reset(), c.next(), c.items }}",
            "{% set j = joiner() %}{% set k = joiner(sep='|') %}{{ j(), j(), j(), k(), k() }}",
            "{% set ns = namespace() %}{% set ns.items = 1 %}{{ ns.items }}",
            "{% set d = {} %}{% set d.a = 1 %}",
        ]
    )


def test_lipsum(render):
    html, plain = render(expressions(["lipsum(2)", "lipsum(3, false, 4, 5)"]))
    assert re.fullmatch(r"<p>[A-Z][^<]+\.</p>\n<p>[A-Z][^<]+\.</p>", html["output"])
    assert [len(paragraph.split()) for paragraph in plain["output"].split("\n\n")] == [4, 4, 4]


@pytest.mark.parametrize(
    "expression",
    [
        "'a' | center(10**12)",
        r"'a\nb' | indent(10**12)",
        "[1] | batch(10**12, 0) | list",
        "[[1]] | tojson(10**12)",
        "'a'.ljust(2**62)",
        "'a'.zfill(10**12)",
        r"'\t'.expandtabs(10**12)",
        "'%999999999d' % 1",
        "'%.999999999d' % 1",
        "'%*s' % (-2**63, 1)",
        "'{:0999999999,}'.format(1)",
        "'{:.999999999f}'.format(1.5)",
        "('a' * 1000).replace('a', 'b' * 10**6)",
        "range(1000) | join('b' * 10**6)",
        "lipsum(10**12)",
        "range(10**12)",
        "modules.itertools.repeat(0) | select | first",
    ],
)
def test_what_would_blow_up_is_refused(render, expression):
    assert "limit" in render(expressions([expression]))[0]["error"]


def test_endless_nesting_is_refused(render, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # A list that holds itself is never freed.
    cyclic = "{% set a = [] %}{% do a.append(a) %}"
    chained = "{% set ns = namespace(g=[1]) %}{% for i in range(50000) %}{% set ns.g = ns.g | select %}{% endfor %}"
    for result in render([cyclic + "{{ a | tojson }}", cyclic + "{{ a | pprint }}", chained + "{{ ns.g | list }}"]):
        assert "nested deeper" in result["error"]
