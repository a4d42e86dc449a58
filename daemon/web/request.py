"""One request for a page: who is asking, what they sent, and the ways to answer.

A page is a function from a PageRequest to a response. `handlers` checks who may call it.
"""

import re
import secrets
from collections.abc import Callable, Sequence
from typing import TypeVar
from urllib.parse import urlencode

from aiohttp import web
from multidict import MultiDict

from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.language import Language
from hamgate.daemon.core.text import many_lines, one_line
from hamgate.daemon.web import notices, problems, rendering
from hamgate.daemon.web.notices import Notice
from hamgate.daemon.web.threads import INSTALLATION

Choice = TypeVar("Choice", bound=str)
FIELD_CHARACTERS = 4000
NOTICE_SECONDS = 60
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_OF_EVERY_FORM = ("csrf", "once", "back")


class PageRequest:
    """An HTTP request with its fields read, and the person or admin who made it."""

    def __init__(self, http: web.Request, fields: MultiDict[str]) -> None:
        self.http, self.installation, self.fields = http, http.app[INSTALLATION], fields
        self.is_admin = False
        self.person: str | None = None
        """The person whose own page this is. Actions take it as their `owner`."""
        self.base = ""
        """The path under which that person's pages lie."""
        self.language = Language("en", rendering.CATALOGUE)
        self.csrf = ""
        self.once = secrets.token_urlsafe(9)
        """The page's forms carry this value, so that a form that is sent twice acts once."""

    def text(self, name: str) -> str:
        """A field of the query or, on a POST, of the form, as one line."""
        return one_line(self.fields.get(name, ""), FIELD_CHARACTERS).strip()

    def lines(self, name: str) -> str:
        return many_lines(self.fields.get(name, "")).rstrip()

    def words(self, name: str) -> list[str]:
        """The different words in all the fields of this name."""
        values = " ".join(self.fields.getall(name, []))
        return list(dict.fromkeys(one_line(values, len(values)).split()))

    def choice(self, name: str, choices: Sequence[Choice]) -> Choice:
        """One of the choices. The first is the default."""
        for choice in choices:
            if self.text(name) in ("", choice):
                return choice
        raise HamgateError(f"{name} must be one of {', '.join(choices)}")

    def number(self, name: str, default: int, most: int) -> int:
        text = self.text(name) or str(default)
        if not re.fullmatch("[0-9]{1,18}", text) or not 1 <= int(text) <= most:
            raise HamgateError(f"{name} must be a number from 1 to {most:,}")
        return int(text)

    def link(self, **changes: object) -> str:
        """The address of this page, with some of its query changed. None leaves a field out."""
        given = {name: value for name, value in self.fields.items() if name not in _OF_EVERY_FORM}
        kept = {name: value for name, value in (given | changes).items() if value is not None}
        query = urlencode(kept, errors="replace")
        return f"{self.http.rel_url.raw_path}{'?' if query else ''}{query}"

    def local(self, path: str, otherwise: str = "") -> str:
        """The path if it is one of this reader's pages, or else `otherwise` or their first page."""
        ours = _LOCAL_PATH.fullmatch(path) and path.startswith(self.base)
        return path if ours else otherwise or self.base or "/"

    def cookie(self, name: str) -> str:
        return self.http.cookies.get(self._cookie_name(name), "")

    def set_cookie(self, response: web.Response, name: str, value: str, seconds: int) -> None:
        secure = (self.installation.settings.web.url or "").startswith("https:")
        response.set_cookie(
            self._cookie_name(name), value, max_age=seconds, httponly=True, samesite="Lax", secure=secure
        )

    def _cookie_name(self, name: str) -> str:
        """Browsers share cookies between the ports of a host, so the name includes our port."""
        listen = self.installation.settings.web.listen
        return f"hamgate{listen.port or '' if listen else ''}-{name}"

    def render(self, template: str, status: int = 200, /, **values: object) -> web.Response:
        notice = notices.unpack(one_line(self.cookie("notice"), 4096), self.csrf) if self.csrf else None
        response = rendering.html(template, status, self.language, request=self, notice=notice, **values)
        if notice:
            self.set_cookie(response, "notice", "", 0)
        return response

    def redirect(self, path: str, notice: Notice | None = None) -> web.Response:
        response = web.Response(status=303, headers={"Location": self.local(path)})
        if notice:
            self.set_cookie(response, "notice", notices.pack(notice, self.csrf), NOTICE_SECONDS)
        return response

    def back(self, notice: Notice) -> web.Response:
        """Go to the page that the form was on, with its search and its page number."""
        return self.redirect(self.text("back"), notice)

    @property
    def is_confirmed(self) -> bool:
        return bool(self.text("confirmed"))

    def ask(self, question: str, detail: str, yes: str, rows: Sequence[object] = ()) -> web.Response:
        """Show a question about these messages. Its `yes` button sends the same form again, confirmed."""
        fields = [(name, value) for name, value in self.fields.items() if name not in _OF_EVERY_FORM]
        return self.render("confirm", question=question, detail=detail, yes=yes, rows=rows, fields=fields)

    def describe(self, error: HamgateError) -> str:
        return problems.sentence(error, self.language, admin=self.is_admin)


Page = Callable[[PageRequest], web.Response]
