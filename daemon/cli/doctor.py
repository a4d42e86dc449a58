"""`hamgate doctor`: print the findings of `admin.doctor`, and fail if one is a problem."""

from typing import Annotated

import typer
from pydantic import TypeAdapter, ValidationError

from hamgate.daemon.admin.doctor import examine
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.values import Listen
from hamgate.daemon.core.text import one_line


def doctor(
    front: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="The server in front, unless it is a local Postfix."),
    ] = None,
    probe: Annotated[bool, typer.Option(help="Send a message through the server in front.")] = True,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Check the installation and say what to do. The exit status is 1 if there is a problem."""
    try:
        endpoint = TypeAdapter[Listen](Listen).validate_python(front)
    except ValidationError:
        fail("--front: expected HOST:PORT")
    findings = examine(ConfigFile(config), endpoint, send_probe=probe)
    for finding in findings:
        if json:
            emit(finding._asdict())
        else:
            print(f"{finding.level:8} {finding.check:12} {one_line(finding.text, 1000)}")
            if finding.advice:
                print(f"{'':21} {finding.advice}")
    if any(finding.level == "problem" for finding in findings):
        raise typer.Exit(1)
