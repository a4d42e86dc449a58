"""`hamgate setup`."""

from pathlib import Path
from typing import Annotated

import typer

from hamgate.daemon.admin.setup import dovecot, exim, postfix
from hamgate.daemon.admin.setup.script import Setup
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, load_settings
from hamgate.daemon.config.loader import ConfigFile

setup = typer.Typer(help="Print the configuration for Postfix, Exim, Dovecot or systemd. It changes nothing.")

FolderOption = Annotated[Path, typer.Option("--dir", metavar="FOLDER", help="Where its configuration is.")]


def _show(result: Setup, json: bool) -> None:
    if json:
        emit(result._asdict())
    else:
        print(result.text, end="")


@setup.command("postfix")
def postfix_(
    before_queue: Annotated[
        bool, typer.Option("--before-queue/--after-queue", help="Before the queue, spam can be refused.")
    ] = False,
    service: Annotated[
        str | None, typer.Option(metavar="NAME/TYPE", help="The smtpd in master.cf, if not that of port 25.")
    ] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """A shell script that sends incoming mail through hamgate and back."""
    _show(postfix.postfix(load_settings(config), before_queue=before_queue, service=service), json)


@setup.command("exim")
def exim_(folder: FolderOption = exim.FOLDER, config: ConfigOption = None, json: JsonOption = False) -> None:
    """A shell script that has Exim ask hamgate about each incoming message."""
    _show(exim.exim(load_settings(config), folder), json)


@setup.command("dovecot")
def dovecot_(
    folder: FolderOption = dovecot.FOLDER, config: ConfigOption = None, json: JsonOption = False
) -> None:
    """A shell script that files spam into Junk, and turns moves into labels."""
    _show(dovecot.dovecot(load_settings(config), folder), json)


@setup.command("systemd")
def systemd_(
    user: Annotated[str, typer.Option(help="Who runs the daemon.")] = "hamgate",
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """A hardened service unit."""
    from hamgate.daemon.admin.setup.systemd import systemd  # it imports the whole daemon

    _show(systemd(ConfigFile(config), user), json)
