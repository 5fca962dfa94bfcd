"""Drives target/index.html in Chromium, from the file."""

import base64
import json

import pytest
from bench.projects import Dag
from playwright.sync_api import expect
from support.site import card, focus_on, search

pytestmark = pytest.mark.outside

PIXEL = base64.b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")

SHOP = {
    "seeds/raw_orders.csv": "id,amount\n1,10\n2,20\n3,\n",
    "models/orders.sql": "{{ config(materialized='incremental', unique_key='id', tags='daily') }}\n"
    "select id, amount from {{ ref('raw_orders') }}"
    "{% if is_incremental() %} where id > (select max(id) from {{ this }}){% endif %}",
    "models/revenue.sql": "select sum(amount) as total from {{ ref('orders') }}",
    "models/apart.sql": "select 1 as lonely",
    "models/hidden.sql": "{{ config(docs={'show': false}) }} select 1 as id",
    "snapshots/history.yml": """
        snapshots:
          - {name: history, relation: ref('orders'), config: {unique_key: id, strategy: check, check_cols: all}}
        """,
    "models/schema.yml": """
        sources:
          - {name: erp, schema: main, tables: [{name: raw_orders, description: From the warehouse.}]}
        exposures:
          - {name: board, type: dashboard, owner: {name: Ada}, depends_on: [ref('revenue')]}
        models:
          - name: orders
            description: "One row for **each** order. See [revenue](#!/model/model.shop.revenue)."
            columns:
              - {name: id, description: The key., data_tests: [unique]}
              - {name: amount, data_tests: [{not_null: {config: {severity: warn}}}]}
        """,
}


def test_search_a_model_and_its_lineage(project, visit):
    project.write(SHOP)
    project.run("build")
    project.query("delete from orders where id = 1")
    project.run("verify", code=1)
    # Neither a run of other nodes nor the command itself makes the site forget a run.
    project.run("run", "--select", "apart")
    project.run("docs", "generate")
    project.run("docs", "generate")
    page = visit(project)
    titles = page.locator(".card .title")
    expect(titles).to_have_text(["board", "apart", "orders", "revenue", "raw_orders", "history", "erp.raw_orders"])

    expect(search(page, "lonely")).to_have_text(["apartin column lonely"])
    expect(search(page, "no such thing")).to_have_count(0)
    search(page, "ORDER")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("orders")
    expect(page.locator("article > .prose strong")).to_have_text("each")
    expect(page.get_by_label("Last run").locator("strong")).to_have_text("success")
    expect(page.get_by_label("Rows written").locator("strong")).to_have_text("3")
    expect(page.get_by_label("Time")).to_contain_text("s")
    expect(page.get_by_label("Last verify")).to_contain_text("drift1 missing")
    expect(page.get_by_role("region", name="Columns").locator("tbody tr")).to_have_text(
        ["idINTEGERThe key. unique", "amountINTEGERnot_null"]
    )
    expect(page.get_by_role("region", name="Tests")).to_contain_text("warn: 1 row")
    expect(page.locator(".code pre")).to_contain_text("{{ ref('raw_orders') }}")
    page.get_by_role("tab", name="Compiled").click()
    expect(page.locator(".code pre")).to_contain_text('select id, amount from "dev"."main"."raw_orders"')

    for name in ["history", "orders", "revenue", "board"]:
        card(page, name).click()
        expect(page.locator("h1")).to_have_text(name)
    expect(page.get_by_label("Details")).to_contain_text("ownerAda")
    page.go_back()
    page.get_by_text("Whole lineage").click()
    expect(titles).to_have_text(["board", "orders", "revenue", "raw_orders"])
    for selection, names in {
        "tag:daily+1": ["orders", "revenue", "history"],
        "source:erp apart": ["apart", "erp.raw_orders"],
        "orders+,resource_type:model": ["orders", "revenue"],
        "@rev*": ["board", "orders", "revenue", "raw_orders"],
    }.items():
        focus_on(page, selection)
        expect(titles).to_have_text(names)
    focus_on(page, "state:new")
    expect(page.get_by_role("alert")).to_contain_text("no method 'state'")
    focus_on(page, "+orders")
    expect(titles).to_have_count(2)

    # A drag that begins on a card pans, and does not open it.
    before = card(page, "orders").bounding_box()
    page.mouse.move(before["x"] + 20, before["y"] + 20)
    page.mouse.down()
    page.mouse.move(before["x"] + 120, before["y"] + 70, steps=3)
    page.mouse.up()
    after = card(page, "orders").bounding_box()
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((100, 50), abs=2)
    page.get_by_label("Zoom in").click()
    assert card(page, "orders").bounding_box()["width"] == pytest.approx(1.4 * before["width"], rel=0.05)
    card(page, "orders").click()
    page.locator(".prose").get_by_text("revenue").click()
    expect(page.locator("h1")).to_have_text("revenue")


