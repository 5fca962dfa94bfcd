"""`modules.pytz` against pytz. Its copy of the tz database and the system's differ in age, so dates are in the past."""

import datetime
import random

import pytest
import pytz

words = str.split

PRELUDE = (
    "{% set pytz = modules.pytz %}{% set DT = modules.datetime.datetime %}{% set TD = modules.datetime.timedelta %}"
)
NAMES = words("""
    America/New_York Europe/London Europe/Moscow Australia/Lord_Howe Asia/Kathmandu Pacific/Apia America/St_Johns
    America/Sao_Paulo Asia/Tokyo Europe/Warsaw
""")


@pytest.fixture
def check(compare):
    return lambda expressions: compare(f"{PRELUDE}{{{{ [{each}] }}}}" for each in expressions)


def test_zone_objects(compare):
    names = [*NAMES, "UTC", "utc", "Etc/UTC", "GMT", "Etc/GMT+5", "us/eastern", "Mars/Olympus", ""]
    zones = [f"pytz.timezone('{name}')" for name in names]
    zones += ["pytz.utc", "pytz.UTC", "pytz.timezone(none)", "DT.fromisoformat('2020-01-01T00-03').tzinfo"]
    zones += [f"pytz.FixedOffset({minutes})" for minutes in (0, 330, -1, 1440)]
    uses = words("""
        z z|string z.zone z.utcoffset(none) z.dst(none) z.tzname(none) z.utcoffset(DT(2020,7,1))
        z.dst(DT(2020,7,1)) z.tzname(DT(2020,1,1)) z.localize(DT(2020,7,1))
        z.localize(DT(2020,7,1,tzinfo=pytz.utc)) z.normalize(DT(2020,7,1))
        z.normalize(z.localize(DT(2020,1,1))+TD(180)) DT(2020,7,1,tzinfo=z)|string
        z.fromutc(DT(2020,7,1,tzinfo=z)) z==pytz.utc z==z z.localize('2020')
    """)
    compare(f"{PRELUDE}{{% set z = {zone} %}}{{{{ [{use}] }}}}" for zone in zones for use in uses)


def test_localize_around_changes_of_offset(check):
    rng = random.Random(1)
    cases = []
    for name in NAMES:
        zone = pytz.timezone(name)
        changes = [each for each in zone._utc_transition_times if 1910 < each.year < 2024]
        for change in rng.sample(changes, min(len(changes), 8)) + changes[-2:]:
            wall = zone.fromutc(change).replace(tzinfo=None)
            for minutes in (-61, -20, 0, 20, 61):
                text = (wall + datetime.timedelta(minutes=minutes)).isoformat()
                cases += [
                    f"pytz.timezone('{name}').localize(DT.fromisoformat('{text}'), {is_dst})"
                    for is_dst in ("true", "false", "none")
                ]
    check(cases)


def test_instants_in_many_zones(check):
    rng = random.Random(2)
    spans = [(name, -(2**31) - 10**9, 1_700_000_000) for name in NAMES * 20]
    spans += [(name, 10**9, 1_600_000_000) for name in rng.sample(pytz.country_timezones["US"], 20)]
    check(f"DT.fromtimestamp({rng.randint(low, high)}, pytz.timezone('{name}'))" for name, low, high in spans)


def test_lists_and_countries(check):
    check(
        f"'{name}' in pytz.{table}"
        for name in ["US/Eastern", "Europe/Paris", "UTC", "Etc/GMT+1", "Factory", "posixrules", "europe/paris"]
        for table in ["all_timezones", "all_timezones_set", "common_timezones", "common_timezones_set"]
    )
    check(
        words("""
            pytz.all_timezones[:5] pytz.common_timezones[-8:] pytz.country_timezones['NZ']
            pytz.country_timezones('ch') pytz.country_timezones('zz') pytz.country_names['fr']
            pytz.country_names.get('zz',1) pytz.country_names|length pytz.country_names.items()|first
        """)
    )


def test_a_zone_name_is_never_a_path(render, tmp_path):
    copy = tmp_path / "zone"
    with pytz.open_resource("Asia/Tokyo") as source:
        copy.write_bytes(source.read())
    names = [str(copy), f"../../..{copy}", f"file:{copy}", "Asia/../Asia/Tokyo", "posix/Asia/Tokyo", "zone.tab", "Asia"]
    for result in render([f"{{{{ modules.pytz.timezone('{name}') }}}}" for name in names]):
        assert "Unknown time zone" in result["error"]


def test_a_misspelt_zone_gets_a_suggestion(render):
    assert "'Europe/Paris'" in render(["{{ modules.pytz.timezone('Europe/Pariss') }}"])[0]["error"]
