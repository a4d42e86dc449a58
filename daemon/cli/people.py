"""`hamgate people`: who reads which address, and handing over when someone leaves."""

from typing import Annotated

import typer

from hamgate.daemon.actions import people as actions
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, open_installation
from hamgate.daemon.core.text import counted

people = typer.Typer(help="Who reads which address, and handing a leaver's mail to a colleague.")


@people.command()
def show(
    addresses: Annotated[list[str], typer.Argument(metavar="ADDRESS...")],
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """The people who get the digest of each address's held mail, and may act on it."""
    installation = open_installation(config)
    mailboxes = {text: installation.policy.owner(actions.checked_address(text)) for text in addresses}
    found = actions.look_up(installation, set(mailboxes.values()))
    for address, mailbox in mailboxes.items():
        owners, shared = found[mailbox]
        if json:
            emit({"address": address, "people": owners, "shared": shared})
        else:
            names = ", ".join(owners) or "nobody, so the admins are told"
            print(f"{address}: {names}{' (shared)' if shared else ''}")


@people.command()
def check(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Test that Postfix's alias maps can be read, and list them. Run it as the daemon's user."""
    maps = actions.check(open_installation(config))
    if json:
        emit({"maps": maps})
    else:
        print("\n".join(maps) or "No alias maps are read, so only `aliases` in the config counts.")


@people.command("hand-over")
def hand_over(
    leaver: Annotated[str, typer.Argument(metavar="FROM")],
    successor: Annotated[str, typer.Argument(metavar="TO")],
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Give all of one person's held mail and list entries to another."""
    done = actions.hand_over(open_installation(config, existing=True), leaver, successor)
    if json:
        emit(done._asdict())
    else:
        print(f"{done.successor} now has {counted(done.messages, 'held message')} of {leaver}.")
        print(f"List entries handed over: {done.entries:,}.")
