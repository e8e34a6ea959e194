"""Headless Chromium, driven by Playwright."""

import shutil
from urllib.parse import urlsplit

import pytest

from tests.servers.programs import LOOPBACK


@pytest.fixture
def browser():
    """A Playwright page. A script's error, or a request beyond loopback, fails the test."""
    sync_api = pytest.importorskip("playwright.sync_api")
    executable = shutil.which("chromium") or pytest.skip("`make test-all` installs chromium")
    faults = []

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    def is_foreign(url):
        return url.startswith("http") and urlsplit(url).hostname not in (LOOPBACK, "localhost")

    with sync_api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=executable,
            args=[f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}, EXCLUDE localhost"],
        )
        page = chromium.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(60_000)
        page.route(is_foreign, refuse)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
        chromium.close()
    assert not faults
