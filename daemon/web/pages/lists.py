"""Allow and block lists: a person's own, or for the admin those of the site, a domain or a person.

Every notice names whose list was changed, and says what is in force afterwards.
"""

from urllib.parse import urlencode

from aiohttp import web

from hamgate.daemon.actions import lists
from hamgate.daemon.actions.lists import Kind
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.web import paging, wording
from hamgate.daemon.web.notices import Notice, Offer
from hamgate.daemon.web.problems import Translated, capitalised
from hamgate.daemon.web.request import PageRequest

_KINDS: dict[str, Kind | None] = {"remove": None, "allow": "allow", "block": "block"}


def _scope(request: PageRequest) -> str:
    return request.person or lists.scope_of(request.installation, request.text("for") or SITE)


def show(request: PageRequest) -> web.Response:
    scope, wanted = _scope(request), request.text("q").casefold()
    entries = [entry for entry in lists.entries(request.installation, scope) if wanted in entry.pattern]
    scopes = {SITE: 0, scope: 0} | lists.scopes(request.installation) if request.is_admin else {}
    return request.render("lists", scope=scope, scopes=scopes, page=paging.of(request, entries))


def change(request: PageRequest) -> web.Response:
    _, scope, sender = request.language, _scope(request), request.text("sender")
    kind = _KINDS[request.choice("kind", list(_KINDS))]
    try:
        question = lists.question(request.installation, scope, sender, kind)
    except HamgateError:
        if _.code == "en":
            raise
        raise Translated(
            _("Type an address such as ann@example.org, or a domain such as example.org.")
        ) from None
    if kind and question and not request.is_confirmed:
        return _ask(request, question, scope, kind)
    notice = _notice(request, lists.set_entry(request.installation, scope, sender, kind), kind)
    if request.is_admin and "show" in request.fields:
        return request.redirect(f"/lists?{urlencode({'for': scope})}", notice)
    return request.back(notice)


def _ask(request: PageRequest, question: lists.Question, scope: str, kind: Kind) -> web.Response:
    _ = request.language
    names = {"sender": request.text("sender"), "whom": wording.scope(scope, _, request.person)}
    detail = capitalised(str(question)) if request.is_admin else _("That applies to very many senders.")
    if kind == "allow":
        return request.ask(_("Allow {sender} for {whom}?", **names), detail, _("Allow"))
    return request.ask(_("Block {sender} for {whom}?", **names), detail, _("Block"))


def list_sender(request: PageRequest, message: str, kind: Kind) -> web.Response:
    """The Allow and Block buttons beside a message."""
    change = lists.list_sender_of(request.installation, message, kind, owner=request.person)
    return request.back(_notice(request, change, kind))


def _notice(request: PageRequest, change: lists.Change, asked: Kind | None) -> Notice:
    _ = request.language
    names = {"sender": change.pattern, "whom": wording.scope(change.scope, _, request.person)}
    undo = {
        "for": change.scope,
        "sender": change.pattern,
        "kind": change.previous or "remove",
        "confirmed": "1",
    }
    offer = Offer(_("Undo"), "/lists", undo) if change.previous != asked else None
    if asked == "block":
        return Notice(_("Blocked {sender} for {whom}. That applies to new mail.", **names), offer=offer)
    if asked == "allow" and change.effective:
        text = _("Allowed {sender} for {whom}. That applies to new mail that proves who sent it.", **names)
        return Notice(text, offer=offer)
    if asked == "allow":
        warning = _("This message did not prove who sent it, so mail like it will still be filtered.")
        return Notice(_("Allowed {sender} for {whom}.", **names), [warning], offer)
    if change.now:
        return Notice(
            "", [_("{sender} is still listed for {whom}, in the admin's config file.", **names)], offer
        )
    return Notice(_("{sender} is no longer listed for {whom}.", **names), offer=offer)