def test_markup_stays_text_and_secrets_stay_out(project, visit):
    script = "</script><!--<script>window.ran = 1</script>"
    image = "<img src=x onerror='window.ran = 1'>"
    description = (
        f"An array<string>, <b>bold</b> @data@ hunter2 <script>window.ran = 1</script> {image}\n\n"
        "[link](javascript:window.ran=1) ![held](assets/dot.gif) ![elsewhere](https://example.invalid/a.png)\n\n"
        "<style>body { display: none }</style><iframe src='x'></iframe>"
    )
    model = {"name": "odd", "description": description, "columns": [{"name": image, "description": script}]}
    project.write(
        {
            "dbt_project.yml": "name: shop\nprofile: shop\nasset-paths: [assets]\n",
            "assets/dot.gif": PIXEL,
            "models/odd.sql": f"select '{script}' as a, 'hunter2' as b",
            "models/schema.yml": json.dumps(
                {"models": [model], "sources": [{"name": "s", "tables": [{"name": image}]}]}
            ),
        }
    )
    project.run("docs", "generate", env={"DBT_ENV_SECRET_WORD": "hunter2"})
    assert "hunter2" not in project.read("target/index.html")
    # The page's policy is a second defence, which would hide a failure of the first.
    page = visit(project, bypass_csp=True)
    card(page, f"s.{image}").click()
    expect(page.locator("h1")).to_have_text(f"s.{image}")
    search(page, "odd").click()
    prose = page.locator("article > .prose")
    expect(prose).to_contain_text("An array<string>, bold @data@ ***** <script>window.ran = 1</script>")
    expect(prose.locator("b")).to_have_text("bold")
    expect(prose.locator("img")).to_have_js_property("naturalWidth", 1)
    expect(prose.get_by_role("link", name="elsewhere")).to_have_attribute("href", "https://example.invalid/a.png")
    expect(page.locator("main :is(script, style, iframe, [onerror], [href^=javascript])")).to_have_count(0)
    expect(page.locator(".code pre")).to_contain_text(script)
    expect(page.get_by_role("region", name="Columns")).to_contain_text(image)
    assert page.evaluate("window.ran") is None


def test_a_view_stands_between_its_source_and_its_target(server_project, visit):
    server_project.write(
        {
            "seeds/clicks.csv": "id\n1\n",
            "models/daily.sql": "{{ config(materialized='table') }} select toUInt64(0) as n where 0",
            "models/feed.sql": "{{ config(materialized='materialized_view') }}"
            "{{ materialization_target_table(ref('daily')) }} select count() as n from {{ ref('clicks') }}",
        }
    )
    server_project.run("docs", "generate")
    page = visit(server_project)
    expect(page.locator(".flow")).to_have_text(["feed → daily", "clicks → feed"])
    places = [card(page, name).bounding_box()["x"] for name in ["clicks", "feed", "daily"]]
    assert places == sorted(places)


def test_five_thousand_models_open_as_folders(project, visit):
    project.write({**Dag.random(5000).files(), "dbt_project.yml": "name: shop\nprofile: shop\nvars: {modulus: 9}\n"})
    project.run("docs", "generate", "--no-compile", "--empty-catalog")
    page = visit(project)
    expect(page.locator(".card")).to_have_count(100)
    page.get_by_role("button", name="Fit").click()
    card(page, "g7").click()
    expect(page.locator(".card:not(.outside)")).to_have_count(50)
    search(page, "m04321").first.click()
    expect(page.locator("h1")).to_have_text("m04321")
    expect(page.locator("article > .prose")).to_have_text("Model 4321.")
