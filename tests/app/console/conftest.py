import re

import pytest
from playwright.sync_api import expect

from harness.browsers import CHROMIUM, chromium
from tests.app.console.steps import skip_charts
from tests.app.scans import Gallery
from tests.needs import need

# Refusals by the service, and Plotly's map styles.
EXPECTED = re.compile("Failed to load resource|Applying inline style")
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """For no longer than a file: while Playwright runs, no other test in the process can start an event loop."""
    need(CHROMIUM, "Chromium is not on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_page(browser, sqlite_server):
    """Each is another user's. The test fails if a script throws, breaks the security policy, or asks another host."""
    faults, contexts = [], []

    def open_page(charts=False, **options):
        contexts.append(browser.new_context(**{"locale": "en-GB", "timezone_id": "UTC", **options}))
        contexts[-1].set_default_timeout(PATIENCE_MS)
        page = contexts[-1].new_page()
        if not charts:
            skip_charts(page)
        own = (sqlite_server.url, "file:", "blob:")
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
        page.on("console", lambda line: line.type != "error" or EXPECTED.match(line.text) or faults.append(line.text))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def gallery(sqlite_server):
    return Gallery(sqlite_server)
