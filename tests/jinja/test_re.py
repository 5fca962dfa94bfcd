"""`modules.re` against Python's."""

import json
import random

import pytest

words = str.split

PRELUDE = "{% set re = modules.re %}"
SUBJECTS = ["", "ab aB\nba_1 é٣ É\n", "aab{,2} a{ ] -\\ \x1c\u00a0K\u212a\t\x08"]


def quote(text):
    return json.dumps(text, ensure_ascii=False)


@pytest.fixture
def check(compare):
    return lambda expressions: compare(f"{PRELUDE}{{{{ [{each}] }}}}" for each in expressions)


def every_search(pattern, subject, flags="0"):
    arguments = f"{quote(pattern)}, {quote(subject)}, flags={flags}"
    return (
        f"re.finditer({arguments})|map(attribute='regs')|list, re.match({arguments}), re.fullmatch({arguments}), "
        f"re.split({arguments}), re.findall({arguments})"
    )


def test_syntax(check):
    patterns = words(r"""
        a . ^ $ ^.*$ \A \Z \z \b \B \w+ \W+ \d \D+ \s+ \S+ [\w-]+ [\W\d]+ [^\S\n] [^\W_]+ a{,2} a{2} a{1,} a{,} a{} a{
        a{1 a{x} a{2,1} a{1}{2} a** a*+ a+? a?? * ^* \b+ (?=a)* (a)|(b) (a)?b (a*)* (a*)+ (?:a|ab)(b|) (?>a+)b
        (?P<x>a)(?P=x) (a)\1 \1 (a\1) (a)\2 (a)\18 \0 \141 \400 \8 [\1] [\8] \x61 \x6 \u00e9 \U000000e9 \ud800 \e \h
        \p{L} \Q.\E \G \K \- \é []] [^]] [] [a [a-] [-a] [a-b-c] [b-a] [\w-z] [a-\d] [[:alpha:]] [\b] [\A] [\]\\]
        [K-a] ( ) (? (?P (?P<1>a) (?P<>a) (?<x>a) (?P<x>a)(?P<x>b) (?P=y) (?P>x) (?R) (?1) (*ANY)a (?|a) (?#note)a
        a(?#note)* (?#open (?<=a)b (?<!a)b (?<=a+)b (?!a). (a)?(?(1)b|a) (?P<x>a)?(?(x)b) (?(2)a)(b) (?(0)a)
        (a)(?(1)a|b|c) (?i)b (?i:b)a (?-i:b) a(?i) (?s). (?m)^. (?a)\w+ (?a:\w)\w .(?u:\w) (?au)a (?L)a (?i-i:a) (?-:a)
        (?-a:a) (?)a (?i)(?s)B. (?x:a#c) k é [é] (b)\1? a| |a ()
    """)
    patterns += ["\\", "a b", "a\\ b # note", "[ #]", "a # note\n b", "(?x) a +", "a{1, 2}", ""]
    flags = ["0", "re.I", "re.M + re.S", "re.X", "re.A + re.I"]
    check(every_search(pattern, "".join(SUBJECTS), each) for pattern in patterns for each in flags)
    check(every_search(pattern, subject) for pattern in patterns for subject in SUBJECTS[:2])


def random_pattern(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "é", ".", "[ab]", "[^a]", r"\w", r"\s", "A"]) + rng.choice(
            ["", "", "*", "+", "?", "*?"]
        )
    a, b = random_pattern(rng, depth - 1), random_pattern(rng, rng.randrange(depth))
    assertion = rng.choice(["^", "$", r"\b", r"\B", r"\Z", "(?<=a)", f"(?={b})", f"(?!{b})"])
    return rng.choice([a + b, f"{a}|{b}", f"({a}){b}", f"({a})?", f"(?:{a}b){{,2}}", a + assertion, assertion + a])


def test_random_patterns(check):
    rng = random.Random(1)
    check(
        every_search(
            random_pattern(rng, rng.randint(1, 3)),
            "".join(rng.choices("aaabbéA \n", k=rng.randrange(9))),
            rng.choice(["0", "re.I", "re.M", "re.S", "re.A"]),
        )
        for _ in range(800)
    )


