import pytest


@pytest.fixture
def make_site(make_daemon):
    """Makes installations that relay to `hop`, and that by default read no Postfix maps."""
    return lambda **settings: make_daemon(**{"people": {"postfix": None}, **settings}).installation
