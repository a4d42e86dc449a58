"""Spam that several people have reported, with the copies of it that were delivered to others."""

from aiohttp import web

from hamgate.daemon.actions import campaigns
from hamgate.daemon.web.notices import Notice, Offer
from hamgate.daemon.web.request import PageRequest


def show(request: PageRequest) -> web.Response:
    return request.render("campaigns", campaigns=campaigns.recent(request.installation))


def confirm(request: PageRequest) -> web.Response:
    given = campaigns.confirm(request.installation, request.number("label", 0, 2**62))
    undo = Offer("Unlearn", "/act", {"do": " ".join(["unlearn", *map(str, given)])}) if given else None
    text = "Marked it as spam for everyone. The copies that were delivered stay in their mailboxes."
    return request.back(Notice(text, offer=undo))
