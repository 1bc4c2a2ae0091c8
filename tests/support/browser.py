"""Real Chromium for tests of pages, and axe-core's findings on them."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 740}

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium(missing_program):
    """A playwright Browser: the machine's own Chromium, or the one that `playwright install` fetched.

    Keep it to a module-scoped fixture: while it is open, `asyncio.run` fails in this thread.
    """
    with sync_playwright() as playwright:
        own = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
        program = next(own, playwright.chromium.executable_path)
        if not Path(program).exists():
            missing_program("Chromium is not installed; run `playwright install chromium`")
        browser = playwright.chromium.launch(
            executable_path=program, args=_QUIET, chromium_sandbox=os.geteuid() != 0
        )
        try:
            yield browser
        finally:
            browser.close()


def accessibility_faults(page):
    """Every axe-core finding on the page, as (impact, rule, first element at fault)."""
    found = Axe().run(page).response["violations"]
    return [(each["impact"], each["id"], each["nodes"][0]["html"]) for each in found]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def decide(page, button, reason):
    page.locator("textarea").fill(reason)
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()
