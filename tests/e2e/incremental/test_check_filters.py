"""What `flowstone check` says of incremental filters that read rows again or cut a group, and of hooks that delete."""

import pytest
from support.drift import findings, only_new, write

OVERLAP, DEDUPE = "overlap-without-key", "dedupe-without-key"
RAW = "{{ target.schema }}.raw"
COLUMNS = "id int, ts timestamp, born date, amount int"
DAY = "cast(ts as date)"


def newest(column, more=""):
    return f"(select max({column}){more} from {{{{ this }}}})"


def fetched(column, text):
    """`text` is SQL in which Jinja has the watermark as `mark`."""
    return f"{{% set mark = run_query('select max({column}) from ' ~ this).columns[0].values()[0] %}}" + text


def ago(days, method=""):
    return f"'{{{{ (run_started_at - modules.datetime.timedelta(days={days})){method} }}}}'"


TS, ID, AS_DAY = newest("ts"), newest("id"), ".strftime('%Y-%m-%d')"
RECENT = "ts >= current_date - 3"


def rows(condition, **config):
    return f"select id, ts, born, {DAY} as day from {RAW} {only_new(condition)}", config


def totals(period, condition, **config):
    query = f"select {period} as period, sum(amount) as total from {RAW} {only_new(condition)} group by 1"
    return query, {"unique_key": "period"} | config


def check(project, sound, **broken):
    """Each list holds queries with their configs. A keyword is the name of a rule, and lists those that break it."""
    listed = [(None, model) for model in sound]
    listed += [(rule.replace("_", "-"), model) for rule, models in broken.items() for model in models]
    write(project, {f"m{n}": model for n, (_, model) in enumerate(listed)})
    out = project.run("check", code=1).out
    found = findings(out)
    wrong = [
        (model, rule, got)
        for n, (rule, model) in enumerate(listed)
        if (got := [broke for name, broke in found if name == f"m{n}"]) != ([rule] if rule else [])
    ]
    assert not wrong, "\n".join(map(str, wrong))
    assert "analysed" not in out


@pytest.fixture(params=["project", "server_project"])
def shop(request):
    project = request.getfixturevalue(request.param)
    project.replace_table("raw", COLUMNS, [(1, "2026-01-05 09:00:00", "2000-01-01", 10)])
    return project


