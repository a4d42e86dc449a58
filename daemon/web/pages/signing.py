"""Sign the admin in and out, and replace a person's expired link. A session is only a signed cookie."""

from aiohttp import web

from hamgate.daemon.bot.fresh_link import mail_fresh_link
from hamgate.daemon.web import access
from hamgate.daemon.web.handlers import use_language_of_link
from hamgate.daemon.web.request import PageRequest


def form(request: PageRequest) -> web.Response:
    return request.render("sign_in", back="/", problem="")


def by_link(request: PageRequest) -> web.Response:
    valid = access.verify(request.installation, request.http.match_info["token"], "link")
    return _start_session(request) if valid else _refuse(request, "That link has expired, or is incomplete.")


def by_credential(request: PageRequest) -> web.Response:
    valid = access.same(request.text("credential"), access.credential(request.installation))
    return _start_session(request) if valid else _refuse(request, "That is not the credential.")


def _start_session(request: PageRequest) -> web.Response:
    response, seconds = request.redirect(request.text("back")), access.SESSION_SECONDS
    request.set_cookie(response, "session", access.issue(request.installation, "session", seconds), seconds)
    return response


def _refuse(request: PageRequest, problem: str) -> web.Response:
    return request.render("sign_in", 401, back=request.text("back"), problem=problem)


def sign_out(request: PageRequest) -> web.Response:
    response = request.redirect("/sign-in")
    request.set_cookie(response, "session", "", 0)
    return response


def renew_link(request: PageRequest) -> web.Response:
    """Mail a new link to the owner of an old one. Whoever pressed the button is not shown it."""
    use_language_of_link(request)
    sent = mail_fresh_link(request.installation, request.http.match_info["token"])
    return request.render("expired", 200 if sent else 403, can_renew=False, sent=sent)
