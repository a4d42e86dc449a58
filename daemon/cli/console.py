"""`hamgate console`."""

from hamgate.daemon.cli.common import ConfigOption, load_settings


def console(config: ConfigOption = None) -> None:
    """Print the console's address."""
    from hamgate.daemon.web.links import address

    print(address(load_settings(config)))