def test_a_keyless_filter_that_reads_rows_again_is_found_in_any_spelling(shop):
    again = [
        f"ts >= {TS}",
        f"{TS} <= ts",
        f"not (ts < {TS})",
        f"not (ts < {TS} or ts > now())",
        f"ts between {TS} and now()",
        f"id = {ID}",
        f"id in {ID}",
        f"id > {ID} * 0.9",
        f"id > {ID} - (select max(n) from settings)",
        f"case when {ID} is null then true else id >= {ID} end",
        "born > (select max(born) from {{ this }} where born < current_date)",
        f"coalesce(ts >= {TS}, true)",
        "id >= all (select id from {{ this }})",
        "ts >= (select coalesce(max(ts), cast('1970-01-01' as timestamp)) from {{ this }})",
        "ts >= (select ts from {{ this }} order by ts desc limit 1)",
        "ts > (select min(ts) from {{ this }})",
        f"id >= cast({ID} as bigint)",
        f"id > {newest('id', ' - 3')}",
        f"id > {ID} + -3",
        f"id + 3 > {ID}",
        f"id - {ID} >= 0",
        f"ts > {TS} - interval 1 hour",
        f"ts > {TS} - interval '3 days'",
        "ts > {{ dbt.dateadd('day', -3, '(select max(ts) from ' ~ this ~ ')') }}",
        f"ts > cast({TS} as date)",
        f"ts > date_trunc('hour', {TS})",
        f"ts > {newest('day')}",
        f"{DAY} >= {newest('day')}",
        f"ts > least({TS}, now() - interval 1 day)",
        f"ts > {TS} or id >= {ID}",
        f"amount > 0 and ts >= {TS}",
        f"id in (select id from {RAW} where ts >= {TS})",
        RECENT,
        "born = current_date",
        "ts > now() - interval 1 hour",
        "date_diff('day', ts, now()) < 3",
        f"ts >= {ago(3)}",
        f"ts >= {ago(3, AS_DAY)}",
        "ts >= '{{ modules.datetime.date.today() }}'",
        fetched("id", "id >= {{ mark }}"),
        fetched("id", "id > {{ mark | int - 3 }}"),
        fetched("ts", "ts >= timestamp '{{ mark }}'"),
        fetched("ts", "ts > '{{ mark - modules.datetime.timedelta(hours=2) }}'"),
        fetched("ts", "ts > '{{ mark" + AS_DAY + " }}'"),
    ]
    once = [
        f"ts > {TS}",
        f"{TS} < ts",
        f"not (ts <= {TS})",
        f"id >= {ID} + 1",
        f"(select count(*) from {{{{ this }}}}) = 0 or id > {ID}",
        "ts > (select max(ts) from {{ this }} where ts < now())",
        f"id between {ID} + 1 and {ID} + 1000",
        f"ts >= {newest('day')} + interval 1 day",
        f"{DAY} > {newest('day')}",
        f"born > cast({newest('born')} as date)",
        "ts > (select coalesce(max(ts), now() - interval 30 day) from {{ this }})",
        f"ts > greatest({TS}, now() - interval 1 day)",
        f"{RECENT} and id > {ID}",
        f"ts > {TS} or (ts = {TS} and id > {ID})",
        f"ts >= {TS} and id not in (select id from {{{{ this }}}})",
        f"{RECENT} and not exists (select 1 from {{{{ this }}}} as t where t.id = raw.id)",
        "ts >= '{{ var('start', '2026-01-01') }}'",
        fetched("id", "id > {{ mark }}"),
        fetched("born", "born > '{{ mark" + AS_DAY + " }}'"),
    ]
    if shop.engine == "clickhouse":
        again += [f"ts > addDays({TS}, -3)", f"ts > subtractHours({TS}, 1)", f"greaterOrEquals(ts, {TS})"]
        again += [f"ts > date_sub(day, 3, {TS})", "born >= yesterday()"]
        once += [f"ts >= addSeconds({TS}, 1)"]
    mark = "with mark as (select max(ts) as seen from {{ this }}) "
    joined = f"{{% if is_incremental() %}}{mark}{{% endif %}} select r.* from {RAW} r "
    joined += "{% if is_incremental() %} cross join mark where r.ts OP mark.seen {% endif %}"
    per_key = "select r.* from " + RAW + " r "
    per_key += only_new("r.ts OP (select max(t.ts) from {{ this }} t where t.id = r.id)")
    both = f"select id, ts from {RAW} {only_new(f'ts > {TS}')} union all select id, ts from other "
    both += only_new(f"ts OP {TS}")
    shapes = [joined, per_key, both]
    check(
        shop,
        [rows(condition) for condition in once]
        + [(shape.replace("OP", ">"), {}) for shape in shapes]
        + [rows(f"ts >= {TS}", unique_key="id"), rows(RECENT, meta={"flowstone_ignore": [OVERLAP]})]
        + [(f"select current_date as seen, id from {RAW} where {RECENT}", {})],
        overlap_without_key=[rows(condition) for condition in again]
        + [(shape.replace("OP", ">="), {}) for shape in shapes]
        + [rows(f"ts >= {TS}", unique_key="id", incremental_strategy="append")]
        + [(f"select * from {RAW} where {RECENT}", {})],
    )


