"""`hamgate status`."""

from hamgate.daemon.actions import status as actions
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, open_installation


def status(config: ConfigOption = None, json: JsonOption = False) -> None:
    """The model, the labels, the quarantine, and what needs attention."""
    found = actions.status(open_installation(config))
    if json:
        emit(found._asdict())
    else:
        print("\n".join(found.lines()))
