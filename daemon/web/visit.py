"""One request for a page: who is asking, what they sent, and the ways to answer.

A page is a function from a Visit to a response. It is reached only through `for_admin`, `for_person`
or `for_anyone`; the first two check the proof of identity and, on a POST, the form's CSRF token.
"""

import base64
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlencode

from aiohttp import web
from aiohttp.typedefs import Handler
from multidict import MultiDict

from hamgate.daemon.actions import links, tokens
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.web import access, problems, rendering
from hamgate.daemon.web.threads import SITE, blocking

FIELD_CHARACTERS = 2000
NOTICE_CHARACTERS = 400
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")


class Notice(NamedTuple):
    """What the next page says about an action. It travels in a cookie."""

    text: str
    failed: bool = False
    labels: Sequence[int] = ()
    """To offer an undo."""


class Visit:
    def __init__(self, request: web.Request, fields: MultiDict[str]) -> None:
        self.request, self.installation, self.fields = request, request.app[SITE], fields
        self.is_admin = False
        self.owner: str | None = None
        """The person whose own page this is."""
        self.base = ""
        """What their addresses start with."""
        self.csrf = ""

    def text(self, name: str) -> str:
        """A field of the query or, on a POST, of the form."""
        return self.fields.get(name, "").strip()

    def number(self, name: str, default: int, most: int) -> int:
        text = self.text(name) or str(default)
        if not re.fullmatch("[0-9]{1,18}", text) or not 1 <= int(text) <= most:
            raise HamgateError(f"{name} must be a number from 1 to {most:,}")
        return int(text)

    def link(self, **changes: object) -> str:
        """This page with some of its query changed."""
        query = urlencode({name: value for name, value in {**self.fields, **changes}.items() if value})
        return f"{self.request.rel_url.raw_path}{'?' if query else ''}{query}"

    def cookie(self, name: str) -> str:
        return self.request.cookies.get(self._cookie_name(name), "")

    def set_cookie(self, response: web.Response, name: str, value: str, seconds: int) -> None:
        secure = (self.installation.settings.web.url or "").startswith("https:")
        response.set_cookie(
            self._cookie_name(name), value, max_age=seconds, httponly=True, samesite="Lax", secure=secure
        )

    def _cookie_name(self, name: str) -> str:
        listen = self.installation.settings.web.listen  # browsers share cookies between the ports of a host
        return f"hamgate{listen.port or '' if listen else ''}-{name}"

    def render(self, template: str, status: int = 200, /, **values: object) -> web.Response:
        notice = None
        with suppress(ValueError, TypeError, RecursionError):
            text, failed, labels = json.loads(base64.urlsafe_b64decode(self.cookie("notice") + "=="))
            notice = Notice(str(text), bool(failed), list(labels))
        response = rendering.html(template, status, visit=self, notice=notice, **values)
        if self.cookie("notice"):
            self.set_cookie(response, "notice", "", 0)
        return response

    def redirect(self, path: str, notice: Notice | None = None) -> web.Response:
        """To a path of ours; for anything else, to the first page."""
        place = path if _LOCAL_PATH.fullmatch(path) and path.startswith(self.base) else self.base or "/"
        response = web.Response(status=303, headers={"Location": place})
        if notice:
            data = json.dumps([one_line(notice.text, NOTICE_CHARACTERS), *notice[1:]], ensure_ascii=False)
            self.set_cookie(
                response, "notice", base64.urlsafe_b64encode(data.encode()).decode().strip("="), 60
            )
        return response

    def back(self, notice: Notice) -> web.Response:
        """To the page that the form was on."""
        return self.redirect(self.text("back"), notice)

    def failure(self, error: HamgateError) -> Notice:
        return Notice(problems.sentence(error, admin=self.is_admin), failed=True)

    def admit(self, proof: str) -> None:
        self.csrf = access.derived(proof, "csrf")
        if self.request.method == "POST" and not access.same(self.text("csrf"), self.csrf):
            raise problems.Denied("that form is out of date, so nothing was done; load the page again")


Page = Callable[[Visit], web.Response]


async def _fields(request: web.Request) -> MultiDict[str]:
    posted = request.method == "POST"
    if posted and request.content_type != "application/x-www-form-urlencoded":
        raise web.HTTPUnsupportedMediaType(text="Expected a form; programs use /api/v1.")
    try:
        given = await request.post() if posted else request.query
    except (ValueError, LookupError):
        raise web.HTTPBadRequest(text="The form is not in UTF-8.") from None
    return MultiDict(
        (one_line(name), one_line(str(value), FIELD_CHARACTERS)) for name, value in given.items()
    )


def for_anyone(page: Page) -> Handler:
    def answer(visit: Visit) -> web.Response:
        try:
            return page(visit)
        except HamgateError as error:
            status = problems.status_of(error)
            if status == 400 and visit.request.method == "POST":
                return visit.back(visit.failure(error))
            return visit.render("problem", status, status=status, text=visit.failure(error).text)

    async def handle(request: web.Request) -> web.Response:
        visit = Visit(request, await _fields(request))
        return await blocking(request, lambda: answer(visit))

    return handle


def for_admin(page: Page) -> Handler:
    def checked(visit: Visit) -> web.Response:
        if not access.verify(visit.installation, session := visit.cookie("session"), "session"):
            wanted = visit.text("back") if visit.request.method == "POST" else visit.link()
            return visit.render("sign_in", 401, back=wanted, problem="")
        visit.is_admin = True
        visit.admit(session)
        return page(visit)

    return for_anyone(checked)


def for_person(page: Page) -> Handler:
    def checked(visit: Visit) -> web.Response:
        token = visit.request.match_info["token"]
        if not (owner := tokens.verify(visit.installation, token, links.PERSONAL)):
            raise problems.Denied(
                "this link has expired, or is incomplete; use the one in your newest digest"
            )
        visit.owner, visit.base = owner, f"/me/{token}"
        visit.admit(token)
        return page(visit)

    return for_anyone(checked)
