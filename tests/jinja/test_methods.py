"""The methods of strings, numbers and containers, against Python."""

import itertools
import json
import random
import unicodedata

import pytest

PARTS = [*"aabB1 ,-+_\n\téßΣ😀", "ab", "\r\n", "\u2003", "ǅ"]
PLAIN_METHODS = """capitalize casefold lower swapcase title upper isalnum isalpha isascii isdecimal isdigit isidentifier
    islower isnumeric isprintable isspace istitle isupper strip lstrip rstrip split rsplit splitlines expandtabs encode
"""
# t is a text, c one character, n a small integer, b a bound of a slice, s a separator or None.
SIGNATURES = {
    "t tb tbb": "find rfind index rindex count startswith endswith",
    "t": "partition rpartition removeprefix removesuffix join",
    "s": "strip lstrip rstrip",
    "s sn": "split rsplit",
    "n nc nt": "center ljust rjust",
    "n": "zfill expandtabs splitlines",
    "tt ttn": "replace",
}


def text(rng, longest):
    return "".join(rng.choices(PARTS, k=rng.randrange(longest)))


def argument(rng, kind):
    number = rng.randrange(-6, 12)
    short = text(rng, 3)
    choices = {"t": [short], "c": "*é", "n": [number], "b": [number, number, None], "s": [short, None]}
    return repr(rng.choice(choices[kind]))


def test_string_methods_without_arguments(compare):
    rng = random.Random(1)
    compare(f"{{{{ {text(rng, 6)!r}.{name}() }}}}" for name in PLAIN_METHODS.split() for _ in range(60))


@pytest.mark.parametrize("signatures", SIGNATURES)
def test_string_methods_with_arguments(compare, signatures):
    rng = random.Random(2)
    cases = itertools.product(SIGNATURES[signatures].split(), signatures.split(), range(80))
    compare(
        f"{{{{ {text(rng, 12)!r}.{name}({', '.join(argument(rng, kind) for kind in kinds)}) }}}}"
        for name, kinds, _ in cases
    )


def test_case_and_class_of_the_common_scripts(render):
    codes = [*range(0x600), *range(0x1E00, 0x1F80), *range(0x2000, 0x2100), *range(0xFB00, 0xFB07), 0x4E09, 0x1F600]
    # U+0149 and U+0345 are irregular: one is deprecated, and the other a combining mark with a capital.
    characters = [chr(code) for code in codes if unicodedata.category(chr(code)) != "Cn" and code not in (0x149, 0x345)]
    names = [
        "upper",
        "lower",
        "title",
        "swapcase",
        "casefold",
        "isalpha",
        "isdigit",
        "isnumeric",
        "isspace",
        "islower",
        "isupper",
        "isprintable",
    ]
    templates = [f"{{% for c in characters %}}{{{{ c.{name}() | tojson }}}}\n{{% endfor %}}" for name in names]
    for name, result in zip(names, render(templates, {"characters": characters}), strict=True):
        ours = [json.loads(line) for line in result["output"].splitlines()]
        assert [c for c, got in zip(characters, ours, strict=True) if got != getattr(c, name)()] == [], name


def test_other_methods_of_strings_and_numbers(compare):
    cases = r"""
        'abc'.startswith(('x', 'ab')), 'abc'.endswith(())
        'abc'.startswith(['a'])
        ('éab' * 20 ~ 'x').rfind('abé' * 6), ('ab' * 20).rfind('c' * 17)
        'a b c'.split(maxsplit=1), 'aaa'.rsplit(sep='aa')
        ','.join([1])
        ','.join(missing)
        ','.join(none)
        'a'.replace('a', none)
        'a'.replace('a', missing)
        'a'.upper(1)
        'abcé'.translate(''.maketrans('aé', 'xy', 'c'))
        'abc'.translate(''.maketrans({'a': 'one', 'b': none, 99: 233}))
        ''.maketrans('ab', 'c')
        'é\'\n'.encode(), 'é'.encode('latin-1'), 'é'.encode('UTF8').hex(), 'ab'.encode().hex(':')
        'aé'.encode('ascii')
        'aé'.encode('ascii', 'ignore').decode(), 'aé'.encode('ascii', errors='replace')
        'é€'.encode('ascii', 'backslashreplace'), 'é'.encode('ascii', 'xmlcharrefreplace')
        'é'.encode().decode('latin1'), 'é'.encode('latin1').decode(errors='replace')
        'é'.encode('latin1').decode()
        'é'.encode() | list, 'é'.encode() | length, 'a'.encode() + 'b'.encode() == 'ab'.encode()
        (255).bit_length(), (-5).bit_count(), (0).bit_length(), true.conjugate(), (7).as_integer_ratio()
        2.0.is_integer(), 2.5.is_integer(), 0.1.as_integer_ratio(), 1e30.as_integer_ratio(), 2.5.conjugate()
        0.1.hex(), (-0.0).hex(), 5e-324.hex(), 1e300.hex()
    """
    compare("{{ " + line.strip() + " }}" for line in cases.strip().splitlines())


