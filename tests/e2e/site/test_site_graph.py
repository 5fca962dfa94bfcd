"""Finding one's way: columns in the graph, large projects, search, links and the keyboard."""

import json
import re

import pytest
from playwright.sync_api import expect
from support.plans import declare_sources, model, write_models
from support.site import card, focus_on, is_in_view, picture, search

pytestmark = pytest.mark.outside

SMALLEST_TITLE = """() => Math.min(...[...document.querySelectorAll('.card :is(.title, .large)')]
  .filter((text) => getComputedStyle(text).display !== 'none')
  .map((text) => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a))"""


def arrows(page):
    return set(page.locator(".flow").all_text_contents())


def write_shop(p):
    p.replace_table("orders", "id bigint, customer bigint, amount bigint", [(1, 1, 10)])
    declare_sources(p, "orders")
    write_models(
        p,
        stg=model("select id, customer, amount * 100 as cents from {{ source('raw', 'orders') }}", "view"),
        hidden=model("select customer, cents as c from {{ ref('stg') }} where id > 0", docs={"show": False}),
        totals=model("select customer, sum(c) as total from {{ ref('hidden') }} group by customer"),
        big=model("select id from {{ ref('stg') }} where cents > 1000"),
        ids=model("select id from {{ ref('stg') }}"),
    )
    board = {"name": "board", "type": "dashboard", "owner": {"name": "Ada"}, "depends_on": ["ref('totals')"]}
    p.write({"models/board.yml": json.dumps({"exposures": [board]})})
    p.run("docs", "generate")


def test_a_column_shows_its_path_both_ways_and_through_a_hidden_model(p, visit):
    write_shop(p)
    page = visit(p)
    assert "stg → totals" in arrows(page)
    card(page, "stg").hover()
    page.get_by_label("Columns of stg").click()
    card(page, "stg.cents").click()
    expect(page.locator(".row.chosen text")).to_have_text("cents")
    assert arrows(page) == {
        "raw.orders.amount → stg.cents",
        "stg.cents → totals.total",
        "stg.cents → big (filter)",
        "totals.total → board",
    }
    picture(page, f"column-{p.engine}")
    card(page, "totals.total").click()
    expect(page.locator("main footer")).to_contain_text("stg.customer (group)")
    assert "stg.cents → big (filter)" not in arrows(page)
    page.get_by_label("Column", exact=True).select_option("customer")
    expect(page.locator(".flow").first).to_have_text("stg.customer → totals.customer")
    page.get_by_role("link", name="Whole project").click()
    focus_on(page, "column:ids.id+")
    expect(page.locator(".card .title")).to_have_text(["ids", "stg", "raw.orders"])


def write_thousand(p):
    """Twenty folders of fifty. Each model reads its neighbour and one of the folder before."""

    def name(folder, index):
        return f"int_{['orders', 'customer_payments'][index % 2]}_by_region_{folder:02}_{index:02}"

    files = {}
    for folder in range(20):
        for index in range(50):
            parents = [name(folder - 1, index)] * (folder > 0) + [name(folder, index - 1)] * (index % 5 > 0)
            reads = " ".join(f"-- {{{{ ref('{parent}') }}}}\n" for parent in parents)
            files[f"models/area{folder:02}/{name(folder, index)}.sql"] = f"{reads}select 1 as id"
    p.write(files)
    p.run("docs", "generate", "--no-compile", "--empty-catalog")


def test_a_thousand_models_are_legible_and_back_keeps_the_zoom(p, visit):
    write_thousand(p)
    page = visit(p)
    scene = page.locator(".frame > g")
    expect(scene).to_have_attribute("transform", re.compile("scale"))
    assert page.evaluate(SMALLEST_TITLE) >= 11
    picture(page, f"thousand-{p.engine}")
    page.get_by_label("Zoom out").click()
    left = scene.get_attribute("transform")
    card(page, "area01").click()
    expect(page.locator(".card:not(.outside)")).to_have_count(50)
    expect(page.locator(".card.outside .title")).to_have_text(["area00", "area02"])
    assert {"area00 → int_orders_by_region_01_00", "int_orders_by_region_01_00 → area02"} <= arrows(page)
    expect(scene).to_have_attribute("transform", re.compile("scale"))
    assert page.evaluate(SMALLEST_TITLE) >= 11
    picture(page, f"folder-{p.engine}")
    page.go_back()
    expect(page.locator(".card")).to_have_count(20)
    expect(scene).to_have_attribute("transform", left)

    results = search(page, "by_region")
    expect(page.get_by_role("status")).to_have_text("1,000 results")
    while results.count() < 1000:
        count = results.count()
        results.last.scroll_into_view_if_needed()
        expect(results).not_to_have_count(count)