def test_a_lookback_must_end_where_a_period_starts(shop):
    hour, week, month, year = (f"date_trunc('{unit}', ts)" for unit in ("hour", "week", "month", "year"))
    last = newest("period")
    whole = [
        (week, f"ts >= {last} - interval 7 day"),
        (week, f"ts >= {last} - interval 2 week"),
        (week, f"{DAY} >= {last}"),
        (week, f"{week} >= {last} - interval 3 day"),
        (week, f"ts >= date_trunc('week', {last} - interval 3 day)"),
        (week, f"ts between {last} and now()"),
        (week, "ts >= '2026-01-05'"),
        (week, fetched("period", "ts >= '{{ mark - modules.datetime.timedelta(days=14) }}'")),
        (month, f"ts >= {last} - interval 1 month"),
        (month, f"ts >= {ago(0, '.replace(day=1).date()')}"),
        (year, f"ts >= {last} - interval 12 month"),
        (hour, f"ts >= {last} - interval 120 minute"),
        (hour, RECENT),
        (DAY, f"ts >= {last} - interval 48 hour"),
        (DAY, f"ts >= coalesce({last}, cast('1970-01-01' as date)) - 3"),
        (DAY, f"{DAY} > {last} - 3"),
        (DAY, f"coalesce(ts >= {last}, true)"),
        (DAY, f"{DAY} > {last} and ts < current_date"),
        (DAY, "date_diff('day', ts, now()) <= 3"),
        (DAY, f"ts >= {ago(3, AS_DAY)}"),
    ]
    cut = [
        (week, f"ts >= {last} - interval 3 day"),
        (week, f"ts >= {newest('period', ' - interval 3 day')}"),
        (week, f"ts + interval 3 day >= {last}"),
        (week, f"{DAY} >= cast({last} as date) - 3"),
        (week, f"ts >= {last} - interval 1 month"),
        (week, "ts >= date_trunc('month', now())"),
        (week, "ts >= '2026-01-01'"),
        (week, f"ts > {last}"),
        (week, f"{week} > {last}"),
        (week, fetched("period", "ts >= '{{ mark - modules.datetime.timedelta(days=3) }}'")),
        (month, f"ts >= {last} - interval 30 day"),
        (month, "ts >= date_trunc('month', now()) - interval 1 week"),
        (month, f"ts >= least({last}, current_date - 3)"),
        (month, f"ts >= {ago(3, AS_DAY)}"),
        (year, f"ts >= {last} - interval 1 month"),
        (hour, f"ts >= {last} - interval 90 minute"),
        (DAY, f"ts >= {last} - interval 6 hour"),
        (DAY, f"{DAY} > {last}"),
        (DAY, f"ts >= {ago(3)}"),
        ("last_day(ts)", f"ts >= {last}"),
    ]
    if shop.engine == "clickhouse":
        quarter_hour = "toStartOfFifteenMinutes(ts)"
        whole += [("toMonday(ts)", f"ts >= addDays({last}, -14)"), ("toStartOfWeek(ts, 1)", "ts >= toMonday(now())")]
        whole += [("toYYYYMM(ts)", "ts >= toStartOfMonth(today() - 3)"), ("toStartOfDay(ts)", f"ts >= {last} - 86400")]
        cut += [("toMonday(ts)", f"ts >= {last} - 3"), ("toStartOfWeek(ts)", "ts >= toMonday(now())")]
        cut += [("toStartOfMonth(ts)", f"ts >= subtractDays({last}, 3)"), ("toStartOfDay(ts)", f"ts >= {last} - 3")]
        cut += [("toStartOfInterval(ts, interval 6 hour)", "ts >= toStartOfHour(now())")]
    else:
        quarter_hour = "time_bucket(interval 15 minute, ts)"
        whole += [("strftime(ts, '%Y-%m')", "ts >= date_trunc('month', now())")]
        cut += [("strftime(ts, '%Y-%m')", RECENT)]
    whole += [(quarter_hour, f"ts >= {last} - interval 30 minute")]
    cut += [(quarter_hour, f"ts >= {last} - interval 10 minute")]
    check(
        shop,
        [totals(*model) for model in whole] + [rows(RECENT, unique_key="day")],
        dedupe_without_key=[totals(*model) for model in cut],
        partial_overwrite=[rows("ts > now() - interval 3 day", unique_key="day")],
    )


