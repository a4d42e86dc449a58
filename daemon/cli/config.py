"""`hamgate config`."""

import typer

from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit
from hamgate.daemon.config.loader import ConfigError, ConfigFile
from hamgate.daemon.config.render import default_config

config = typer.Typer(help="Check the config file, or print a fresh one.")


@config.command()
def check(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Exit with status 1, naming the line and the cause, if the file has a fault."""
    try:
        file = ConfigFile(config)
    except ConfigError as error:
        if json:
            emit({"ok": False, "error": str(error)})
        raise
    if json:
        emit({"ok": True, "path": str(file.path), "thresholds": dict(file.settings.thresholds)})
    else:
        print(f"{file.path} is good." if file.exists else f"There is no {file.path}; the defaults apply.")


@config.command()
def defaults(config: ConfigOption = None) -> None:
    """Print every setting, with its help, at its default."""
    print(default_config(), end="")
