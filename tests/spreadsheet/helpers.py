"""Driving the spreadsheet as a visitor does."""

from pathlib import Path

from playwright.sync_api import expect

from pages.helpers import colour_of

SLOWLY = 90_000  # Milliseconds, for what has to run.


def settle(page, status="Up to date"):
    expect(page.locator("dialog[open]")).to_have_count(0, timeout=SLOWLY)
    expect(page.locator("#status")).to_have_text(status, timeout=SLOWLY)
    expect(page.locator("#grid")).to_have_attribute("data-saved", "true", timeout=SLOWLY)


def add_from(page, path, **params):
    page.goto(path)
    for name, value in params.items():
        page.get_by_label(name, exact=True).fill(value)
    click(page, "Add to the spreadsheet")
    page.locator(".cell").first.wait_for()
    settle(page)


def click(page, name):
    inside = page.locator("dialog[open]")
    (inside if inside.count() else page).get_by_role("button", name=name, exact=True).click()


def fill(page, label, text):
    page.locator("dialog[open]").get_by_label(label, exact=True).fill(text)


def cell(page, address):
    return page.locator(f'.cell[data-address="{address}"]')


def addresses(page):
    return page.locator(".cell").evaluate_all("cells => cells.map(c => c.dataset.address)")


def colours(page):
    return {at: colour_of(cell(page, at).locator("img")) for at in addresses(page)}


def picture(page, address):
    return page.request.get(cell(page, address).locator("img").get_attribute("src")).body()


def drag(page, address, across, down):
    box = cell(page, address).locator(".frame").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + across * box["width"], y + down * box["height"], steps=3)
    page.mouse.up()


def downloaded(page, button):
    with page.expect_download(timeout=SLOWLY) as caught:
        click(page, button)
    return Path(caught.value.path()).read_bytes()
