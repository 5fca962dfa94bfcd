"""`%` and `str.format`, against Python."""

import random

VALUES = ["0", "7", "-1234567", "65", "2**70", "true", "none", "'é'", "'text'", "[1]", "missing"]
VALUES += ["0.0", "-0.0", "0.5", "-0.00001234", "100.0", "1234567.891", "1e16", "1e-7", "999999.5", "-(inf | float)"]
CONTEXT = {"inf": "inf"}


def pick(rng, *columns):
    return "".join(rng.choice(column) for column in columns)


def test_format_specs(compare):
    rng = random.Random(1)
    columns = [
        ["", "", "", "<", ">", "^", "=", "*^", "é>", "0=", "0<"],
        ["", "", "", "+", "-", " "],
        [""] * 9 + ["z"],
        ["", "", "", "#"],
        ["", "", "0"],
        ["", "1", "8", "13"],
        ["", "", "", ",", "_"],
        ["", "", "", ".0", ".1", ".3", ".20"],
        ["", "", "", *"bcdeEfFgGnosxX%"],
    ]
    compare((f"{{{{ '{{:{pick(rng, *columns)}}}'.format({rng.choice(VALUES)}) }}}}" for _ in range(4000)), CONTEXT)


def test_percent_conversions(compare):
    rng = random.Random(2)
    flags = ["", "", *"-+ #0"]
    columns = [flags, flags, ["", "1", "9"], ["", "", ".", ".0", ".3", ".12"], "sracdiuoxXeEfFgG"]
    compare((f"{{{{ '<%{pick(rng, *columns)}>' % ({rng.choice(VALUES)},) }}}}" for _ in range(2000)), CONTEXT)


def test_percent_arguments(compare):
    formats = ["", "a", "%", "%%", "%s", "%s %s", "%(a)s %(b)03d", "%(a)s %s", "%(a", "%*d", "%.*f", "%ld", "%y", "%5%"]
    values = ["1", "'a'", "()", "(1,)", "(-4, 2)", "(1, 2, 3)", "[1, 2]", "{}", "{'a': 'x', 'b': 2}", "none", "missing"]
    compare(f"{{{{ {text!r} % {value} }}}}" for text in formats for value in values)


def test_replacement_fields(compare):
    formats = ["{} {}", "{1}{0}{1}", "{} {0}", "{0} {}", "{9}", "{a}", "{z}", "{{}}", "{{{0}}}", "{", "}", "{0", "{0}}"]
    formats += ["{d[k]}", "{d.k}", "{d[0]}", "{l[1]}", "{l[9]}", "{0!r:>6}", "{0!a}", "{0!s}", "{0!x}", "{0!}", "{d.}"]
    formats += ["{:>{}}", "{a:{f}^{1}}", "{a:{1:{1}}}", "{a:.}", "{a:dd}", "{ }", "{l[0}", "{t:%Y/%m}", "{t}", "{0:}"]
    keywords = "a=1.5, f='*', d={'k': 1}, l=[1, 2], t=modules.datetime.date(2020, 1, 2)"
    compare(f"{{{{ {text!r}.format('é', 5, {keywords}) }}}}" for text in formats)
    compare(f"{{{{ {text!r}.format_map(dict({keywords})) }}}}" for text in formats)
