"""`modules.datetime` against Python's."""

import itertools
import random
import time

import pytest

words = str.split

PRELUDE = (
    "{% set m = modules.datetime %}{% set D = m.date %}{% set DT = m.datetime %}{% set T = m.time %}"
    "{% set TD = m.timedelta %}{% set pytz = modules.pytz %}"
)
DATES = ["D(2024, 2, 29)", "D(1, 1, 1)", "D(9999, 12, 31)", "D(1969, 12, 31)", "D(2021, 1, 3)", "D(987, 6, 5)"]
TIMES = [
    "T()",
    "T(23, 59, 59, 999999)",
    "T(1, 2, 3, fold=1)",
    "T(12, 30, tzinfo=pytz.utc)",
    "T(14, 30, 0, 0, pytz.FixedOffset(120))",
    "T(12, 30, tzinfo=pytz.timezone('Europe/Paris'))",
]
DATETIMES = [
    "DT(2024, 2, 29)",
    "DT(2024, 2, 29, 13, 5, 9, 120)",
    "DT(1969, 12, 31, 23, 59, 59, 500000)",
    "DT(2024, 2, 29, 12, tzinfo=pytz.utc)",
    "DT(2024, 2, 29, 12, fold=1, tzinfo=pytz.FixedOffset(-90))",
    "pytz.timezone('Europe/Paris').localize(DT(2024, 2, 29, 13))",
    "pytz.timezone('America/New_York').localize(DT(2024, 7, 4, 0, 0, 1))",
    "DT.fromisoformat('2000-01-01T00:00:00+05:30:15')",
]
DURATIONS = [
    "TD()",
    "TD(1)",
    "TD(hours=-1)",
    "TD(weeks=2, minutes=3, milliseconds=4)",
    "TD(microseconds=5)",
    "TD(-2, 3, 7)",
    "TD.max",
    "TD.min",
]


@pytest.fixture
def check(compare):
    return lambda expressions: compare(f"{PRELUDE}{{{{ [{each}] }}}}" for each in expressions)


def test_attributes_and_methods(check):
    uses = words("""
        year month day hour minute second microsecond tzinfo fold days seconds microseconds min max resolution
        weekday() isoweekday() isocalendar() isocalendar().week isocalendar()[0] isocalendar()|list toordinal()
        ctime() timetuple() timetuple().tm_yday timetuple()[:3]|list utctimetuple() date() time() timetz() timestamp()
        utcoffset() dst() tzname() total_seconds() isoformat() isoformat('_') isoformat('é','minutes') isoformat('ab')
        isoformat(timespec='hours') isoformat(timespec='seconds') isoformat(timespec='milliseconds')
        isoformat(timespec='microseconds') isoformat(timespec='days') replace() replace(year=2023) replace(day=1)
        replace(2020,1,2) replace(hour=24) replace(tzinfo=none) replace(tzinfo=pytz.utc) replace(tzinfo='UTC')
        replace(fold=0) replace(minute=1.0) replace(days=1) astimezone(pytz.utc)
        astimezone(pytz.timezone('Asia/Kolkata')) astimezone(1) weekday(1) fromordinal(700000)
    """)
    values = DATES + TIMES + DATETIMES + DURATIONS
    check(f"{value}.{use}" for value in values for use in uses)
    check(f"{value}, {value}|string, '{{}}'.format({value}), 1 if {value} else 0" for value in values)


def test_operators(check):
    values = DATES[:3] + TIMES + DATETIMES + DURATIONS
    check(
        f"{a} {operator} {b}"
        for a, b in itertools.product(values, repeat=2)
        for operator in ["+", "-", "<", "=="] + (["/", "//", "%", "*", ">="] if "TD" in a and "TD" in b else [])
    )
    numbers = ["0", "2", "-3", "0.5", "-1e-3", "1e30", "true", "10**20", "0.0", "'a'", "none"]
    for template in ["{0} * {1}", "{1} * {0}", "{0} / {1}", "{0} // {1}", "{1} / {0}", "{0} + {1}"]:
        check(template.format(duration, number) for duration in DURATIONS for number in numbers)
    check(f"-{each}, +{each}, {each}|abs" for each in DURATIONS)
    check([f"[{', '.join(values)}]|unique|list", f"[{', '.join(DATES)}]|sort", "{D(2020, 1, 1): 1}[D(2020, 1, 1)]"])


