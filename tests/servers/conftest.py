import pytest

from tests.support.postfix import Postfix
from tests.support.waiting import free_port


@pytest.fixture
def postfix(hop):
    """Not yet started. What leaves it reaches `hop`."""
    with Postfix(hop.port) as server:
        yield server


@pytest.fixture
def make_filter(make_daemon):
    """Makes daemons that hand mail back to Postfix, and hold nothing but GTUBE."""

    def make(**settings):
        usual = {"next_hop": f"smtp://127.0.0.1:{free_port()}", "thresholds": {"tag": 1, "quarantine": 1}}
        usual["milter"] = {"listen": f"127.0.0.1:{free_port()}"}
        return make_daemon(**{**usual, **settings})

    return make


@pytest.fixture(params=["--after-queue", "--before-queue", "--milter"])
def mode(request):
    return request.param
