"""Turn a page into an HTTP handler for the admin, for a person or for anyone.

The first two check the proof of identity and, on a POST, the form's CSRF token. All of them answer a
form that is sent twice, as by a double click, with the result of the first time.
"""

import asyncio
import hashlib

from aiohttp import web
from aiohttp.typedefs import Handler
from multidict import MultiDict

from hamgate.daemon.actions import links, preferences
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.language import Language
from hamgate.daemon.web import access, problems, rendering
from hamgate.daemon.web.notices import Notice
from hamgate.daemon.web.request import Page, PageRequest
from hamgate.daemon.web.threads import blocking

REPEAT_SECONDS = 3
ANSWERS = web.AppKey("answers", dict[bytes, asyncio.Task[web.Response]])
"""The answers to the forms that are being handled, or were within REPEAT_SECONDS."""


def for_anyone(page: Page) -> Handler:
    async def handle(http: web.Request) -> web.Response:
        request = PageRequest(http, await _fields(http))
        if http.method == "POST" and request.text("once"):
            return await _answer_once(page, request)
        return await blocking(http, lambda: _answer(page, request))

    return handle


def for_admin(page: Page) -> Handler:
    def checked(request: PageRequest) -> web.Response:
        if not access.verify(request.installation, session := request.cookie("session"), "session"):
            wanted = request.text("back") if request.http.method == "POST" else request.link()
            return request.render("sign_in", 401, back=wanted, problem="")
        request.is_admin = True
        _check_form(request, session)
        return page(request)

    return for_anyone(checked)


def for_person(page: Page) -> Handler:
    def checked(request: PageRequest) -> web.Response:
        token = request.http.match_info["token"]
        if not (person := links.person_for(request.installation, token)):
            return request.render("expired", 403, can_renew=use_language_of_link(request), sent=False)
        request.person, request.base = person, f"/me/{token}"
        _use_language(request, person)
        _check_form(request, token)
        return page(request)

    return for_anyone(checked)


def use_language_of_link(request: PageRequest) -> bool:
    """Speak to the owner of a personal link, even an expired one. Return whether it has an owner."""
    token = request.http.match_info["token"]
    person = links.person_for(request.installation, token, even_expired=True)
    _use_language(request, person or "")
    return person is not None


def _use_language(request: PageRequest, person: str) -> None:
    request.language = Language(
        preferences.language_of(request.installation, person).code, rendering.CATALOGUE
    )


def _check_form(request: PageRequest, proof: str) -> None:
    request.csrf = access.derived(proof, "csrf")
    if request.http.method == "POST" and not access.same(request.text("csrf"), request.csrf):
        _ = request.language
        raise problems.Denied(_("That form is out of date, so nothing was done. Load the page again."))


async def _fields(http: web.Request) -> MultiDict[str]:
    posted = http.method == "POST"
    if posted and http.content_type != "application/x-www-form-urlencoded":
        raise web.HTTPUnsupportedMediaType(text="Expected a form; programs use /api/v1.")
    try:
        given = await http.post() if posted else http.query
    except (ValueError, LookupError):
        raise web.HTTPBadRequest(text="The form is not in UTF-8.") from None
    return MultiDict((name, str(value)) for name, value in given.items())


def _answer(page: Page, request: PageRequest) -> web.Response:
    try:
        return page(request)
    except HamgateError as error:
        status, text = problems.status_of(error), request.describe(error)
        if status != 403 and request.http.method == "POST" and request.csrf:
            return request.back(Notice(problems=[text]))
        return request.render("problem", status, status=status, text=text)


async def _answer_once(page: Page, request: PageRequest) -> web.Response:
    http, answers = request.http, request.http.app[ANSWERS]
    key = hashlib.sha256(
        ascii([http.path, request.cookie("session"), *request.fields.items()]).encode()
    ).digest()
    if key not in answers:
        loop = asyncio.get_running_loop()
        answers[key] = loop.create_task(blocking(http, lambda: _answer(page, request)))
        answers[key].add_done_callback(lambda _: loop.call_later(REPEAT_SECONDS, answers.pop, key))
    first = await answers[key]
    copy = web.Response(status=first.status, headers=first.headers, body=first.body)  # Each is sent once.
    copy.cookies.update(first.cookies)
    return copy
