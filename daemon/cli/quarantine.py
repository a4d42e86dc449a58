"""`hamgate quarantine`."""

import sys
from typing import Annotated

import typer

from hamgate.daemon.actions import messages
from hamgate.daemon.actions import quarantine as actions
from hamgate.daemon.actions.records import record_of
from hamgate.daemon.cli import history
from hamgate.daemon.cli.common import (
    ConfigOption,
    JsonOption,
    emit,
    fail,
    open_installation,
    print_table,
    when,
)
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import percent

quarantine = typer.Typer(help="List, read, release and delete held mail.")
Ids = Annotated[list[str], typer.Argument(metavar="ID...", help="From `quarantine list`.")]


@quarantine.command("search", help="The same as `list`.")
@quarantine.command("list")
def list_(
    words: history.Words = None,
    sender: history.Field = "",
    recipient: history.Field = "",
    subject: history.Field = "",
    limit: Annotated[int | None, typer.Option(min=1, help="Only the newest so many.")] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Held mail, newest first, one row for each message and recipient. What is listed may expire."""
    store = open_installation(config, existing=True).store
    fields = {"sender": sender, "recipient": recipient, "subject": subject}
    found = store.quarantine.search(" ".join(words or []), owner=None, limit=limit, offset=0, **fields)
    if json:
        for entry in found:
            emit(record_of(entry))
    elif found:
        rows = (
            (e.id, when(e.at), percent(e.probability), e.from_address or e.sender, e.recipient, e.subject)
            for e in found
        )
        print_table(["ID", "WHEN", "SPAM", "FROM", "TO", "SUBJECT"], rows)
    else:
        print("No held mail matches." if words or any(fields.values()) else "No mail is held.")
    sys.stdout.flush()
    store.quarantine.mark_shown(entry.id for entry in found if entry.shown_at is None)


@quarantine.command()
def show(
    name: Annotated[str, typer.Argument(metavar="ID")],
    raw: Annotated[bool, typer.Option("--raw", help="Write the original bytes, and nothing else.")] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """A held message's text, and why it was held."""
    installation = open_installation(config, existing=True)
    entry = actions.waiting(installation, name)
    if raw:
        sys.stdout.buffer.write(installation.store.quarantine.raw(entry))
    else:
        history.describe(installation, messages.find(installation, entry.id), json=json, text=True)
    installation.store.quarantine.mark_shown([entry.id])


@quarantine.command()
def release(
    ids: Ids,
    learn: Annotated[bool, typer.Option(help="Count it as a ham label.")] = True,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Send held mail on to its recipient."""
    installation, problems = open_installation(config, existing=True), []
    for name in ids:
        try:
            entry = actions.release(installation, name, learn=learn, sync=False).entry
        except HamgateError as error:
            problems.append(str(error))
            continue
        if json:
            emit({**record_of(entry), "state": "released"})
        else:
            print(f"Released {entry.id} to {entry.recipient}.")
    installation.sync()
    if problems:
        fail("\n".join(problems))


@quarantine.command()
def delete(ids: Ids, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Delete held mail for good."""
    for entry in actions.delete(open_installation(config, existing=True), ids):
        if json:
            emit({**record_of(entry), "state": "deleted"})
        else:
            print(f"Deleted {entry.id}, which was for {entry.recipient}.")