def test_match_objects(check):
    uses = words("""
        group() group(1) group('n') group(0,2,'n') group(4) group(-1) group('x') group(none) groups() groups('-')
        groupdict() groupdict(default=0) span() span(2) span('n') start() start(3) end() end(1) end(9) string pos
        endpos lastindex lastgroup regs re re.pattern re.flags re.groups re.groupindex|dictsort
        expand('\\\\g<n>\\\\2|\\\\1')
    """)
    match = r"re.search('(é(?P<n>b+))(x)?', 'ééébbé')"
    check(f"{match}.{use}" for use in uses)
    check([f"{match}[0], {match}['n'], {match}[3], {match}[7], 1 if {match} else 0", "re.match('.*', 'é' * 80)"])
    check(f"re.match('{pattern}', 'ab').lastindex" for pattern in ["a", "(a)(b)", "((a)(b))", "(a)(c)?", "(a)()"])


def test_pattern_objects(check):
    bounds = ["", ", 1", ", 2, 4", ", -5, 99", ", 9", ", endpos=2", ", pos=3"]
    check(
        f"re.compile('{pattern}').{call}('éabéb'{each})"
        for pattern in ["^.", "b$", "(?<=é).", ".+", ""]
        for call in ["search", "match", "fullmatch", "findall"]
        for each in bounds
    )
    check(
        words("""
            re.compile('a',re.I+re.S+re.X+re.M) re.compile('(?a)a').flags re.compile('a')==re.compile('a')
            re.compile(1) re.compile('a')==re.compile('a',re.I) re.compile(re.compile('a'))
            re.compile(re.compile('a'),re.I) re.purge() re.compile('a',re.L) re.compile('a',re.A+re.U)
            re.search(re.compile('A',re.I),'a') re.search('a',none) re.search('a',1) re.search('a',nothing)
            re.search('a') re.compile('a').sub('b','aaa',2) re.compile('a').split('bab',1)
            re.compile('a').subn(repl='b',string='aa') re.compile('.').search('éab',1,2).endpos
            re['findall']('a','aa') [re.I+0,re.L+0,re.M+0,re.S+0,re.U+0,re.X+0,re.A+0,re.NOFLAG+0]
            re.split(',','a,b,c',maxsplit=-1)
        """)
    )
    check([f"re.escape({quote(''.join(map(chr, range(1, 128))) + 'é')})"])


def test_replacements(check):
    templates = words(r"""
        x \1\2 \g<0> \g<1>0 \g<n> \g<x> \g<3> \g<> \g<1 \g \3 \10 \0 \07 \101 \1a \400 \n\t\b\a \\ \\1 \- \é \d \x41
        $1
    """)
    check(f"re.subn('(?P<n>a)(b)?', {quote(each)}, 'éab a')" for each in [*templates, "", "\\"])
    check(f"re.sub('{pattern}', '-', 'abxd', {count})" for pattern in ["x*", "", "$", "|b"] for count in (0, 2, -1))
    check(["re.sub('a', 1, 'a')", r"re.sub('x', '\\9', 'a')", "re.sub('A', 'b', 'aa', re.I)"])


def test_macros_as_replacements(compare):
    bodies = ["{{ m.group()|upper }}{{ m.span() }}", r"\1", "{{ re.sub('.', '<\\\\g<0>>', m[0]) }}", "{{ 1 / 0 }}"]
    compare(
        f"{PRELUDE}{{% macro f(m) %}}{body}{{% endmacro %}}{{{{ re.sub('[a-z]+', f, 'é ab é c') }}}}" for body in bodies
    )


def test_long_subjects(check):
    check(
        [
            "re.findall('b', 'éb ' * 100000, re.I)|length",
            "re.sub(' *', '-', 'é ' * 100000)|length",
            "re.finditer('b', 'éb' * 50000)|map(attribute='regs')|list|last",
            r"re.search('(?:.|\\n)*z', 'a\n' * 100000 ~ 'z').span()",
            r"re.fullmatch('(.|\\n)*', 'a\n' * 100000).span(1)",
        ]
    )


@pytest.mark.parametrize("size", [40, 5000])
def test_catastrophic_backtracking_is_refused(render, size):
    (result,) = render([f"{{{{ modules.re.search('(a+)+$', 'a' * {size} ~ '!') }}}}"])
    assert "'(a+)+$' backtracks too much" in result["error"]


def test_what_pcre_cannot_do_is_refused_by_name(render):
    refusals = {r"\N{EM DASH}": "not supported", "a{70000}": "too big", "(" * 999 + ")" * 999: "nested"}
    results = render([f"{{{{ modules.re.compile({quote(pattern)}) }}}}" for pattern in refusals])
    for reason, result in zip(refusals.values(), results, strict=True):
        assert reason in result["error"]
