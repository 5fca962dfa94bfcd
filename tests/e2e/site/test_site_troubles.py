"""The site says what is wrong, leads to each cause, and shows no status that is untrue."""

import json

import pytest
from playwright.sync_api import expect
from support.plans import model, write_models
from support.site import card, is_in_view, picture

pytestmark = pytest.mark.outside

NEW_ROWS = "{% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}"
LOG = model("select id, amount from {{ source('raw', 'orders') }}" + NEW_ROWS, "incremental", unique_key="id")
GIVEN = [{"input": "ref('log')", "rows": [{"id": 1, "amount": 2}]}]


def write_shop(p):
    p.replace_table("orders", "id bigint, amount bigint", [(1, 10), (2, 20)])
    freshness = {
        "loaded_at_field": "cast('2020-01-01 00:00:00' as timestamp)",
        "freshness": {"error_after": {"count": 1, "period": "day"}},
    }
    schema = {
        "sources": [{"name": "raw", "schema": p.schema, "tables": [{"name": "orders", "config": freshness}]}],
        "models": [{"name": "twice", "columns": [{"name": "id", "data_tests": ["unique"]}]}],
    }
    p.write({"models/schema.yml": json.dumps(schema)})
    write_models(
        p,
        log=LOG,
        other_log=LOG,
        doubled=model("select id, amount * 3 as amount from {{ ref('log') }}"),
        twice=model("select id from {{ ref('log') }}"),
        broken=model("select id from {{ ref('log') }}"),
        below=model("select id from {{ ref('broken') }}"),
        further=model("select id from {{ ref('below') }}"),
    )
    p.run("build")


def break_shop(p):
    write_shop(p)
    unit = {"name": "doubles", "model": "doubled", "given": GIVEN, "expect": {"rows": [{"id": 1, "amount": 4}]}}
    hooks = {"name": "shop", "profile": "shop", "on-run-end": ["select * from no_such_table"]}
    p.write({"models/unit.yml": json.dumps({"unit_tests": [unit]}), "dbt_project.yml": json.dumps(hooks)})
    p.write({"tests/lonely.sql": "select 42 as answer"})
    write_models(
        p, broken=model("select gone from {{ ref('log') }}"), twice=model("select 1 as id from {{ ref('log') }}")
    )
    p.run("build", code=1)
    p.replace_table("orders", "id bigint, amount bigint", [(1, 11), (2, 20)])
    p.run("verify", "--select", "log", code=1)
    p.run("source", "freshness", code=1)
    p.run("docs", "generate")


def problems(page):
    return page.get_by_label("Problems")


def follow(page, name, title=None):
    page.get_by_role("link", name="shop").first.click()
    problems(page).get_by_role("link").filter(has=page.get_by_text(name, exact=True)).click()
    expect(page.locator("h1")).to_have_text(title or name)
    return page.locator("article")


def test_the_opening_page_leads_to_each_cause(p, visit):
    break_shop(p)
    page = visit(p)
    expect(problems(page).locator("h2")).to_have_text("5 failed · 1 drifted · 1 stale · 3 skipped")
    expect(problems(page).locator(".trouble", has_text="hook")).to_contain_text("no_such_table")
    picture(page, f"troubles-{p.engine}")
    expect(follow(page, "broken").locator(".problem")).to_contain_text("models/broken.sql:2")
    expect(follow(page, "shop-on-run-end-0").locator(".problem")).to_contain_text("no_such_table")
    expect(follow(page, "lonely").locator(".code pre")).to_have_text("select 42 as answer")
    expect(follow(page, "unique on twice.id", "unique_twice_id").locator(".code pre")).to_contain_text(
        "having count(*) > 1"
    )
    page.get_by_role("link", name="twice.id").click()
    expect(page.locator(".problem")).to_have_text("These tests failed:unique_twice_id")
    expect(follow(page, "doubles").locator(".problem")).to_contain_text("4→6")
    picture(page, f"unit-test-{p.engine}")
    expect(follow(page, "raw.orders").get_by_label("Freshness")).to_contain_text("days old")
    follow(page, "log").get_by_role("link", name="amount (1 row)").click()
    expect(page.locator("tr.sought")).to_contain_text("drifted")
    picture(page, f"drift-{p.engine}")

    page.get_by_role("link", name="shop").first.click()
    problems(page).get_by_text("below, further").click()
    problems(page).get_by_role("link").filter(has_text="further").click()
    expect(page.get_by_label("Last run").locator("strong")).to_have_text("skipped")
    page.locator(".problem").get_by_role("link").click()
    expect(page.locator("h1")).to_have_text("broken")


