import pytest

from tests.support.daemon import Daemon
from tests.support.hop import Hop
from tests.support.milter import Milter
from tests.support.waiting import free_port


@pytest.fixture(scope="package")
def milter_daemon(tmp_path_factory):
    hop, port = Hop(), free_port()
    policy = {
        "tagged.example": {"thresholds": {"quarantine": None}},
        "rejected.example": {"thresholds": {"reject": 1}},
        "lenient.example": {"thresholds": {"tag": None, "quarantine": None}},
    }
    daemon = Daemon(
        tmp_path_factory.mktemp("milter"),
        next_hop=hop.url,
        milter={"listen": port},
        policy=policy,
        domains=["example.com", *policy],
        subject_tag="[SPAM]",
        limits={"message_size": "1 MB", "recipients": 5},
    ).start()
    daemon.hop, daemon.milter_port = hop, port
    yield daemon
    daemon.close()
    hop.stop()


@pytest.fixture
def site(milter_daemon):
    """A running daemon. Spam is tagged, rejected or delivered for the domains that are named so."""
    if waiting := milter_daemon.held():
        milter_daemon.installation.store.quarantine.finish(waiting, "expired")
    return milter_daemon


@pytest.fixture
def milter(site):
    with Milter(site.milter_port) as client:
        yield client
