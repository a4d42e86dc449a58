"""The admin's rules with their hits. A rule is saved or removed only from the preview of that change."""

from aiohttp import web

from hamgate.daemon.actions import rules
from hamgate.daemon.config.rules import CONDITIONS
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.web import paging
from hamgate.daemon.web.notices import Notice, Offer
from hamgate.daemon.web.request import PageRequest


def show(request: PageRequest) -> web.Response:
    installation, text, without = request.installation, request.lines("text"), request.text("without")
    listing, number = rules.listing(installation), paging.number_of(request)
    preview, replaces, problem = None, [], ""
    try:
        if without:
            preview = rules.preview_removal(installation, without)
        elif text:
            name = rules.parse(text).name.lower()
            replaces = [listed.rule.name for listed in listing if listed.rule.name.lower() == name]
            preview = rules.preview(installation, text)
    except HamgateError as error:
        problem = request.describe(error)
    shifts = (
        [
            shift._replace(events=shift.events[paging.offset_of(number) :][: paging.PAGE_ROWS])
            for shift in preview.shifts
        ]
        if preview
        else []
    )
    return request.render(
        "rules",
        400 if problem else 200,
        listing=listing,
        conditions=CONDITIONS,
        text=text,
        without=without,
        replaces=replaces,
        preview=preview,
        page=paging.of_shifts(shifts, number),
        problem=problem,
    )


def change(request: PageRequest) -> web.Response:
    installation = request.installation
    if name := request.text("remove"):
        before = rules.remove(installation, name)
        return request.redirect(
            "/rules", Notice(f"Removed the rule {name}.", offer=Offer("Undo", "/rules", {"save": before}))
        )
    if name := request.text("earlier"):
        return request.redirect("/rules", _move_up(request, name))
    text = request.lines("save")
    name, earlier = rules.parse(text).name, rules.save(installation, text)
    undo = {"save": earlier} if earlier else {"remove": name}
    return request.redirect("/rules", Notice(f"Saved the rule {name}.", offer=Offer("Undo", "/rules", undo)))


def _move_up(request: PageRequest, name: str) -> Notice:
    names = [
        listed.rule.name
        for listed in rules.listing(request.installation)
        if listed.stored and not listed.in_config
    ]
    if name not in names[1:]:
        raise HamgateError(f"the rule {name} cannot be moved up")
    above = names[names.index(name) - 1]
    rules.move(request.installation, name, above)
    return Notice(f"The rule {name} now comes before {above}.")
