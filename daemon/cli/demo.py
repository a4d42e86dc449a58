"""`hamgate demo`."""

from hamgate.daemon.cli.common import fail


def demo() -> None:
    """Try hamgate on sample mail, in a scratch folder."""
    fail("the demo is not built yet")
