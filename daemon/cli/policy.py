"""`hamgate policy`: the lists and thresholds of the site, a domain or a person."""

import sys
from typing import Annotated

import typer

from hamgate.daemon.actions import lists
from hamgate.daemon.actions import thresholds as threshold_actions
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, open_installation
from hamgate.daemon.config.values import probability
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.installation import Installation

policy = typer.Typer(help="Allow and block lists, and the thresholds of a person or a domain.")
Scope = Annotated[
    str, typer.Option("--for", metavar="WHO", help="An address or a domain. Default: the site.")
]
Senders = Annotated[list[str] | None, typer.Argument(help="Addresses or domains.")]
Message = Annotated[str | None, typer.Option("--message", metavar="ID", help="The sender of this message.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask about an entry that covers very many.")]
Threshold = Annotated[str | None, typer.Option(metavar="PROBABILITY", help="Such as 0.9, or off.")]


@policy.command()
def show(scope: Scope = SITE, config: ConfigOption = None, json: JsonOption = False) -> None:
    """The thresholds in force, and this scope's own entries."""
    _show(open_installation(config), scope, json)


def _show(installation: Installation, scope: str, json: bool) -> None:
    scope = lists.scope_of(installation, scope)
    bands, entries = installation.policy.bands(scope)._asdict(), lists.entries(installation, scope)
    if json:
        kinds = {entry.pattern: entry.kind for entry in entries}
        in_config = [entry.pattern for entry in entries if entry.in_config]
        emit({"scope": scope, "thresholds": bands, "entries": kinds, "in_config": in_config})
        return
    print(", ".join(f"{action} {'off' if value is None else value}" for action, value in bands.items()))
    for entry in entries:
        print(f"{entry.kind} {entry.pattern}{'' if entry.stored else ' (in the config)'}")


def _confirm(installation: Installation, scope: str, senders: list[str], kind: lists.Kind, yes: bool) -> None:
    """Check every entry before any is made."""
    for sender in senders:
        if (question := lists.question(installation, scope, sender, kind)) and not yes:
            if not sys.stdin.isatty():
                fail(f"{sender}: {question} Nothing was changed; add --yes if you mean it.")
            typer.confirm(f"{question} Really {kind} {sender}?", abort=True, err=True)


def _add(
    kind: lists.Kind,
    senders: list[str],
    message: str | None,
    scope: str,
    yes: bool,
    config: ConfigOption,
    json: bool,
) -> None:
    installation = open_installation(config)
    if not (senders or message):
        fail("name an address or a domain, or a message with --message")
    _confirm(installation, scope, senders, kind, yes)
    changes = [lists.set_entry(installation, scope, sender, kind) for sender in senders]
    if message:
        scope = lists.scope_of(installation, scope)
        if scope != SITE and "@" not in scope:
            fail("with --message, --for names the person who got it")
        changes.append(lists.list_sender_of(installation, message, kind, None if scope == SITE else scope))
    _report(installation, changes, json)


def _report(installation: Installation, changes: list[lists.Change], json: bool) -> None:
    if json:
        _show(installation, changes[-1].scope, json)
    for change in changes:
        if not json:
            place = f"on the {change.now} list" if change.now else f"off the {change.previous} list"
            print(
                f"{change.pattern} is now {place} of {'the site' if change.scope == SITE else change.scope}."
            )
        if not change.effective:
            print("Nothing authenticated that message, so its like will still be filtered.", file=sys.stderr)


@policy.command()
def allow(
    senders: Senders = None,
    message: Message = None,
    scope: Scope = SITE,
    yes: Yes = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Always deliver these senders' mail, when it is authenticated."""
    _add("allow", senders or [], message, scope, yes, config, json)


@policy.command()
def block(
    senders: Senders = None,
    message: Message = None,
    scope: Scope = SITE,
    yes: Yes = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Always hold these senders' mail."""
    _add("block", senders or [], message, scope, yes, config, json)


@policy.command()
def remove(
    senders: Annotated[list[str], typer.Argument(help="Addresses or domains.")],
    scope: Scope = SITE,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Take senders off the allow or block list."""
    installation, problems = open_installation(config), []
    changes = [lists.set_entry(installation, scope, sender, None) for sender in senders]
    for sender, change in zip(senders, changes, strict=True):
        if change.now:
            problems.append(
                f"{sender} is on the {change.now} list in {installation.config.path}; remove it there"
            )
        elif not change.previous:
            problems.append(f"{sender} is not on a list of {'the site' if scope == SITE else change.scope}")
    if problems:
        fail("\n".join(problems))
    _report(installation, changes, json)


@policy.command()
def thresholds(
    scope: Scope = SITE,
    tag: Threshold = None,
    quarantine: Threshold = None,
    reject: Threshold = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Set thresholds. A person or a domain inherits those left out; the site's go into the config file."""
    given = {"tag": tag, "quarantine": quarantine, "reject": reject}
    try:
        values = {action: probability(text) for action, text in given.items() if text is not None}
    except ValueError as error:
        fail(str(error))
    installation = open_installation(config)
    if scope != SITE:
        threshold_actions.set_own(installation, scope, values)
    elif values:
        threshold_actions.set_site(installation, values)
    _show(installation, scope, json)
