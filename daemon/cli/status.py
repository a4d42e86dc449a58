"""`hamgate status`: print the summary from `actions.status`."""

from hamgate.daemon.actions import status as actions
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, open_installation
from hamgate.daemon.config.loader import ConfigFile


def status(config: ConfigOption = None, json: JsonOption = False) -> None:
    """The model, the labels, the quarantine, and what needs attention."""
    file = ConfigFile(config)
    if file.exists and not file.settings.state_dir.exists():
        from hamgate.daemon.admin.doctor.path import lost_state  # It is slow to import, and seldom needed.

        if lost := lost_state(file.settings):
            fail(f"{lost.text} {lost.advice}")
    found = actions.status(open_installation(config))
    if json:
        emit(found._asdict())
    else:
        print("\n".join(found.lines()))
