"""`hamgate policy`."""

from typing import Annotated, Literal

import typer

from hamgate.daemon.actions import rules
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, open_installation
from hamgate.daemon.config.values import probability
from hamgate.daemon.core.decision import SITE

policy = typer.Typer(help="Allow and block lists, and the thresholds of a person or a domain.")
Scope = Annotated[
    str, typer.Option("--for", metavar="WHO", help="An address or a domain. Default: the site.")
]
Senders = Annotated[list[str], typer.Argument(help="Addresses or domains.")]
Threshold = Annotated[str | None, typer.Option(metavar="PROBABILITY", help="Such as 0.9, or off.")]


@policy.command()
def show(scope: Scope = SITE, config: ConfigOption = None, json: JsonOption = False) -> None:
    """The thresholds in force, and this scope's own entries."""
    installation = open_installation(config)
    scope = rules.scope_of(installation, scope)
    bands, entries = installation.policy.bands(scope)._asdict(), installation.policy.entries(scope)
    if json:
        emit({"scope": scope, "thresholds": bands, "entries": entries})
    else:
        print(", ".join(f"{action} {'off' if value is None else value}" for action, value in bands.items()))
        for pattern, kind in sorted(entries.items()):
            print(f"{kind} {pattern}")


def _set(
    kind: Literal["allow", "block"] | None, senders: list[str], scope: str, config: ConfigOption, json: bool
) -> None:
    installation = open_installation(config)
    for sender in senders:
        if not rules.set_entry(installation, scope, sender, kind) and not kind:
            fail(f"{sender} is not on a stored list; entries in the config file are changed there")
    show(scope, config, json)


@policy.command()
def allow(
    senders: Senders, scope: Scope = SITE, config: ConfigOption = None, json: JsonOption = False
) -> None:
    """Always deliver these senders' mail, when it is authenticated."""
    _set("allow", senders, scope, config, json)


@policy.command()
def block(
    senders: Senders, scope: Scope = SITE, config: ConfigOption = None, json: JsonOption = False
) -> None:
    """Always hold these senders' mail."""
    _set("block", senders, scope, config, json)


@policy.command()
def remove(
    senders: Senders, scope: Scope = SITE, config: ConfigOption = None, json: JsonOption = False
) -> None:
    """Take senders off the allow or block list."""
    _set(None, senders, scope, config, json)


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
    if scope != SITE:
        rules.set_own_thresholds(open_installation(config), scope, values)
    elif values:
        rules.set_site_thresholds(open_installation(config), values)
    show(scope, config, json)