def test_two_nodes_of_one_name_are_told_apart(p, visit):
    p.write(
        {
            "packages.yml": "packages: [{local: vendor}]",
            "vendor/dbt_project.yml": "name: vendor\n",
            "vendor/models/orders.sql": "{{ config(alias='theirs') }} select 1 as id",
            "models/orders.sql": "select 2 as id",
            "models/report.sql": "select * from {{ ref('vendor', 'orders') }}",
        }
    )
    p.run("deps")
    p.run("docs", "generate")
    page = visit(p)
    assert arrows(page) == {"orders (vendor) → report"}
    card(page, "orders (shop)").click()
    page.get_by_text("Whole lineage").click()
    expect(page.locator(".card .title")).to_have_text(["orders (shop)"])


def test_search_puts_exact_names_first_and_scrolls_to_the_column(p, visit):
    columns = ", ".join(f"1 as total_{index}" for index in range(60))
    write_models(
        p, total_sales="select 1 as id", a_total="select 1 as id", wide=f'select {columns}, 1 as total, 1 as "Net Sum"'
    )
    tested = [
        {"name": "Net Sum", "quote": True, "data_tests": ["not_null"]},
        {"name": '"Net Sum"', "data_tests": ["unique"]},
    ]
    sources = [{"name": "erp", "tables": [{"name": "total"}]}]
    p.write({"models/schema.yml": json.dumps({"models": [{"name": "wide", "columns": tested}], "sources": sources})})
    p.run("build")
    p.run("docs", "generate")
    page = visit(p)
    names = ["erp.total", "wide", "total_sales", "a_total"]
    expect(search(page, "Total")).to_have_text([re.compile(f"^{name}") for name in names])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    row = page.locator("tr.sought")
    expect(row).to_have_attribute("data-column", "total")
    assert is_in_view(row)
    expect(page.locator("[data-column*='Net Sum'] .badge")).to_have_text(["not_null", "unique"])


def test_links_to_headings_work(p, visit):
    text = "[down](#the-größe-2) [columns](#!/model/model.shop.m#columns)\n\n" + "Filler.\n\n" * 80
    text += "## The Größe 2\n\n" + "Filler.\n\n" * 80
    write_models(p, m="select 1 as id")
    p.write({"models/schema.yml": json.dumps({"models": [{"name": "m", "description": text}]})})
    p.run("docs", "generate")
    page = visit(p)
    card(page, "m").click()
    page.get_by_role("link", name="down").click()
    expect(page.get_by_role("heading", name="The Größe 2")).to_be_in_viewport()
    page.reload()
    expect(page.get_by_role("heading", name="The Größe 2")).to_be_in_viewport()
    page.locator(".prose").get_by_role("link", name="columns").click()
    expect(page.get_by_role("heading", name="Columns")).to_be_in_viewport()


def test_the_keyboard_alone_reaches_a_column_s_path(p, visit):
    def tab_to(label):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.ariaLabel") == label:
                return expect(page.locator(":focus")).to_be_in_viewport(ratio=1)
        raise AssertionError(f"Tab does not reach {label}")

    write_shop(p)
    page = visit(p)
    tab_to("Lineage graph")
    for _ in range(20):
        page.keyboard.press("ArrowUp")
    expect(card(page, "totals")).not_to_be_in_viewport()
    tab_to("totals")
    tab_to("Columns of totals")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Columns")
    tab_to("totals.total")
    page.keyboard.press("Enter")
    expect(page.locator(".row.chosen text")).to_have_text("total")
    page.keyboard.press("/")
    page.keyboard.type("big")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("big")