def test_the_type_of_a_column_says_whether_rounding_it_to_a_day_matters(shop):
    shop.replace_table("raw", "id int, ts timestamp, born date, paid timestamp, amount int", [])
    source = "{{ source('app', 'raw') }}"

    def after_day(column):
        return f"select id, cast({column} as date) as d from {source} " + only_new(f"{column} > {newest('d')}"), {}

    def by_day(column):
        query, config = totals(f"cast({column} as date)", f"{column} > {newest('period')} - 3")
        return query.replace(RAW, source), config

    check(
        shop,
        [after_day("born"), by_day("born")],
        overlap_without_key=[after_day("paid")],
        dedupe_without_key=[by_day("paid")],
    )


def test_a_projects_own_strategy_replaces_nothing_if_it_only_inserts(project):
    insert = "insert into {{ a.target_relation }} select * from {{ a.temp_relation }};"
    delete = "delete from {{ a.target_relation }} where day in (select day from {{ a.temp_relation }});"
    macro = "{{% macro get_incremental_{}_sql(a) %}} {} {{% endmacro %}}"
    project.write({"macros/own.sql": macro.format("stack", insert) + macro.format("swap", delete + insert)})
    check(
        project,
        [rows(RECENT, incremental_strategy="swap")],
        overlap_without_key=[rows(RECENT, incremental_strategy="stack", unique_key="id")],
    )


def test_the_tables_engine_and_partitions_decide_on_clickhouse(server_project):
    def overwrite(partition, condition):
        return rows(condition, incremental_strategy="insert_overwrite", partition_by=partition)

    def merged(function, engine):
        query = f"select id, {function}(ts) as seen from {RAW} {only_new(RECENT)} group by id"
        return query, {"engine": engine, "order_by": "id"}

    check(
        server_project,
        [
            rows(f"ts >= {TS}", engine="ReplacingMergeTree", order_by="id"),
            merged("maxSimpleState", "AggregatingMergeTree"),
            overwrite("day", RECENT),
            overwrite("born", RECENT),
            overwrite("toYYYYMM(day)", "ts >= toStartOfMonth(today() - 3)"),
            overwrite("(id, toYYYYMM(ts))", f"toYYYYMM(ts) >= toYYYYMM({TS})"),
            overwrite(["id", "toDate(ts)"], f"day >= {newest('day')}"),
            overwrite("day", f"day in (select toDate(ts) from {RAW} where ts > {TS})"),
        ],
        overlap_without_key=[merged("count", "SummingMergeTree"), rows(RECENT, unique_key="id", inserts_only=True)],
        partial_overwrite=[
            overwrite("day", f"ts > {TS}"),
            overwrite("born", f"id > {ID}"),
            overwrite("day", "ts >= now() - interval 3 day"),
            overwrite("toYYYYMM(day)", RECENT),
            overwrite("toYYYYMM(born)", "born >= today() - 3"),
            overwrite("day", "id not in (select id from {{ this }})"),
        ],
    )


