"""What `plan` says of tables, views, increments, snapshots, seeds and tests."""

import hashlib
import json

import duckdb
import pytest
from support.maintenance import ALWAYS
from support.plans import actions_of, model, plan, write_models

ORDERS = "{{ source('raw', 'orders') }}"
NEW_ROWS = "{% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}"
SNAPSHOT = """{% snapshot history %}{{ config(unique_key='id', strategy='check', check_cols=['amount']) }}
select * from {{ ref('stg') }}{% endsnapshot %}"""


def write_chain(p, columns="id, customer, amount"):
    write_models(
        p,
        stg=model(f"select {columns} from {ORDERS}", "view"),
        wide=model("select * from {{ ref('stg') }}"),
        passed=model("select * from {{ ref('wide') }}", "ephemeral"),
        total=model("select customer,\n  sum(amount) as total\nfrom {{ ref('passed') }}\ngroup by customer"),
        top=model("select * from {{ ref('total') }}", "view"),
        log=model("select * from {{ ref('wide') }}" + NEW_ROWS, "incremental", unique_key="id"),
    )


def state_of(p):
    if p.engine == "duckdb":
        return hashlib.sha256(p.database.read_bytes()).hexdigest(), sorted(f.name for f in p.root.glob("dev.*"))
    tables = "select name, uuid, total_rows, create_table_query from system.tables where database = currentDatabase()"
    return sorted(p.query(tables))


def test_a_first_build_creates_all_and_the_plan_writes_nothing(p):
    write_chain(p)
    p.write({"seeds/rates.csv": "id,rate\n1,0.5\n", "snapshots/history.sql": SNAPSHOT})
    write_models(p, rated=model("select w.id, rate from {{ ref('wide') }} w join {{ ref('rates') }} r using (id)"))
    before = state_of(p)
    names = ["stg", "wide", "total", "top", "log", "rates", "rated", "history"]
    assert actions_of(plan(p)) == dict.fromkeys(names, "create")
    diffs = {name: entry["diff"]["added"] for name, entry in plan(p, "--diff").items()}
    assert diffs == {"stg": 3, "wide": 3, "total": 2, "top": 2, "log": 3, "rates": 1, "rated": 1, "history": 3}
    assert state_of(p) == before


def test_after_a_build_only_the_increments_are_due(p):
    write_chain(p)
    p.write({"seeds/rates.csv": "id,rate\n1,0.5\n", "snapshots/history.sql": SNAPSHOT})
    p.run("build")
    expected = dict.fromkeys(["stg", "wide", "total", "top", "rates"], "unchanged")
    assert actions_of(plan(p)) == {**expected, "log": "increment", "history": "increment"}
    refreshed = plan(p, "--full-refresh", "--select", "log", "total", "history")
    assert actions_of(refreshed) == {"log": "rebuild", "total": "rebuild", "history": "increment"}
    assert refreshed["log"]["reason"] == "a full refresh was asked for"


def test_a_few_new_rows_are_a_patch(p):
    write_models(p, wide=model(f"select * from {ORDERS}"), below=model("select * from {{ ref('wide') }}"))
    if p.engine == "clickhouse":
        p.query("optimize table orders final")
    p.run("build", env=ALWAYS)
    p.query("insert into orders values (4, 2, 40)")
    entries = plan(p, env=ALWAYS)
    assert actions_of(entries) == {"wide": "patch", "below": "rebuild"}
    assert entries["below"]["reason"] == "wide changes"


def test_a_dropped_column_stops_the_model_that_reads_it_with_its_line(p):
    write_chain(p)
    p.run("build")
    write_chain(p, "id, customer")
    entries = plan(p, code=1)
    assert actions_of(entries) == {"stg": "rebuild", "wide": "rebuild", "total": "stop", "top": "stop", "log": "stop"}
    assert [column["name"] for column in entries["wide"]["columns"]["removed"]] == ["amount"]
    assert (entries["total"]["error"]["path"], entries["total"]["error"]["line"]) == ("models/total.sql", 3)
    assert (entries["top"]["error"], entries["top"]["blocked_by"]) == (None, "model.shop.total")
    assert "Schema mismatch: column amount" in entries["log"]["reason"]
    statuses = {r["unique_id"].split(".")[2]: r["status"] for r in p.run("build", code=1) and p.results()["results"]}
    assert statuses == {"stg": "success", "wide": "success", "total": "error", "top": "skipped", "log": "error"}


def test_a_type_error_shows_far_below_its_cause(p):
    write_chain(p)
    p.run("build")
    write_chain(p, "id, customer, concat('x', cast(amount as varchar)) as amount")
    entries = plan(p, code=1)
    assert [column["name"] for column in entries["wide"]["columns"]["retyped"]] == ["amount"]
    assert (entries["total"]["action"], entries["total"]["error"]["line"]) == ("stop", 3)