def test_a_verdict_lasts_as_long_as_it_is_true(p, visit):
    def drifted(*args):
        p.run("docs", "generate", *args)
        return visit(p).locator(".trouble", has_text="drifted").locator("b").all_text_contents()

    write_shop(p)
    p.replace_table("orders", "id bigint, amount bigint", [(1, 11), (2, 20)])
    p.run("verify", "--select", "log", "other_log", code=1)
    p.run("verify", "--select", "log", code=1)
    assert drifted() == ["log", "other_log"]
    profile = json.loads(p.read("profiles.yml"))
    outputs = profile["shop"]["outputs"]
    outputs["prod"] = outputs["dev"]
    p.write({"profiles.yml": json.dumps(profile)})
    assert drifted("--target", "prod") == []
    p.run("run", "--select", "log", "--full-refresh")
    assert drifted() == ["other_log"]
    p.profile(schema=p.schema + "_other")
    assert drifted() == []


def test_a_refreshed_view_loses_its_verdict(server_project, visit):
    p = server_project
    p.query("create table src (id UInt64) order by id")
    write_models(p, t=model("select id from {{ target.schema }}.src", "materialized_view", order_by="id"))
    p.run("run")
    p.query("insert into t values (9)")
    p.run("verify", code=1)
    p.run("docs", "generate")
    expect(problems(visit(p))).to_contain_text("1 extra")
    p.query("truncate table t")
    p.run("run", "--full-refresh")
    p.run("docs", "generate")
    expect(problems(visit(p))).to_contain_text("Nothing failed")


def test_good_news_from_before_an_edit_or_a_later_run_says_so(p, visit):
    write_shop(p)
    p.run("run", "--select", "twice")
    write_models(p, below=model("select id + 1 as id from {{ ref('broken') }}"))
    p.run("docs", "generate")
    page = visit(p)
    expect(problems(page)).to_contain_text("No run is known of the current code of 1 node.")
    expect(card(page, "below").locator(".good")).to_have_count(0)
    expect(card(page, "broken").locator(".good")).to_have_count(1)
    card(page, "twice").click()
    expect(page.get_by_role("region", name="Tests")).to_contain_text("pass, before the last run")


def test_a_failed_start_hook_is_named_as_the_cause(p, visit):
    write_shop(p)
    p.write({"dbt_project.yml": json.dumps({"name": "shop", "profile": "shop", "on-run-start": ["select nothing"]})})
    p.run("run", code=1)
    p.run("docs", "generate")
    expect(problems(visit(p)).locator("summary.trouble")).to_contain_text("shop-on-run-start-0 failed.")


def test_a_model_that_does_not_compile_or_is_hidden_still_shows_its_error(p, visit):
    hidden = model("select gone", docs={"show": False})
    write_models(p, hidden=hidden, shown=model("select * from {{ ref('hidden') }}"))
    p.run("run", code=1)
    write_models(p, faulty=model("select {{ 1 / 0 if execute }}"))
    assert "division by zero" in p.run("docs", "generate", code=2).out
    page = visit(p)
    expect(follow(page, "faulty").locator(".problem")).to_contain_text("division by zero")
    expect(follow(page, "hidden").locator(".problem")).to_contain_text("gone")


def test_a_phone_reaches_the_causes_and_the_search(p, visit):
    break_shop(p)
    page = visit(p, viewport={"width": 375, "height": 700}, has_touch=True, is_mobile=True)
    overflows = "[document.documentElement, document.querySelector('main')].some(e => e.scrollWidth > e.clientWidth)"
    assert not page.evaluate(overflows)
    picture(page, f"phone-troubles-{p.engine}")
    problems(page).get_by_role("link").filter(has_text="drifted").tap()
    expect(page.locator("h1")).to_have_text("log")
    assert not page.evaluate(overflows)
    picture(page, f"phone-node-{p.engine}")
    page.get_by_role("button", name="Menu").tap()
    picture(page, f"phone-menu-{p.engine}")
    page.get_by_label("Search").fill("doubled")
    page.get_by_label("Results").get_by_role("link").first.tap()
    expect(page.locator("h1")).to_have_text("doubled")
    assert is_in_view(page.locator("h1"))
    page.get_by_label("Columns", exact=True).get_by_role("link", name="amount").tap()
    expect(page.locator(".row.chosen")).to_be_in_viewport()
    picture(page, f"phone-columns-{p.engine}")
