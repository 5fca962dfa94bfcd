import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(params=["duckdb", "server"])
def p(request):
    return request.getfixturevalue("project" if request.param == "duckdb" else "server_project")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        expect.set_options(timeout=60_000)
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a project's site. The test fails if the page then asks for anything, or reports an error."""
    trouble = []

    def open_site(project, **options):
        page = browser.new_page(**{"viewport": {"width": 1280, "height": 800}, **options})
        page.set_default_timeout(60_000)
        page.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.goto((project.root / "target/index.html").as_uri())
        return page

    yield open_site
    for context in browser.contexts:
        context.close()
    assert trouble == []