def test_a_view_that_is_not_selected_passes_the_change_on(p):
    write_models(
        p,
        a=model(f"select * from {ORDERS}"),
        b=model("select * from {{ ref('a') }}", "view"),
        c=model("select amount from {{ ref('b') }}"),
    )
    p.run("build")
    write_models(p, a=model(f"select id from {ORDERS}"))
    assert actions_of(plan(p, "--select", "a", "c", code=1)) == {"a": "rebuild", "c": "stop"}


def test_a_template_sees_the_columns_and_the_rows_that_its_parent_would_have(p):
    listing = """select {% for c in adapter.get_columns_in_relation(ref('a')) %}{{ c.name }}, {% endfor %}
        {% if execute %}{% for row in run_query('select id from ' ~ ref('a') ~ ' order by id') %}
        1 as has_{{ row[0] }}, {% endfor %}{% endif %} 0 as last from {{ ref('a') }}"""
    write_models(p, a=model(f"select id from {ORDERS} where id = 1"), b=model(listing))
    p.run("build")
    write_models(p, a=model(f"select id, amount from {ORDERS} where id < 3"))
    assert [column["name"] for column in plan(p)["b"]["columns"]["added"]] == ["amount", "has_2"]


@pytest.mark.parametrize(
    ("policy", "action", "added"),
    [("fail", "stop", []), ("append_new_columns", "increment", ["more"]), ("ignore", "increment", [])],
)
def test_a_new_column_of_an_increment_follows_its_policy(p, policy, action, added):
    def write(columns):
        write_models(p, log=model(f"select {columns} from {ORDERS}{NEW_ROWS}", "incremental", on_schema_change=policy))

    write("id")
    write_models(p, below=model("select * from {{ ref('log') }}"))
    p.run("build")
    write("id, 1 as more")
    entries = plan(p, code=int(action == "stop"))
    assert entries["log"]["action"] == action
    assert [[column["name"] for column in entry["columns"]["added"]] for entry in entries.values()] == [added, added]


def test_old_rows_keep_the_old_logic_of_the_model_or_of_a_table_above_it(p):
    write_chain(p)
    write_models(p, apart=model(f"select id from {ORDERS}{NEW_ROWS}", "incremental"))
    p.run("build")
    assert not any(entry["keeps_old_logic"] for entry in plan(p).values())
    write_models(p, wide=model("select id, customer, amount * 2 as amount from {{ ref('stg') }}"))
    assert [name for name, entry in plan(p).items() if entry["keeps_old_logic"]] == ["log"]
    p.run("build", "--full-refresh")
    write_models(p, apart=model(f"select id + 0 as id from {ORDERS}{NEW_ROWS}", "incremental"))
    assert [name for name, entry in plan(p).items() if entry["keeps_old_logic"]] == ["apart"]


def test_a_broken_contract_and_a_test_of_a_lost_column_stop(p):
    columns = [{"name": "id", "data_type": "bigint"}, {"name": "amount", "data_type": "bigint"}]
    if p.engine == "clickhouse":
        columns = [{**column, "data_type": p.columns("orders")["id"]} for column in columns]
    models = [
        {"name": "promised", "config": {"contract": {"enforced": True}}, "columns": columns},
        {"name": "tested", "columns": [{"name": "amount", "data_tests": ["not_null"]}]},
    ]
    p.write({"models/schema.yml": json.dumps({"models": models})})
    below = model("select * from {{ ref('stg') }}")
    write_models(p, stg=model(f"select id, amount from {ORDERS}"), promised=below, tested=below)
    write_models(p, last=model("select id from {{ ref('tested') }}"))
    plan(p)
    write_models(p, stg=model(f"select id from {ORDERS}"))
    entries = plan(p, code=1)
    stops = {name for name, entry in entries.items() if entry["error"]}
    assert stops == {"promised", "not_null_tested_amount"}
    assert "amount: missing in definition" in entries["promised"]["error"]["message"]
    assert entries["last"]["blocked_by"].startswith("test.shop.not_null_tested_amount")


def test_a_key_that_the_query_has_lost_stops_an_increment_and_a_snapshot(p):
    write_models(p, stg=model(f"select id, amount from {ORDERS}"))
    keyed = model("select * from {{ ref('stg') }}", "incremental", unique_key="id", on_schema_change="ignore")
    p.write({"snapshots/history.sql": SNAPSHOT, "models/log.sql": keyed})
    p.run("build")
    write_models(p, stg=model(f"select amount from {ORDERS}"))
    assert actions_of(plan(p, code=1)) == {"stg": "rebuild", "log": "stop", "history": "stop"}


def test_hooks_and_templates_write_nothing(p):
    delete = "delete from {{ target.schema }}.orders where true"
    sneaky = "with gone as (select 1) insert into {{ target.schema }}.orders select 9, 9, 9"
    p.write({"dbt_project.yml": json.dumps({"name": "shop", "profile": "shop", "on-run-start": [delete]})})
    statement = f"{{% call statement('x') %}}{sneaky}; {delete}{{% endcall %}}"
    write_models(p, a=model(f"{statement} select * from {ORDERS}", pre_hook=delete, post_hook=delete))
    before = state_of(p)
    assert "would write" in plan(p, "--diff")["a"]["notes"][0]
    assert state_of(p) == before
    assert len(p.rows("orders")) == 3


