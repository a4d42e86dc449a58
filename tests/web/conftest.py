from contextlib import closing

import pytest

from tests.support import browser as browsers
from tests.support.hop import Hop
from tests.web.client import Console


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
def console(tmp_path_factory):
    """One daemon for a file's tests, which leave its settings alone and use mail of their own."""
    hop = Hop()
    with closing(Console(tmp_path_factory.mktemp("console"), hop, public=True)) as console:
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
