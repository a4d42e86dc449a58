"""`hamgate chat` and `hamgate digest`."""

from hamgate.daemon.cli.common import fail


def chat() -> None:
    """Talk to the bot."""
    fail("not built yet")


def digest() -> None:
    """Send the digests now."""
    fail("not built yet")