def test_constructors_and_class_methods(check):
    check(
        words("""
            D(2023,2,29) D(0,1,1) D(10000,1,1) D(2020,13,1) D(2020,1) D(2020,1,1,1) D('2020',1,1) D(2020.0,1,1)
            D(day=1,month=2,year=3) D(true,1,1) D(2**70,1,1) DT(2020,1,1,24) DT(2020,1,1,0,60) DT(2020,1,1,0,0,60)
            DT(2020,1,1,0,0,0,1000000) DT(2020,1,1,fold=2) DT(2020,1,1,tzinfo=1) DT(2020,1,nothing) T(-1) T(minute=5)
            D DT T TD m.tzinfo D==D D==DT D.min D.max DT.min DT.max T.min T.max TD.resolution D.resolution
            D.fromordinal(0) D.fromordinal(1) DT.fromordinal(3652059) D.fromordinal(3652060) D.fromordinal(2**62)
            D.fromisocalendar(2020,53,7) D.fromisocalendar(2021,53,1) DT.fromisocalendar(1,1,1)
            D.fromisocalendar(2020,1,0) D.fromisocalendar(9999,52,7) DT.combine(D(2020,1,2),T(3,4))
            DT.combine(DT(2020,1,2,9),T.max,pytz.utc) DT.combine(D.min,T(tzinfo=pytz.utc)) DT.combine(D.min,D.min)
            DT.utcfromtimestamp(-1.5) DT.utcfromtimestamp(1e18) DT.utcfromtimestamp(0.0000005)
            DT.utcfromtimestamp(1700000000123) DT.utcfromtimestamp('1')
            DT.fromtimestamp(1720000000.25,pytz.timezone('US/Pacific')) DT.fromtimestamp(0,tz=pytz.utc)
            D.fromtimestamp(-0.5) DT.strftime(DT(2020,1,2),'%Y') D.isoformat(DT(2020,1,2)) DT.strftime('x','%Y')
            DT.isoformat() DT.year() D.now() TD.total_seconds(TD(1)) TD(1e9) TD(999999999,86400) TD(days='1')
            TD(days=none) TD(months=1) TD(seconds=2**80) TD(microseconds=0.5) TD(microseconds=1.5)
            TD(microseconds=-0.5) TD(microseconds=2.5) TD(true) TD(days=10**12,weeks=-(10**12//7)) m['date'](2020,1,1)
        """)
    )


def test_timedelta_from_floats(check):
    rng = random.Random(1)
    units = ["days", "seconds", "microseconds", "milliseconds", "minutes", "hours", "weeks"]
    amounts = [[f"{unit}={round(rng.uniform(-99, 99), rng.randrange(8))}" for unit in units] for _ in range(200)]
    check(f"TD({', '.join(rng.sample(each, rng.randint(1, 3)))}) * {rng.uniform(-9, 9)}" for each in amounts)


def test_calendar_of_random_days(check):
    rng = random.Random(2)
    days = [f"D.fromordinal({rng.randrange(1, 3652000)})" for _ in range(100)]
    days += [f"(D({year}, 1, 1) + TD({shift}))" for year in range(1999, 2028) for shift in (-3, -1, 0, 2)]
    check(f"{day}.timetuple(), D.fromisocalendar(*{day}.isocalendar()), {day}.isocalendar()" for day in days)


def test_strftime(check):
    formats = [f"%{letter}" for letter in "aAbBcCdDeFfgGhHIjklmMnpPrRsStTuUVwWxXyYzZ%Q"]
    formats += ["", "%", "é %-d %_m %-H %^b %010Y", "%%f %%%z", "%Y%m%d_%H%M%S.%f", "%c" * 40]
    values = [DATES[0], DATES[-1], *TIMES[1:], *DATETIMES]
    check(f"{value}.strftime('{each}')" for value in values for each in formats)
    check(f"'{{:%d.%m.%Y %H}}'.format({value})" for value in values)