def changes(initial, calls):
    return [f"{{% set x = {initial} %}}{{% set alias = x %}}{{{{ x.{call} }}}} {{{{ alias }}}}" for call in calls]


def test_list_and_tuple_methods(compare):
    calls = ["append(x | length)", "extend(x)", "extend('ab')", "extend(none)", "extend(missing)", "clear()", "copy()"]
    calls += ["reverse()", "sort()", "sort(reverse=true)", "sort(true)", "pop()", "pop(none)", "count(1)", "append()"]
    for n in range(-6, 7):
        calls += [
            f"pop({n})",
            f"insert({n}, 'x')",
            f"remove({n})",
            f"index({n})",
            f"index(1, {n})",
            f"index(1, 1, {n})",
        ]
    for initial in ("[]", "[3, 1, 2, 1.0]", "(3, 1)"):
        compare(changes(initial, calls))


def test_sort_with_a_key(compare):
    compare(
        [
            "{% macro last(s) %}{{ s[-1] }}{% endmacro %}{% set x = ['az', 'ba'] %}{% do x.sort(key=last) %}{{ x }}",
            "{% set x = [2, 1] %}{% macro grow(s) %}{% do x.append(0) %}{% endmacro %}{% do x.sort(key=grow) %}",
        ]
    )


def test_sorting_without_an_order_keeps_every_item(compare):
    compare(["{{ ((['nan', 3, 1, 'nan', 2] * 40) | map('float') | sort | map('string') | sort) }}"])


def test_dict_methods(compare):
    calls = ["keys()", "values()", "items()", "popitem()", "clear()", "copy()", "fromkeys([1, 2])", "update(x)"]
    calls += ["update({'c': 3}, a=0)", "update([('z', 1)])", "update(x.items())", "update(1)", "update()", "get([])"]
    for name, key in itertools.product(["get", "pop", "setdefault"], ["'a'", "'z'", "1.0", "none", "missing"]):
        calls += [f"{name}({key})", f"{name}({key}, 9)"]
    for initial in ("{}", "{'a': 1, 1: 2}"):
        compare(changes(initial, calls))


def test_dict_views(compare):
    uses = ["v", "v | length", "v | list", "v[0]", "'a' in v", "2 in v", "('a', 1) in v", "v == d.keys()", "v | last"]
    uses += ["v is sequence", "v is mapping", "v + v", "v | tojson", "v == ['a', 'b']", "v.isdisjoint(['a'])"]
    compare(
        f"{{% set d = {{'a': 1}} %}}{{% set v = d.{view}() %}}{{% do d.update(b=2) %}}{{{{ {use} }}}}"
        for view in ("keys", "values", "items")
        for use in uses
    )


def test_sets(compare):
    """Jinja has no literal for a set, but a difference of keys is one. Small integers come in order in Python."""

    def set_of(items):
        return f"(dict.fromkeys({items}).keys() - [])"

    calls = ["add(4)", "add(1)", "add([])", "discard(1)", "discard(9)", "remove(1)", "remove(9)", "pop()", "clear()"]
    calls += ["copy()", "union()", "union([4], [5])", "intersection([1, 2], [2])"]
    names = "union intersection difference symmetric_difference issubset issuperset isdisjoint update"
    names += " intersection_update difference_update symmetric_difference_update"
    calls += [f"{name}({other})" for name in names.split() for other in ("[]", "[2, 5]", "[1, 2, 3, 4]", "x", "1")]
    compare(changes(set_of([1, 2, 3]), calls) + changes(set_of([]), calls))
    nested = [set_of(items) for items in ([], [1], [1, 2])]
    operators = ["-", "==", "!=", "<", "<=", ">", ">=", "+"]
    compare(f"{{{{ {a} {op} {b} }}}}" for a, op, b in itertools.product(nested, operators, [*nested, "[1]"]))
