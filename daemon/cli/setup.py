"""`hamgate setup`: print the configuration for a neighbouring program."""

from pathlib import Path
from typing import Annotated

import typer

from hamgate.daemon.admin.setup import dovecot, exim, postfix
from hamgate.daemon.admin.setup.script import Setup, spamd_endpoint
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, load_settings, open_installation
from hamgate.daemon.cli.dkim import dkim
from hamgate.daemon.config.loader import ConfigFile

setup = typer.Typer(help="Print the configuration for Postfix, Exim, Dovecot or systemd, or make a DKIM key.")
setup.command("dkim")(dkim)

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
    milter: Annotated[
        bool, typer.Option("--milter", help="Filter incoming mail as a milter, which can also refuse spam.")
    ] = False,
    service: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME/TYPE", help="An smtpd in master.cf, if not that of port 25."),
    ] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """A shell script that sends Postfix's mail through hamgate."""
    if milter and before_queue:
        fail("choose one of --milter and --before-queue")
    mode: postfix.Mode = "milter" if milter else "before-queue" if before_queue else "after-queue"
    file = ConfigFile(config)
    _show(postfix.postfix(file.settings, mode, service or (), file.path.absolute()), json)


@setup.command("exim")
def exim_(folder: FolderOption = exim.FOLDER, config: ConfigOption = None, json: JsonOption = False) -> None:
    """A shell script that has Exim ask hamgate about each incoming message."""
    _show(exim.exim(load_settings(config), folder), json)


@setup.command("dovecot")
def dovecot_(
    folder: FolderOption = dovecot.FOLDER, config: ConfigOption = None, json: JsonOption = False
) -> None:
    """A shell script that files spam into Junk, and turns moves into labels."""
    spamd_endpoint(load_settings(config), "Dovecot reports moves")  # Refuse before any state is made.
    installation = open_installation(config)
    _show(dovecot.dovecot(installation.settings, installation.store.shared.secret("tell"), folder), json)


@setup.command("systemd")
def systemd_(
    user: Annotated[str, typer.Option(help="Who runs the daemon.")] = "hamgate",
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """A hardened service unit."""
    from hamgate.daemon.admin.setup.systemd import systemd  # it imports the whole daemon

    _show(systemd(ConfigFile(config), user), json)
