"""Debian's Chromium, driven by Playwright, with its own use of the network turned off."""

import os
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import needs

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@contextmanager
def chromium():
    program = needs.program("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=_QUIET, chromium_sandbox=os.geteuid() != 0
        )
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def tab(browser, **options):
    """A page with cookies of its own. It notes its `requests_made`, and fails on a script or policy error."""
    with browser.new_context(**{"viewport": DESKTOP, **options}) as context:
        page, errors = context.new_page(), []
        page.set_default_timeout(60_000)
        page.requests_made = []
        page.on("request", lambda request: page.requests_made.append((request.method, request.url)))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: errors.extend([line.text] * ("Security Policy" in line.text)))
        yield page
        assert errors == []


def click(within, name, role="button"):
    within.get_by_role(role, name=name, exact=True).click()
