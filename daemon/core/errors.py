"""The one kind of error that is meant for people."""


class HamgateError(Exception):
    """Something cannot be done. The message names the cause and is safe to show to an admin."""
