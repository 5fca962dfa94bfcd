"""The incremental strategies on DuckDB."""

import pytest

COLUMNS = "id int, a text, n int"
OLD = [(1, "old", 10), (2, "old", 20)]
NEW = [(2, "new", 5), (3, "new", 30)]
SOURCE, DEST = "DBT_INTERNAL_SOURCE", "DBT_INTERNAL_DEST"


def two_loads(duck, **config):
    duck.model(**config)
    duck.load(COLUMNS, OLD)
    duck.load(COLUMNS, NEW)
    return duck.rows()


@pytest.mark.parametrize("strategy", [None, "delete+insert", "merge"])
def test_keyed_strategies_replace_rows(duck, strategy):
    assert two_loads(duck, unique_key="id", incremental_strategy=strategy) == [OLD[0], *NEW]


@pytest.mark.parametrize(
    "config", [{"incremental_strategy": "append", "unique_key": "id"}, {}, {"incremental_strategy": "merge"}]
)
def test_append_and_keyless_strategies_add_rows(duck, config):
    assert two_loads(duck, **config) == sorted(OLD + NEW)


@pytest.mark.parametrize(
    ("strategy", "predicate"),
    [
        ("delete+insert", "n < 20 or n > 99"),
        ("delete+insert", "fact.n < 20"),
        ("delete+insert", "DBT_INCREMENTAL_TARGET.n < 20 -- recent"),
        ("merge", f"{DEST}.n < 20 -- recent"),
    ],
)
def test_predicates_limit_the_rows_that_can_match(duck, strategy, predicate):
    duck.model(unique_key="id", incremental_strategy=strategy, incremental_predicates=[predicate])
    duck.load(COLUMNS, OLD)
    duck.load(COLUMNS, [(1, "new", 0), (2, "new", 0)])
    assert duck.rows() == [(1, "new", 0), (2, "new", 0), (2, "old", 20)]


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
def test_merge_configs(duck, config, expected):
    assert two_loads(duck, **{"unique_key": "id", "incremental_strategy": "merge", **config}) == expected


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"merge_update_columns": ["a"], "merge_exclude_columns": ["n"]}, "both"),
        ({"merge_clauses": {"when_matched": [{"action": "upsert"}]}}, "found: upsert"),
        ({"merge_update_condition": 5}, "merge_update_condition must be a string, found: 5"),
        ({"merge_update_columns": "absent"}, "merge_update_columns must be a list"),
        ({"merge_clauses": {"when_matched": []}}, "merge_clauses.when_matched"),
        ({"merge_clauses": {"when_matched": [{"action": "delete"}]}, "merge_update_columns": ["a"]}, "ignored"),
        ({"merge_clauses": {"when_matched": [{"action": "error", "error_message": "it's there"}]}}, "it's there"),
    ],
)
def test_a_merge_that_is_refused_writes_nothing(duck, config, words):
    duck.model(unique_key="id", incremental_strategy="merge", **config)
    duck.load(COLUMNS, OLD)
    assert words in duck.load(COLUMNS, NEW, code=1)
    assert duck.rows() == OLD


def test_a_projects_own_strategy(duck):
    macro = """
        {% macro get_incremental_only_new_sql(args) %}
          insert into {{ args.target_relation }} ({{ get_quoted_csv(args.dest_columns | map(attribute='name')) }})
          select * from {{ args.temp_relation }}
          where {{ args.unique_key }} not in (select {{ args.unique_key }} from {{ args.target_relation }})
        {% endmacro %}"""
    duck.project.write({"macros/only_new.sql": macro})
    duck.model(unique_key="id", incremental_strategy="only_new")
    duck.load(COLUMNS, OLD)
    assert duck.written(duck.load(COLUMNS, NEW)) == 1
    assert duck.rows() == [*OLD, NEW[1]]


def test_a_project_may_replace_a_built_in_strategy(duck):
    macro = "{% macro get_incremental_append_sql(args) %}update {{ args.target_relation }} set n = 0{% endmacro %}"
    duck.project.write({"macros/append.sql": macro})
    assert two_loads(duck, incremental_strategy="append") == [(1, "old", 0), (2, "old", 0)]


def test_an_unknown_strategy_fails_the_first_run(duck):
    duck.model(incremental_strategy="upsert")
    out = duck.load(COLUMNS, OLD, code=1)
    assert "The incremental strategy 'upsert' is not valid for this adapter" in out
    assert 'could not find an incremental strategy macro with the name "get_incremental_upsert_sql"' in out
    assert "fact" not in duck.project.relations()


def test_an_empty_run_deletes_nothing_through_a_merge(duck):
    clauses = {"when_not_matched": [{"by": "source", "action": "delete"}]}
    duck.project.write({"seeds/src.csv": "id\n1\n"})
    duck.model("select * from {{ ref('src') }}", unique_key="id", incremental_strategy="merge", merge_clauses=clauses)
    duck.project.run("build")
    duck.run("--empty")
    assert duck.rows() == [(1,)]


def test_a_star_in_a_merge_matches_columns_by_name(duck):
    clauses = {
        "when_matched": [{"action": "update", "mode": "star"}],
        "when_not_matched": [{"action": "insert", "mode": "star"}],
    }
    duck.model(unique_key="id", incremental_strategy="merge", merge_clauses=clauses)
    duck.load("id int, n int", [(1, 10)])
    duck.load("n int, id int", [(11, 1), (20, 2)])
    assert duck.rows() == [(1, 11), (2, 20)]