def test_fromisoformat(check):
    days = words("""
        2024-02-29 20240229 2024-W09-4 2024W094 2024-W09 2024W09 2023-02-29 2024-0229 2024-2-9 0000-01-01 2021-W53-1
        24-02-29 ２０２４-02-29
    """)
    clocks = words("""
        01 01:02 0102 01:02:03 010203 01:02:03.4 01:02:03,456 01:02:03.1234567 24:00 01:60 1:02 01:0203 01:02:03.
        01:02Z 01:02+00:00 01:02-0530 01:02:03.5+05 01:02+05:30:15.5 01:02+24:00 01:02z 01:02+5 T01:02
    """)
    clocks += ["", "01:02:03 +02:00", "01:02 UTC"]
    check(f"{kind}.fromisoformat('{text}')" for kind in ["D", "DT"] for text in [*days, "", "2024-02-29T01"])
    check(f"T.fromisoformat('{clock}')" for clock in clocks)
    check(f"DT.fromisoformat('{day}{gap}{clock}')" for day in days[:4] for gap in "T é" for clock in clocks)


def test_strptime(check):
    cases = {
        "%Y-%m-%d": ["2024-02-29", "2024-2-9", "2023-02-29", "2024-02-29 ", "24-02-29", "2024-13-01", "0000-01-01", ""],
        "%Y%m%d": ["20240229", "2024131", "202411", "20241301"],
        "%d %b %y": ["9 FEB 68", " 9   feb 69", "9Feb69", "9 February 69"],
        "%A, %B %d": ["Monday, March 3", "mon, March 3", "friday, february 29"],
        "%I:%M %p": ["12:00 am", "12:00 PM", "1:5 pm", "13:00 pm"],
        "%H %p": ["1 pm", "24 am"],
        "%S.%f": ["1.5", "59.000001", "61.0", "1.1234567"],
        "%z": ["Z", "z", "+0530", "-05:30", "+05", "+05:30:15.5", "+05:3015", "+0000", "+2400"],
        "%z %Z": ["+0100 utc", "+0000 GMT", "+0100 XYZ"],
        "%Z": ["UTC"],
        "%Y %j": ["2024 366", "2023 366", "2023 0", "2023 045"],
        "%Y %U %w": ["2024 0 0", "2023 0 1", "2024 53 6", "2023 1 0"],
        "%Y %W %a": ["2024 0 Sun", "2023 0 Mon", "2023 52 sun", "2024 1 Mon"],
        "%Y %W": ["2024 10"],
        "%G %V %u": ["2020 53 7", "2021 1 1"],
        "%G %V": ["2020 53"],
        "%Y %V %u": ["2020 1 1"],
        "%c": ["Thu Feb 29 13:05:09 2024"],
        "%x %X": ["02/29/24 13:05:09"],
        "%Y年(%m).%%": ["2024年(2).%", "2024年(2)x%"],
        "%YT%H": ["2024t01"],
        "%Y %Y": ["2024 2024"],
        "%-d": ["1"],
        "%F": ["2024-02-29"],
        "%": ["%"],
        "": ["", "x"],
    }
    check(f"DT.strptime('{text}', '{layout}')" for layout, texts in cases.items() for text in texts)


@pytest.fixture
def new_york(monkeypatch):
    monkeypatch.setenv("TZ", "America/New_York")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def test_naive_datetimes_are_in_the_machines_zone(check, new_york):
    walls = [
        f"DT(2024, {day}, {hour}, 30, fold={fold})"
        for day in ["3, 10", "11, 3"]
        for hour in range(4)
        for fold in (0, 1)
    ]
    check(f"{wall}.timestamp()" for wall in walls)
    check(f"DT.fromtimestamp({start + step * 1800})" for start in (1710050400, 1730606400) for step in range(8))
    check(["DT(2024, 7, 1).astimezone()", "DT(2024, 1, 1).astimezone(pytz.utc)", "D.fromtimestamp(0)"])
    check(["DT.strptime('1 EDT', '%H %Z')", "((DT.utcnow() - DT.now()).total_seconds() / 3600)|round"])


def test_now(render):
    before = time.time()
    calls = ["DT.now()", "DT.today()", "DT.now(pytz.timezone('Asia/Tokyo'))", "DT.utcnow().replace(tzinfo=pytz.utc)"]
    results = render([f"{PRELUDE}{{{{ {call}.timestamp() }}}}" for call in calls])
    assert all(before <= float(result["output"]) <= time.time() for result in results)
