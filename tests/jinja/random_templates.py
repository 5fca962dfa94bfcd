"""Random templates, most of which render: each expression is built for the type that its place needs."""

import random
import re

CONTEXT = {"i": 4, "s": "Ab ç", "l": [3, 1, 2], "d": {"a": 1, "b": 2}, "u": "global"}

# In a form, <x> stands for another expression or statement of that kind, and <I>, <S> and <U> for a variable.
# The variables u, v and w hold anything or nothing, which is what shows a mistake in scoping.
LEAVES = {
    "int": ["0", "1", "2", "7", "(-3)", "<I>", "<I>", "ns.n"],
    "float": ["0.5", "2.0", "1e-5", "1.25e20"],
    "str": ["''", "'a'", '"b c"', r"'x\ty'", "' é,Z '", "<S>", "<S>"],
    "bool": ["true", "false", "<U>", "(<U> is defined)"],
    "list": ["[1]", "[2, 0, 2]", "l"],
    "dict": ["{}", "d"],
    "any": ["none", "<U>", "<U>", "<U>", "<int>", "<str>"],
    "body": ["text", " ", "\n", " \n ", "{{ <any> }}", "{{ <U> }}", "{% set <U> = <any> %}", "{# note #}"],
}
FORMS = {
    "int": [
        *("<int> + <int>", "<int> - <int>", "<int> * <int>", "(<int>) // 3", "(<int>) % -4", "(<int>) ** 2"),
        *("(<int>) * 10 ** 18", "-<I>", "(<int>)|abs", "(<list>)|length", "(<str>)|length", "(<list>)|sum"),
        *("(<list>)[0]", "(<list>)|max", "(<dict>).get('a', 5)", "(<str>).find('b')", "(<float>)|int"),
        "(<int> if <bool> else <int>)",
    ],
    "float": ["<float> + <int>", "<float> * <float>", "(<int>) / 8", "(<float>) // 0.3", "(<float>) % 0.7"],
    "str": [
        *("(<any>) ~ (<any>)", "(<str>) + (<str>)", "(<str>) * 2", "(<str>)|upper", "(<str>)|trim", "(<any>)|string"),
        *("(<list>)|join(<str>)", "(<str>).lower()", "(<str>).replace('a', <str>)", "(<str>)[1:]", "(<str>)[::-2]"),
        *("('%s-%d' % (<any>, <int>))", "'{}:{k}'.format(<any>, k=<int>)", "(<dict>)|tojson|length|string"),
        *("m(<any>)", "m(b=<any>)", "m(*(<list>)[:2])", "(<str> or <str>)"),
    ],
    "bool": [
        *("<bool> and <bool>", "<bool> or <bool>", "not <bool>", "<int> < <int> <= <float>", "(<any>) == (<any>)"),
        *("<str> > <str>", "<list> >= <list>", "<int> in <list>", "<str> not in <str>", "(<str>) in <dict>"),
        *("(<any>) is string", "(<any>) is not none", "(<int>) is divisibleby 2", "(<str>).startswith('a')"),
    ],
    "list": [
        *("[<int>, <int>]", "<list> + <list>", "(<list>)|sort", "(<list>)[::-1]", "(<list>)|reverse|list"),
        *("(<list>)|map('abs')|list", "(<list>)|unique|list", "range(1, 4)|list"),
    ],
    "dict": ["{'a': <int>, <str>: <int>}", "dict(<dict>, c=<int>)", "dict(z=<int>, **d)"],
    "any": [
        *("<int>", "<float>", "<str>", "<bool>", "<list>", "<dict>", "(<any>, <any>)", "[<any>]", "(<any> if <bool>)"),
        *("(<dict>).b", "(<list>)[<int>]", "<U>|default(<any>)", "(<str>).split()", "(<dict>).items()|list"),
    ],
    "body": [
        *["<body><body>"] * 6,
        *["<body><body><body>"] * 4,
        *("{{ <any> }}", "{% set <I> = (<int>) % 100 %}", "{% set <S> = (<str>)[:9] %}", "{% set <U> = <any> %}"),
        *("{% set <U>, <U> = <any>, <any> %}", "{% set ns.n = (<int>) % 100 %}", "{% print <any> %}"),
        "{% do l.append(l.pop(0)) %}",
        "{% raw %} {{ <U> }} {% endraw %}",
        "{% if <bool> %}<body>{% endif %}",
        "{% if <bool> %}<body>{% elif <bool> %}<body>{% else %}<body>{% endif %}",
        "{% for <I> in (<list>)[:3] %}<turn>{% endfor %}",
        "{% for <U> in (<list>)[:3] if <bool> %}<turn>{% else %}<body>{% endfor %}",
        "{% for <S>, <U> in (<dict>).items() %}<turn><turn>{% endfor %}",
        "{% for <U> in [1, 2] recursive %}<body>{{ loop([3]) if loop.depth < 2 }}{% endfor %}",
        "{% with <U> = <any>, <I> = <int> %}<body>{% endwith %}",
        "{% set <U> %}<body>{% endset %}",
        "{% set <S> | trim | truncate(9) %}<body>{% endset %}",
        "{% filter upper %}<body>{% endfilter %}",
        "{% macro f<N>(<U>, p=<any>) %}<body>{{ p }}{% endmacro %}<body>{{ f<N>(<any>) }}",
        "{% macro f<N>() %}{{ varargs, kwargs }}<body>{% endmacro %}{{ f<N>(<any>, k=<any>) }}<body>{{ f<N>() }}",
        "{% call(<U>) twice(<any>) %}<body>{% endcall %}",
    ],
    "turn": [
        *("<body>", "<turn><turn>", "<turn><turn>", "{{ loop.index, loop.last }}", "{{ loop.revindex0 }}"),
        *("{{ loop.changed(<int>) }}", "{{ loop.cycle(<any>, 1) }}", "{% with %}<turn>{% endwith %}"),
        *("{% if <bool> %}<body>{% break %}{% endif %}", "{% if <bool> %}{% continue %}{% endif %}<body>"),
        "{% set <U> %}<turn>{% endset %}",
    ],
}
VARIABLES = {"I": "ij", "S": "st", "U": "uvw"}
PRELUDE = (
    "{% set j, t, ns = 2, 'q', namespace(n=1) %}"
    "{% macro m(a=0, b=a) %}({{ a }} {{ b }} {{ u }}){% endmacro %}"
    "{% macro twice(x) %}{{ caller(x) }}|{{ caller() }}{% endmacro %}"
)
JUNK = [*"{}%#()[]'\"\\|.,:=*-+~\n\0é", "{{", "}}", "{%", "%}", " if ", " else ", "loop", "caller", "return", "9" * 30]


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.macros = 0

    def template(self):
        text = PRELUDE + "".join(self.expand("body", 3) for _ in range(2))
        return re.sub(r"\{[{%] | [%}]\}", self.control_whitespace, text)

    def mutant(self):
        """A template with a few of its pieces dropped, repeated or replaced."""
        pieces = re.findall(r"\w+|\W", self.template())
        for _ in range(self.random.randint(1, 3)):
            at = self.random.randrange(len(pieces))
            pieces[at] = self.random.choice(["", self.random.choice(pieces), self.random.choice(JUNK)])
        return "".join(pieces)

    def control_whitespace(self, match):
        return match[0].replace(" ", self.random.choice([" "] * 4 + [" -" if match[0][0] == " " else "- "]))

    def expand(self, kind, depth):
        if kind in VARIABLES:
            return self.random.choice(VARIABLES[kind])
        if depth <= 0 or self.random.random() < 0.15:
            form = self.random.choice(LEAVES["body" if kind == "turn" else kind])
        else:
            form = self.random.choice(FORMS[kind])
        self.macros += 1
        form = form.replace("<N>", str(self.macros))
        return re.sub(r"<(\w+)>", lambda match: self.expand(match[1], depth - 1), form)