def test_what_a_hook_would_make_is_no_reason_to_stop(p):
    engine = "engine Memory" if p.engine == "clickhouse" else ""
    hook = f"create table if not exists {{{{ target.schema }}}}.made (id int) {engine}"
    write_models(
        p, a=model("select * from {{ target.schema }}.made", pre_hook=hook), b=model("from {{ ref('a') }} select id")
    )
    entries = plan(p)
    assert actions_of(entries) == {"a": "create", "b": "create"}
    assert "needs `made`" in entries["a"]["notes"][0]
    assert "not checked" in entries["b"]["notes"][0]


def test_the_batches_of_a_microbatch_model_are_counted(p):
    write_models(
        p,
        timed=model("select cast('2026-01-02' as date) as day, 1 as n", event_time="day"),
        batched=model(
            "select * from {{ ref('timed') }}",
            "incremental",
            incremental_strategy="microbatch",
            event_time="day",
            batch_size="day",
            begin="2026-01-01",
        ),
    )
    window = ["--event-time-start", "2026-01-01", "--event-time-end", "2026-01-04"]
    assert plan(p, *window, "--diff")["batched"]["diff"]["added"] == 1
    p.run("build", *window)
    write_models(p, timed=model("select cast('2026-01-02' as date) as day, 2 as n", event_time="day"))
    entry = plan(p, *window, "--diff")["batched"]
    assert (entry["action"], entry["reason"], entry["diff"]["changed"]) == ("increment", "3 of its batches are due", 1)


def test_a_missing_database_is_not_made(project):
    project.profile(attach=[{"path": str(project.root / "other.duckdb")}])
    write_models(project, a=model("select 1 as id"), b=model("from {{ ref('a') }}", database="other"))
    assert actions_of(plan(project, "--diff")) == {"a": "create", "b": "create"}
    assert list(project.root.glob("*.duckdb*")) == []


def test_it_works_beside_another_reader(project):

    write_models(project, a=model("select 1 as id"))
    project.run("build")
    with duckdb.connect(project.database, read_only=True):
        assert actions_of(plan(project)) == {"a": "unchanged"}


def test_a_read_only_user_gets_the_same_plan(guarded):
    p = guarded
    p.replace_table("orders", "id bigint, customer bigint, amount bigint", [(1, 1, 10), (2, 1, 20)])
    p.write({"models/sources.yml": f"sources: [{{name: raw, schema: {p.schema}, tables: [{{name: orders}}]}}]"})
    write_chain(p)
    write_models(p, apart=model(f"select id from {ORDERS}"))
    p.run("build")
    write_chain(p, "id, customer, amount + 1 as amount")
    expected = plan(p, "--diff")
    p.profile(user="reader")
    entries = plan(p, "--diff")
    assert actions_of(entries) == actions_of(expected)
    assert entries["apart"]["action"] == "unchanged"
    assert entries["total"]["diff"] == expected["total"]["diff"]


def test_markdown_keeps_names_and_values_as_text(p):
    write_chain(p)
    exposure = {"name": "board", "type": "dashboard", "owner": {"name": "Ada"}, "depends_on": ["ref('top')"]}
    p.write({"models/board.yml": json.dumps({"exposures": [exposure]})})
    p.run("build")
    write_chain(p, 'id, customer, amount, 1 as "<b>|```"')
    text = p.run("plan", "--output", "markdown", code=1).out
    assert text.startswith("### Plan for dev: 1 would stop, 3 to rebuild, 1 unchanged\n")
    assert "| **stop** | log | incremental | Schema mismatch: column \\<b\\>\\|\\`\\`\\` exists" in text
    assert "````diff\n+ <b>|``` " in text
    assert "Exposures that are affected: board" in text
    assert '```mermaid\nflowchart LR\n  n0["stg"]' in text
    assert json.loads(p.run("plan", "--output", "json", code=1).out)["nodes"][0]["unique_id"] == "model.shop.stg"


def test_a_deferred_build_warns_of_what_would_stop_production(p):
    def write(columns):
        write_models(p, log=model(f"select {columns} from {ORDERS}{NEW_ROWS}", "incremental"))

    write("id")
    p.run("build", "--target-path", "prod")
    p.profile(schema=p.schema + "_ci")
    arguments = ["--defer", "--state", "prod"]
    assert "would stop" not in p.run("build", *arguments, "--full-refresh").out
    write("id, amount")
    assert "would stop" in plan(p, *arguments, "--full-refresh")["log"]["notes"][0]
    out = " ".join(p.run("build", *arguments, "--full-refresh").out.split())
    assert f"the next run on {p.schema}.log would stop. Schema mismatch: column amount exists in model" in out
    p.run("build", *arguments, "--full-refresh", "--warn-error", code=1)
