"""Finds the parts of the docs site in a browser's page."""

import os


def card(page, name):
    return page.locator(".card").get_by_role("link", name=name, exact=True)


def focus_on(page, selection):
    page.get_by_label("Selection").fill(selection)
    page.keyboard.press("Enter")


def search(page, query):
    page.get_by_label("Search").fill(query)
    return page.get_by_label("Results").get_by_role("link")


def is_in_view(locator):
    """Whether the middle of the element is what a user sees at that place."""
    return locator.evaluate(
        """element => {
          const { x, y, width, height } = element.getBoundingClientRect();
          return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def picture(page, name):
    """Saves a screenshot, if FLOWSTONE_PICTURES names a folder."""
    if folder := os.environ.get("FLOWSTONE_PICTURES"):
        page.screenshot(path=f"{folder}/{name}.png")
