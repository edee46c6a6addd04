"""Chromium for tests, driven by Playwright."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

from support import need

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 375, "height": 720}

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def chromium():
    """The browser found on PATH. A process can hold one at a time, so share it within a file."""
    need("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def tab(browser, **options):
    """A page with its own cookies. It fails on a script error or a breach of a page's policy."""
    faults = []
    with contextlib.closing(browser.new_context(**{"viewport": DESKTOP, **options})) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on(
            "console", lambda line: faults.extend([line.text] * ("Security Policy" in line.text))
        )
        yield page
    assert not faults


def overflows(page):
    """Whether the reader would have to scroll the whole page sideways."""
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
