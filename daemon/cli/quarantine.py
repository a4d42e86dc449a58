"""`hamgate quarantine`: list, read, release, delete and undelete held mail, as the admin."""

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
    deleted: Annotated[bool, typer.Option("--deleted", help="List what can be undeleted instead.")] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Held mail, newest first, one row for each message and recipient. What is listed may expire."""
    installation = open_installation(config, existing=True)
    fields = {"sender": sender, "recipient": recipient, "subject": subject}
    found = actions.search(
        installation,
        " ".join(words or []),
        owner=None,
        limit=limit,
        offset=0,
        state="deleted" if deleted else "held",
        **fields,
    )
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
        state = "deleted" if deleted else "held"
        print(f"No {state} mail matches." if words or any(fields.values()) else f"No mail is {state}.")
    sys.stdout.flush()
    actions.mark_shown(installation, [entry.id for entry in found if entry.shown_at is None])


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
        sys.stdout.buffer.write(actions.raw(installation, entry))
    else:
        history.describe(installation, messages.find(installation, entry.id), json=json, text=True)
    actions.mark_shown(installation, [entry.id])


@quarantine.command()
def release(
    ids: Ids,
    to: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Send it here instead.")] = None,
    learn: Annotated[bool, typer.Option(help="Count it as a ham label.")] = True,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Send held mail on to its recipient. One that fails stays held, and does not stop the others."""
    batch = actions.release_many(open_installation(config, existing=True), ids, to=to, learn=learn)
    for one in batch.released:
        if json:
            emit({**record_of(one.entry), "state": "released", "released_to": one.to})
        else:
            print(f"Released {one.entry.id} to {one.to}.")
    if batch.failed:
        fail("\n".join(str(failure.error) for failure in batch.failed))


@quarantine.command()
def delete(ids: Ids, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Delete held mail. `undelete` brings it back until it would have expired."""
    for entry in actions.delete(open_installation(config, existing=True), ids):
        if json:
            emit({**record_of(entry), "state": "deleted"})
        else:
            print(f"Deleted {entry.id}, which was for {entry.recipient}.")


@quarantine.command()
def undelete(ids: Ids, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Hold deleted mail again. `list --deleted` shows its ids."""
    for entry in actions.undelete(open_installation(config, existing=True), ids):
        if json:
            emit({**record_of(entry), "state": "held"})
        else:
            print(f"{entry.id} is held again for {entry.recipient}.")
