"""The reading of text as a Python literal, against `ast.literal_eval`."""

import ast
import random
import warnings

TEXTS = [
    *("1", " -1.5e3 ", "+ 2", "1_000", "0x1F", "0o7", "0b1", "007", "00", "1.", ".5", "1e", "1__0", "1" * 30, "--1"),
    *("True", "None", "true", "-True", "nan", "set()", "{1}", "1 + 2", "a.b", "", " ", "1 2", "2020-01-02", "1\n2"),
    *("[1, [2, 'a'],]", "(1)", "(1,)", "()", "1, 2", "1,", "[,]", "{'a': {1: None},}", "{[]: 1}", "[1,\n # c\n 2]\n"),
    *("'a' \"b\"", "'''a\n'b'''", "'a\nb'", r"'\n\x41\101\u00e9\q'", r"r'\n\''", r"b'a\xff'", "b'a' 'b'", r"'\x4'"),
    *("f'a'", "'a", "[" * 201 + "]" * 201, "[" * 50 + "]" * 50),
]


def evaluated(text):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return repr(ast.literal_eval(text))
    except (ValueError, SyntaxError, TypeError):
        return repr(text)


def test_literals(render):
    rng = random.Random(1)
    parts = [*"[](),, 10-_e", "'a'", "1.5", "None", "{'k':", "}"]
    texts = TEXTS + ["".join(rng.choices(parts, k=rng.randrange(1, 7))) for _ in range(3000)]
    results = render([f"{{{{ (blank ~ {text!r}) | as_native }}}}" for text in texts], {"blank": ""}, native=True)
    assert [t for t, result in zip(texts, results, strict=True) if result.get("output") != evaluated(t)] == []
