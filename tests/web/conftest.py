from contextlib import closing

import pytest
from playwright.sync_api import expect

from hamgate.daemon.web import access
from tests.support import browser as browsers
from tests.support.hop import Hop
from tests.web.client import Console

expect.set_options(timeout=60_000)


@pytest.fixture
def make_console(tmp_path, hop):
    """Starts a daemon of this test's own."""
    made = []

    def make(**settings):
        made.append(Console(tmp_path / f"site{len(made)}", hop, **settings))
        return made[-1].start()

    yield make
    for console in made:
        console.close()


@pytest.fixture(scope="module")
def console(tmp_path_factory, request):
    """One daemon for a file's tests, with the file's SETTINGS. Each test uses mail of its own."""
    hop, settings = Hop(), getattr(request.module, "SETTINGS", {})
    with closing(Console(tmp_path_factory.mktemp("console"), hop, public=True, **settings)) as console:
        yield console.start()
        assert "Traceback" not in console.log
    hop.stop()


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browsers.tab(browser) as page:
        yield page


@pytest.fixture
def admin(console, page):
    """A page that is signed in to the file's console."""
    page.goto(console.url + access.sign_in_path(console.installation))
    return page
