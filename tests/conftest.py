import os

import pytest

from tests.support.daemon import Daemon
from tests.support.hop import Hop

os.environ.pop("HAMGATE_CONFIG", None)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def hop():
    hop = Hop()
    yield hop
    hop.stop()


@pytest.fixture
def make_daemon(tmp_path, hop):
    """Makes daemons, not yet started, that relay to `hop` unless told otherwise."""
    made = []

    def make(**settings):
        made.append(Daemon(tmp_path / f"site{len(made)}", **{"next_hop": hop.url, **settings}))
        return made[-1]

    yield make
    for daemon in made:
        daemon.close()


@pytest.fixture(scope="session")
def postgres():
    from tests.support.postgres import Postgres

    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """A value for the `database` setting: the test runs on each kind of store."""
    return None if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()
