"""`hamgate history` and `hamgate why`: find a message, and see what decided its fate."""

import re
import time
from datetime import datetime
from typing import Annotated

import typer

from hamgate.daemon.actions import history as actions
from hamgate.daemon.actions import messages
from hamgate.daemon.actions.records import record_of
from hamgate.daemon.cli.common import (
    ConfigOption,
    JsonOption,
    emit,
    fail,
    open_installation,
    print_table,
    when,
)
from hamgate.daemon.cli.score import print_reasons
from hamgate.daemon.core.decision import ACTIONS
from hamgate.daemon.core.text import one_line, percent
from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.quarantine import Held
from hamgate.daemon.web import wording

Words = Annotated[
    list[str] | None, typer.Argument(help="Words from the sender, recipient or subject, or an id.")
]
Field = Annotated[str, typer.Option(metavar="TEXT", help="Only where this field holds the text.")]
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_AGE = re.compile(r"(\d+(?:\.\d+)?) ?(s|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?)(?: ago)?")


def history(
    words: Words = None,
    sender: Field = "",
    recipient: Field = "",
    subject: Field = "",
    action: Annotated[str, typer.Option(help=f"Only this verdict: {', '.join(ACTIONS)}.")] = "",
    since: Annotated[
        str,
        typer.Option(
            metavar="WHEN", help="Only mail since then: 90m, 2h, 7d, 2027-01-04 or '2027-01-04 10:00'."
        ),
    ] = "",
    id_: Annotated[str, typer.Option("--id", help="The id in X-Hamgate, or a Message-ID.")] = "",
    limit: Annotated[int | None, typer.Option(min=1, help="Default: 50, or all with --json.")] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """What happened to each message, newest first."""
    if action.lower() not in ("", *ACTIONS):
        fail(f"--action takes one of {', '.join(ACTIONS)}")
    limit = limit or (None if json else 50)
    found = actions.search(
        open_installation(config, existing=True), " ".join([id_, *(words or [])]), limit=limit,
        action=action.lower(), since=moment_of(since) if since else None,
        sender=sender, recipient=recipient, subject=subject,
    )  # fmt: skip
    if json:
        for event in found:
            emit(record_of(event))
    elif found:
        rows = (
            (e.id, when(e.at), percent(e.probability), e.action, e.fate, _author(e), e.recipient, e.subject)
            for e in found
        )
        print_table(["ID", "WHEN", "SPAM", "ACTION", "OUTCOME", "FROM", "TO", "SUBJECT"], rows)
        if len(found) == limit:
            print(f"These are the newest {limit}; --limit shows more.")
    else:
        print("No message matches.")


def moment_of(text: str) -> float:
    """Read the value of --since: an age, or an ISO date that is in local time unless it names a zone."""
    if age := _AGE.fullmatch(text.strip().lower()):
        return time.time() - float(age[1]) * _SECONDS[age[2][0]]
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except ValueError:
        fail("--since takes an age such as 90m, 2h or 7d, or a date such as 2027-01-04 or '2027-01-04 10:00'")


def why(
    name: Annotated[str, typer.Argument(metavar="ID", help="From X-Hamgate, the history or the quarantine.")],
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """What happened to one message, what decided it then, and how it would score today."""
    installation = open_installation(config, existing=True)
    describe(installation, messages.find(installation, name), json=json, text=False)


def describe(installation: Installation, message: messages.Message, *, json: bool, text: bool) -> None:
    row, today = message.summary, messages.explain(installation, message)
    labels = actions.labels_behind(installation, message, today)
    if json:
        record = record_of(row) | {
            "probability_today": today and today.probability,
            "reasons": [reason._asdict() for reason in today.reasons] if today else [],
            "labels": [given._asdict() for given in labels],
        }
        emit(record | {"text": today.text} if text and today else record)
        return
    _print_verdict(message)
    if today:
        print(f"Today's model gives it {percent(today.probability)}:")
        print_reasons(today.reasons)
    else:
        print("Its text is no longer kept, so it cannot be scored again.")
    for given in labels:
        print(one_line(wording.label(given), 1000))
    if text and today:
        print(f"\n{today.text}" + "\n[The text goes on.]" * today.is_cut)


def _print_verdict(message: messages.Message) -> None:
    row = message.summary
    print(f"From:    {_author(row)} (envelope <{row.sender}>)\nSubject: {row.subject}")
    print(f"When:    {when(row.at)}\nSpam:    {percent(row.probability)}")
    for one in message.recipients:
        fate, detail = (one.fate, one.detail) if isinstance(one, Event) else (one.state, one.refusal)
        action = one.action if isinstance(one, Event) else "quarantine"
        notes = [describe_cause(one.cause), detail, f"thresholds then: {wording.thresholds(one.bands)}"]
        print(f"To:      {one.recipient}: {action}, {fate} ({'; '.join(filter(None, notes))})")
    for line in wording.findings(row.findings):
        print(one_line(f"Check:   {line}"))
    if reasons := actions.stored_reasons(row):
        print(f"When it arrived, model {row.model} gave it {percent(row.probability)}:")
        print_reasons(reasons)


def _author(row: Event | Held) -> str:
    address = row.from_address or row.sender
    return f"{row.from_name} <{address}>" if row.from_name else address
