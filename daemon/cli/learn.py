"""`hamgate learn` and `hamgate labels`: give labels, list them and take them back."""

from typing import Annotated

import typer

from hamgate.daemon.actions import campaigns, models
from hamgate.daemon.actions import labels as actions
from hamgate.daemon.cli.common import (
    ConfigOption,
    JsonOption,
    emit,
    fail,
    open_installation,
    print_table,
    progress,
    when,
)
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.sources import count_path, read_path

labels = typer.Typer(help="List labels, give them by message id, and take them back.")


def learn(
    spam: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Spam; repeatable.")] = None,
    ham: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Good mail; repeatable.")] = None,
    reporter: Annotated[
        str, typer.Option(help="Whose labels these are; they act for others only with support.")
    ] = "",
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Label messages: .eml files, folders, mboxes, Maildirs or -. The next verdict takes them in."""
    paths = [(path, True) for path in spam or []] + [(path, False) for path in ham or []]
    if not paths:
        fail("give --spam PATH or --ham PATH")
    if both := set(spam or []) & set(ham or []):
        fail(f"{both.pop()} is given as both spam and ham")
    installation = open_installation(config)
    counts = [count_path(path) for path, _ in paths]
    total = None if None in counts else sum(filter(None, counts))
    owner = reporter and installation.policy.owner(reporter)
    lessons = (
        Lesson(found.raw, is_spam, found.arrived, owner=owner)
        for path, is_spam in paths
        for found in read_path(path)
    )
    taught = installation.learn(progress(lessons, "Learning", total), owner)
    all_ham, all_spam = installation.store.labels.counts()
    store = installation.store.database.name
    if json:
        return emit(
            {"read": taught.read, "new": taught.new, "ham": all_ham, "spam": all_spam, "store": store}
        )
    print(f"Read {taught.read} messages; {taught.new} labels are new.")
    print(f"{store} now has {all_ham} ham and {all_spam} spam.")
    if advice := actions.advice(installation):
        print(advice)
    return None


@labels.command("list")
def list_(
    reporter: Annotated[str | None, typer.Option(help="Only this person's.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """The newest labels that someone gave."""
    installation = open_installation(config)
    found = actions.recent(installation, reporter and installation.policy.owner(reporter), limit)
    if json:
        for label in found:
            emit(label._asdict())
    else:
        rows = (
            (x.id, when(x.at), "spam" if x.spam else "ham", x.reporter or "admin", x.subject) for x in found
        )
        print_table(["ID", "WHEN", "LABEL", "BY", "SUBJECT"], rows)


@labels.command("campaigns")
def campaigns_(config: ConfigOption = None, json: JsonOption = False) -> None:
    """Spam that several people reported in the last week, and who else has received it."""
    for campaign in campaigns.recent(open_installation(config, existing=True)):
        if json:
            copies = [{"id": copy.id, "at": copy.at, "recipient": copy.recipient} for copy in campaign.copies]
            emit({**campaign._asdict(), "copies": copies})
        else:
            print(f"{campaign.subject}\nReported by {', '.join(campaign.reporters)}.")
            rows = ((copy.id, when(copy.at), copy.recipient, copy.message_id) for copy in campaign.copies)
            print_table(["ID", "DELIVERED", "TO", "MESSAGE-ID"], rows)


def _by_id(spam: bool, ids: list[str], config: ConfigOption, json: bool) -> None:
    installation = open_installation(config)
    for name in ids:
        new = actions.label(installation, name, spam)
        if json:
            emit({"id": name, "spam": spam, "labels": new})
        else:
            print(f"{name} is labelled {'spam' if spam else 'ham'}.")


@labels.command("spam")
def spam_(ids: list[str], config: ConfigOption = None, json: JsonOption = False) -> None:
    """Label messages from the history or the quarantine as spam."""
    _by_id(True, ids, config, json)


@labels.command("ham")
def ham_(ids: list[str], config: ConfigOption = None, json: JsonOption = False) -> None:
    """Label messages from the history or the quarantine as good, without releasing them."""
    _by_id(False, ids, config, json)


@labels.command()
def undo(
    ids: Annotated[list[int] | None, typer.Argument(help="From `labels list`.")] = None,
    reporter: Annotated[str | None, typer.Option(help="All of this person's labels.")] = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Take labels back, as if they had never been given."""
    if bool(ids) == bool(reporter):
        fail("give either label ids or --reporter ADDRESS")
    installation = open_installation(config)
    count = (
        actions.forget(installation, installation.policy.owner(reporter))
        if reporter
        else actions.undo(installation, ids or [])
    )
    if not count:
        fail("there are no such labels")
    models.retrain_if_no_daemon_will(installation)
    if json:
        emit({"undone": count})
    else:
        print(f"{count} labels are undone.")
