"""Allow and block lists: a person's own, or for the admin any scope's."""

from typing import Literal

from aiohttp import web

from hamgate.daemon.actions import rules
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.store.rules import MAX_ENTRIES
from hamgate.daemon.web.visit import Notice, Visit

_KINDS: dict[str, tuple[Literal["allow", "block"] | None, str]] = {
    "allow": ("allow", "Mail from {} is now delivered, when it is authenticated."),
    "block": ("block", "Mail from {} is now held."),
    "remove": (None, "{} is off the list."),
}


def _scope(visit: Visit) -> str:
    return visit.owner or rules.scope_of(visit.installation, visit.text("for") or SITE)


def show(visit: Visit) -> web.Response:
    scope = _scope(visit)
    entries = sorted(visit.installation.policy.entries(scope).items())
    return visit.render(
        "lists", scope="" if scope == SITE else scope, entries=entries[:MAX_ENTRIES], total=len(entries)
    )


def change(visit: Visit) -> web.Response:
    if visit.text("kind") not in _KINDS:
        raise HamgateError("choose allow, block or remove")
    (kind, report), sender = _KINDS[visit.text("kind")], visit.text("sender")
    if not rules.set_entry(visit.installation, _scope(visit), sender, kind) and not kind:
        raise HamgateError(
            "that entry is gone already, or is in the config file, where the admin can change it"
        )
    return visit.back(Notice(report.format(sender)))
