"""`hamgate history` and `hamgate why`."""

from typing import Annotated

import typer

from hamgate.daemon.actions import messages
from hamgate.daemon.actions.records import record_of
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, open_installation, print_table, when
from hamgate.daemon.cli.score import print_reasons
from hamgate.daemon.core.text import percent
from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.installation import Installation

Words = Annotated[
    list[str] | None, typer.Argument(help="Words from the sender, recipient or subject, or an id.")
]
Field = Annotated[str, typer.Option(metavar="TEXT", help="Only where this field holds the text.")]


def history(
    words: Words = None,
    sender: Field = "",
    recipient: Field = "",
    subject: Field = "",
    id_: Annotated[str, typer.Option("--id", help="The id in X-Hamgate, or a Message-ID.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, help="Default: 50, or all with --json.")] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """What happened to each message, newest first."""
    store = open_installation(config, existing=True).store
    fields = {"sender": sender, "recipient": recipient, "subject": subject}
    limit = limit or (None if json else 50)
    found = store.history.search(" ".join([id_, *(words or [])]), owner=None, limit=limit, offset=0, **fields)
    if json:
        for event in found:
            emit(record_of(event))
    elif found:
        rows = (
            (e.id, when(e.at), percent(e.probability), e.action, e.outcome,
             e.from_address or e.sender, e.recipient, e.subject)
            for e in found
        )  # fmt: skip
        print_table(["ID", "WHEN", "SPAM", "ACTION", "OUTCOME", "FROM", "TO", "SUBJECT"], rows)
        if len(found) == limit:
            print(f"These are the newest {limit}; --limit shows more.")
    else:
        print("No message matches.")


def why(
    name: Annotated[str, typer.Argument(metavar="ID", help="From X-Hamgate, the history or the quarantine.")],
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """What happened to one message, and why."""
    installation = open_installation(config, existing=True)
    describe(installation, messages.find(installation, name), json=json, text=False)


def describe(installation: Installation, message: messages.Message, *, json: bool, text: bool) -> None:
    seen, explanation = message.summary, messages.explain(installation, message)
    reasons = explanation.reasons if explanation else []
    if json:
        record = record_of(seen)
        body = {"text": explanation.text} if text and explanation else {}
        return emit({**record, "reasons": [reason._asdict() for reason in reasons], **body})
    print(f"From:    {seen.from_address} (envelope <{seen.sender}>)\nSubject: {seen.subject}")
    print(f"When:    {when(seen.at)}\nSpam:    {percent(seen.probability)}")
    for event in message.events:
        notes = "; ".join(filter(None, [describe_cause(event.cause), event.detail]))
        print(f"To:      {event.recipient}: {event.action}, {event.outcome}{f' ({notes})' if notes else ''}")
    if explanation is None:
        return print("Its text is no longer kept, so the reasons cannot be given.")
    print(f"Today's model gives it {percent(explanation.probability)}:")
    print_reasons(reasons)
    return print(f"\n{explanation.text}") if text else None