def test_only_a_hook_that_deletes_the_rows_which_are_read_again_silences_a_finding(shop):
    delete = "delete from {{ this }} where "
    shop.write({"macros/clear.sql": "{% macro clear(sql) %}{% do run_query(sql) %}{% endmacro %}"})
    replacing = [
        delete + RECENT,
        "{% if is_incremental() %} DELETE FROM {{ this }} WHERE day >= current_date - interval 3 day; {% endif %}",
        delete + "day > current_date - 4",
        delete + f"day >= {ago(3, AS_DAY)}",
        delete + f"id in (select id from {RAW} where {RECENT})",
        "truncate table {{ this }}",
        "{{ clear('delete from ' ~ this ~ ' where ts >= current_date - 3') }}",
        ["select 1", delete + RECENT],
    ]
    idle = [
        "delete from {{ this.schema }}.audit where " + RECENT,
        "delete from elsewhere.{{ this.name }} where " + RECENT,
        "truncate table {{ this.schema }}.audit",
        delete + "ts < current_date - 300",
        delete + "ts >= current_date - 1",
        delete + "ts >= current_date - 7",
        delete + RECENT + " and id = 7",
        delete + "id in (select id from opt_outs)",
        "select 1 -- " + delete + RECENT,
        "insert into audit values ('" + delete + RECENT + "')",
        "{% if false %}" + delete + RECENT + "{% endif %}",
    ]
    if shop.engine == "clickhouse":
        replacing += ["alter table {{ this }} delete where " + RECENT + " settings mutations_sync = 2"]
        idle += ["alter table {{ this }} drop partition 202001"]
    else:
        replacing += ["delete from {{ this }} as t using " + RAW + " as r where r.id = t.id"]
    tail = delete + f"period >= {newest('period')}"
    fixed = fetched("day", "day >= '{{ mark }}'")
    check(
        shop,
        [rows(RECENT, pre_hook=hook) for hook in replacing]
        + [rows(fixed, pre_hook=delete + f"day >= {newest('day')}")]
        + [totals(DAY, RECENT, unique_key=None, pre_hook=delete + "period >= current_date - 3")]
        + [totals(DAY, f"{DAY} > {newest('period')}", unique_key=None, pre_hook=tail)],
        overlap_without_key=[rows(RECENT, pre_hook=hook) for hook in idle] + [rows(RECENT, post_hook=delete + RECENT)],
        dedupe_without_key=[totals(DAY, RECENT, unique_key=None, pre_hook=hook) for hook in idle[:4]],
    )


def test_a_run_warns_of_the_models_whose_rows_it_doubles_or_cuts(shop):
    shop.replace_table(
        "raw", COLUMNS, [(n, f"2024-01-0{day} 09:00:00", "2000-01-01", n) for n, day in [(1, 1), (10, 6), (100, 8)]]
    )
    week = "date_trunc('week', ts)"
    tail = f"{{% if is_incremental() %}} delete from {{{{ this }}}} where id >= {ID} {{% endif %}}"
    if shop.engine == "clickhouse":
        tail = tail.replace("{% endif", "settings allow_nondeterministic_mutations = 1 {% endif")
    models = {
        "doubled": rows(fetched("id", "id >= {{ mark }}")),
        "moved_back": rows(f"id >= {ID}", pre_hook=tail),
        "cleared": rows(f"id > {ID}", pre_hook=tail),
        "cut": totals(week, f"ts >= {newest('period')} - interval 3 day"),
        "whole": totals(week, f"ts >= {newest('period')} - interval 7 day"),
    }
    write(shop, models)
    for _ in range(2):
        assert findings(shop.run("run").out) == [("cut", DEDUPE), ("doubled", OVERLAP), ("moved_back", OVERLAP)]
    values = {
        name: sorted(
            value for (value,) in shop.query(f"select {'total' if config.get('unique_key') else 'id'} from {name}")
        )
        for name, (_, config) in models.items()
    }
    assert values == {
        "doubled": [1, 10, 100, 100],
        "moved_back": [1, 10, 10, 100],
        "cleared": [1, 10, 100],
        "cut": [10, 100],
        "whole": [11, 100],
    }


def test_a_shift_on_the_way_into_the_table_is_no_lookback(shop):
    def shifted(value, condition):
        return f"select * from (select id, ts, {value} as there from {RAW}) {only_new(condition)}", {}

    later, earlier, mark = "ts + interval 2 hour", "ts - interval 2 hour", newest("there")
    check(
        shop,
        [
            shifted(later, f"there > {mark}"),
            shifted(earlier, f"there > {mark}"),
            shifted(later, f"ts > {mark} - interval 2 hour"),
            shifted("id + 1000", f"there > {mark}"),
        ],
        overlap_without_key=[
            shifted(later, f"there >= {mark}"),
            shifted(earlier, f"there > {mark} - interval 1 hour"),
            shifted(earlier, f"ts > {mark}"),
        ],
    )


