"""Sign the admin in and out. A session is a signed cookie; nothing is stored."""

from aiohttp import web

from hamgate.daemon.web import access
from hamgate.daemon.web.visit import Visit


def form(visit: Visit) -> web.Response:
    return visit.render("sign_in", back="/", problem="")


def by_link(visit: Visit) -> web.Response:
    valid = access.verify(visit.installation, visit.request.match_info["token"], "link")
    return _enter(visit) if valid else _refuse(visit, "That link has expired, or is incomplete.")


def by_credential(visit: Visit) -> web.Response:
    valid = access.same(visit.text("credential"), access.credential(visit.installation))
    return _enter(visit) if valid else _refuse(visit, "That is not the credential.")


def _enter(visit: Visit) -> web.Response:
    response, seconds = visit.redirect(visit.text("back")), access.SESSION_SECONDS
    visit.set_cookie(response, "session", access.issue(visit.installation, "session", seconds), seconds)
    return response


def _refuse(visit: Visit, problem: str) -> web.Response:
    return visit.render("sign_in", 401, back=visit.text("back"), problem=problem)


def sign_out(visit: Visit) -> web.Response:
    response = visit.redirect("/sign-in")
    visit.set_cookie(response, "session", "", 0)
    return response
