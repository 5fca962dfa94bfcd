"""`modules.itertools` against Python's."""

import pytest

words = str.split

PRELUDE = "{% set it = modules.itertools %}{% macro pair(a, b) %}{{ a }}.{{ b }}{% endmacro %}"


@pytest.fixture
def check(compare):
    """Compares the first items of each iterator."""
    return lambda calls: compare(f"{PRELUDE}{{{{ it.islice(it.{call}, 130)|list }}}}" for call in calls)


def test_each_function(check):
    check(
        words("""
            count() count(5,-2) count(0.5,step=0.25) count(2**63-2) count('a') cycle('abc') cycle([]) cycle(1)
            cycle(it.count()) repeat(none) repeat('a',3) repeat('a',times=-1) repeat('a',none) accumulate([1,2,3])
            accumulate([]) accumulate('abc') accumulate(it.count()) accumulate([1,2],initial=10)
            accumulate([],initial=1) accumulate([1,'a']) accumulate('abc',pair) accumulate([1,2],func=pair,initial=0)
            chain() chain('ab',[],{'k':1},it.count()) chain([1],2) chain(a=1) compress('abcd',[1,0,'x'])
            compress(it.count(),it.cycle([0,1])) starmap(pair,[(1,2),'ab']) starmap(pair,[1]) zip_longest()
            zip_longest('abc',[1]) zip_longest('a',it.count(),fillvalue=0) zip_longest('a',fill=0) tee('abc')[1]
            tee(it.count(),3)[2] tee('a',0) tee('a',-1) product() product('ab',[1,2,3]) product('ab',[])
            product([],repeat=0) product('ab','c',repeat=2) product('ab',repeat=-1) product(range(100),repeat=9)
            permutations(range(50)) permutations('abc',none) combinations('abc') combinations(range(1000),9)
        """)
    )


def test_selections_of_every_small_size(check):
    check(
        f"{function}(range({size}), {width})"
        for function in ["permutations", "combinations", "combinations_with_replacement"]
        for size in range(6)
        for width in range(-1, 7)
    )


def test_islice_reads_no_more_than_python(compare):
    bounds = ["0", "3", "none", "-1", "2, 5", "5, 2", "2, none", "none, none, 3", "1, 6, 4", "20, 30", "0, 5, 0", "1.0"]
    compare(
        f"{PRELUDE}{{% set source = it.chain(range(9)) %}}{{{{ it.islice(source, {each})|list }}}}{{{{ source|list }}}}"
        for each in bounds
    )


def test_iterators_in_loops(compare):
    bodies = [
        "{% for n in it.count(1) %}{{ n }}{% if n == 3 %}{% break %}{% endif %}{% endfor %}",
        "{% for a, b in it.product('ab', 'cd') %}{{ a }}{{ b }}{{ ',' if not loop.last }}{% endfor %}",
        "{% set a, b = it.tee(it.chain('abc')) %}{{ a|first }}{{ b|list }}{{ a|list }}{{ a|list }}",
    ]
    compare(PRELUDE + body for body in bodies)


def test_endless_work_is_refused(render):
    refusals = {
        "{{ it.compress(it.repeat(1), it.repeat(0))|first }}": "compress() passed over",
        "{{ it.islice(it.repeat(1), 10**15, none)|first }}": "islice() passed over",
        "{{ it.product('ab', repeat=10**12) }}": "items",
        "{% set n = namespace(c=[]) %}{% for i in range(5000) %}{% set n.c = it.chain(n.c) %}{% endfor %}": "1000",
    }
    for reason, result in zip(refusals.values(), render([PRELUDE + each for each in refusals]), strict=True):
        assert reason in result["error"]
