import pytest

from tests.support.daemon import Daemon
from tests.support.hop import Hop
from tests.support.waiting import free_port


@pytest.fixture(scope="package")
def shared(tmp_path_factory):
    hop = Hop()
    policy = {
        "tagged.example": {"thresholds": {"quarantine": None}},
        "rejected.example": {"thresholds": {"reject": 1}},
    }
    settings = {"next_hop": hop.url, "policy": policy, "lmtp": {"listen": free_port()}}
    settings["domains"] = ["example.com", *policy]
    daemon = Daemon(tmp_path_factory.mktemp("proxy"), relay={"timeout": 3}, **settings).start()
    daemon.hop = hop
    yield daemon
    daemon.close()
    hop.stop()


@pytest.fixture
def proxy(shared):
    """A running daemon and its `hop`. Spam for tagged.example is tagged; for rejected.example, rejected."""
    shared.hop.answer = lambda step, argument: None
    shared.hop.messages.clear()
    shared.hop.commands.clear()
    if waiting := shared.held():
        shared.installation.store.quarantine.finish(waiting, "expired")
    return shared
