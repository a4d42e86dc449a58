import pytest

from tests.bot.office import SETTINGS, Office


@pytest.fixture
def make_office(make_daemon, hop):
    return lambda **settings: Office(make_daemon(**SETTINGS | settings), hop)


@pytest.fixture
def office(make_office):
    return make_office()


@pytest.fixture
def any_office(make_office, database):
    """On each kind of store."""
    return make_office(database=database)
