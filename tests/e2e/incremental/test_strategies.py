"""Row I7 of docs/incremental.md."""

import pytest

COLUMNS = "id int, a text, n int"
OLD = [(1, "old", 10), (2, "old", 20)]
NEW = [(2, "new", 5), (3, "new", 30)]
SOURCE, DEST = "DBT_INTERNAL_SOURCE", "DBT_INTERNAL_DEST"


def two_loads(feed, **config):
    feed.model(**config)
    feed.load(COLUMNS, OLD)
    feed.load(COLUMNS, NEW)
    return feed.rows()


@pytest.mark.parametrize("strategy", [None, "delete+insert", "merge"])
def test_i7_keyed_strategies_replace_rows(feed, strategy):
    assert two_loads(feed, unique_key="id", incremental_strategy=strategy) == [OLD[0], *NEW]


@pytest.mark.parametrize(
    "config", [{"incremental_strategy": "append", "unique_key": "id"}, {}, {"incremental_strategy": "merge"}]
)
def test_i7_append_and_keyless_strategies_add_rows(feed, config):
    assert two_loads(feed, **config) == sorted(OLD + NEW)


@pytest.mark.parametrize(
    ("strategy", "predicate"),
    [
        ("delete+insert", "n < 20 or n > 99"),
        ("delete+insert", "fact.n < 20"),
        ("delete+insert", "DBT_INCREMENTAL_TARGET.n < 20 -- recent"),
        ("merge", f"{DEST}.n < 20 -- recent"),
    ],
)
def test_i7_predicates_limit_the_rows_that_can_match(feed, strategy, predicate):
    feed.model(unique_key="id", incremental_strategy=strategy, incremental_predicates=[predicate])
    feed.load(COLUMNS, OLD)
    feed.load(COLUMNS, [(1, "new", 0), (2, "new", 0)])
    assert feed.rows() == [(1, "new", 0), (2, "new", 0), (2, "old", 20)]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"merge_update_columns": ["n"]}, [OLD[0], (2, "old", 5), NEW[1]]),
        ({"merge_exclude_columns": ["N"]}, [OLD[0], (2, "new", 20), NEW[1]]),
        ({"merge_update_set_expressions": {"n": f"{DEST}.n + {SOURCE}.n"}}, [OLD[0], (2, "new", 25), NEW[1]]),
        ({"merge_update_condition": f"{SOURCE}.n > {DEST}.n"}, [*OLD, NEW[1]]),
        ({"merge_insert_condition": f"{SOURCE}.n < 30"}, [OLD[0], NEW[0]]),
        ({"merge_on_using_columns": ["id"], "unique_key": None}, [OLD[0], *NEW]),
        ({"merge_returning_columns": ["id"]}, [OLD[0], *NEW]),
        ({"merge_clauses": {"when_matched": [{"action": "delete"}]}}, [OLD[0], NEW[1]]),
        ({"merge_clauses": {"when_matched": [{"action": "update", "mode": "by_position"}]}}, [OLD[0], *NEW]),
        (
            {
                "merge_clauses": {
                    "when_matched": [{"action": "update", "mode": "explicit", "update": {"include": ["a"]}}],
                    "when_not_matched": [
                        {"action": "insert", "mode": "explicit", "insert": {"columns": ["id"], "values": ["9"]}},
                        {"by": "source", "action": "update", "set_expressions": {"a": "'gone'"}},
                    ],
                }
            },
            [(1, "gone", 10), (2, "new", 20), (9, None, None)],
        ),
    ],
)
def test_i7_merge_configs(feed, config, expected):
    assert two_loads(feed, **{"unique_key": "id", "incremental_strategy": "merge", **config}) == expected


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"merge_update_columns": ["a"], "merge_exclude_columns": ["n"]}, "both"),
        ({"merge_clauses": {"when_matched": [{"action": "upsert"}]}}, "'upsert'"),
        ({"merge_clauses": {"when_matched": []}}, "merge_clauses.when_matched"),
        ({"merge_clauses": {"when_matched": [{"action": "delete"}]}, "merge_update_columns": ["a"]}, "ignored"),
        ({"merge_clauses": {"when_matched": [{"action": "error", "error_message": "it's there"}]}}, "it's there"),
    ],
)
def test_i7_a_merge_that_is_refused_writes_nothing(feed, config, words):
    feed.model(unique_key="id", incremental_strategy="merge", **config)
    feed.load(COLUMNS, OLD)
    assert words in feed.load(COLUMNS, NEW, code=1)
    assert feed.rows() == OLD


def test_i7_a_projects_own_strategy(feed):
    macro = """
        {% macro get_incremental_only_new_sql(args) %}
          insert into {{ args.target_relation }} ({{ get_quoted_csv(args.dest_columns | map(attribute='name')) }})
          select * from {{ args.temp_relation }}
          where {{ args.unique_key }} not in (select {{ args.unique_key }} from {{ args.target_relation }})
        {% endmacro %}"""
    feed.project.write({"macros/only_new.sql": macro})
    feed.model(unique_key="id", incremental_strategy="only_new")
    feed.load(COLUMNS, OLD)
    assert feed.written(feed.load(COLUMNS, NEW)) == 1
    assert feed.rows() == [*OLD, NEW[1]]


def test_i7_a_project_may_replace_a_built_in_strategy(feed):
    macro = "{% macro get_incremental_append_sql(args) %}update {{ args.target_relation }} set n = 0{% endmacro %}"
    feed.project.write({"macros/append.sql": macro})
    assert two_loads(feed, incremental_strategy="append") == [(1, "old", 0), (2, "old", 0)]


def test_i7_an_unknown_strategy_fails_the_first_run(feed):
    feed.model(incremental_strategy="upsert")
    assert "get_incremental_upsert_sql" in feed.load(COLUMNS, OLD, code=1)
    assert "fact" not in feed.project.relations()


def test_i7_microbatch_is_refused_by_name(feed):
    feed.model(incremental_strategy="microbatch", event_time="id", begin="2026-01-01", batch_size="day")
    assert "'microbatch' is not supported" in feed.load(COLUMNS, OLD, code=1)


def test_an_empty_run_deletes_nothing_through_a_merge(feed):
    clauses = {"when_not_matched": [{"by": "source", "action": "delete"}]}
    feed.project.write({"seeds/src.csv": "id\n1\n"})
    feed.model("select * from {{ ref('src') }}", unique_key="id", incremental_strategy="merge", merge_clauses=clauses)
    feed.project.run("build")
    feed.run("--empty")
    assert feed.rows() == [(1,)]