def test_periods_that_are_shifted_are_judged_where_they_start(shop):
    from_sunday = "date_trunc('week', ts + interval 1 day) - interval 1 day"
    by_last_day, local_day = "date_trunc('week', ts) + interval 6 day", "cast(ts + interval 2 hour as date)"
    mark = newest("period")
    check(
        shop,
        [
            totals(from_sunday, f"ts >= {mark}"),
            totals(by_last_day, f"ts >= {mark} - interval 6 day"),
            totals(local_day, f"ts + interval 2 hour >= {mark} - interval 2 day"),
        ],
        dedupe_without_key=[
            totals(from_sunday, "ts >= date_trunc('week', now())"),
            totals(by_last_day, f"ts >= {mark}"),
            totals(local_day, f"ts >= {mark} - interval 2 day"),
        ],
    )


def test_a_hook_that_first_asks_whether_its_table_exists_counts(shop):
    def guarded(question):
        hook = f"{{% if {question} %}} delete from {{{{ this }}}} where {RECENT} {{% endif %}}"
        return rows(RECENT, pre_hook=hook)

    asked = [
        "load_relation(this)",
        "adapter.get_relation(this.database, this.schema, this.name) is not none",
        "adapter.already_exists(this.schema, this.name)",
    ]
    check(shop, [guarded(question) for question in asked], overlap_without_key=[guarded("not load_relation(this)")])


def test_other_conditions_beside_a_watermark_hide_no_overlap(shop):
    check(
        shop,
        [rows(f"not (ts <= {TS} or id = 3)"), rows(f"ts > {TS} or {TS} is null")],
        overlap_without_key=[rows(f"not (ts < {TS} or id = 3)"), rows(f"ts > {TS} or ts is null")],
    )


def limited(condition, *predicates, **config):
    return rows(condition, **{"unique_key": "id", "incremental_predicates": list(predicates)} | config)


def test_predicates_must_reach_back_as_far_as_the_filter(shop):
    week, three_days = "ts >= current_date - 7", "ts >= now() - interval 3 day"
    narrow = [
        limited(week, RECENT),
        limited(week, "amount > 0", "day >= current_date - 3"),
        limited(week, "DBT_INTERNAL_DEST.ts between current_date - 3 and now()"),
        limited(f"ts > {TS} - interval 7 day", RECENT),
        limited(RECENT, three_days),
        limited(RECENT, "ts > current_date - 3"),
        limited(RECENT, "day > current_date - 3"),
        limited("ts >= date_trunc('month', now())", week),
        rows(week, unique_key="id", predicates=RECENT),
    ]
    sound = [
        limited(RECENT, RECENT),
        limited(RECENT, week),
        limited(RECENT, "day > current_date - 4"),
        limited(three_days, RECENT),
        limited(three_days, "ts > now() - interval 3 day"),
        limited("day >= now() - interval 3 day", three_days),
        limited(f"{week} and {RECENT}", RECENT),
        limited(f"ts > {TS} - interval 3 day", week),
        limited(f"ts > {TS}", RECENT),
        limited(week, "born >= current_date - 3"),
        limited(week, "ts >= '2020-01-01'"),
        limited(week, RECENT, pre_hook="delete from {{ this }} where " + week),
    ]
    check(shop, sound, overlap_without_key=narrow)


def test_a_run_warns_of_the_predicates_that_double_its_rows(shop):
    shop.query("insert into raw select 2, now() - interval 5 day, '2000-01-01', 1")
    week = "ts >= current_date - 7"
    write(shop, {"narrow": limited(week, RECENT), "wide": limited(week, "ts >= current_date - 8")})
    for _ in range(2):
        assert findings(shop.run("run").out) == [("narrow", OVERLAP)]
    assert [shop.query(f"select count(*) from {name} where id = 2")[0][0] for name in ("narrow", "wide")] == [2, 1]
