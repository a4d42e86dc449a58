"""Render the templates, with every value escaped, and serve the three static files.

A template marks a sentence of a person's page with `_()`, which fills in {fields} as Python's `Language`
does. Pages that only the admin sees are in English.
"""

import hashlib
import time
from functools import cache
from pathlib import Path

import jinja2
from aiohttp import web

from hamgate.daemon.core.language import Language
from hamgate.daemon.core.text import counted, percent
from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.web import wording
from hamgate.models.evaluation import charts

_HERE = Path(__file__).parent
CATALOGUE = _HERE / "locale"
_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


@cache
def _static(name: str) -> bytes:
    own = (_HERE / "static" / name).read_bytes()
    return charts.stylesheet().encode() + own if name.endswith(".css") else own


@cache
def static_url(name: str) -> str:
    """The address changes with the file's contents, so browsers may keep the file for ever."""
    return f"/static/{name}?{hashlib.sha256(_static(name)).hexdigest()[:8]}"


async def static_file(request: web.Request) -> web.Response:
    if (name := request.match_info["name"]) not in _TYPES:
        raise web.HTTPNotFound
    forever = {"Cache-Control": "max-age=31536000, immutable"}
    return web.Response(body=_static(name), content_type=_TYPES[name], charset="utf-8", headers=forever)


def clock(moment: float, form: str = "%a %d %b %Y, %H:%M:%S %Z") -> str:
    return time.strftime(form, time.localtime(moment))


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(static_url=static_url, describe_cause=describe_cause, wording=wording)
_TEMPLATES.filters.update(percent=percent, clock=clock, counted=counted, number="{:,}".format)


def html(template: str, status: int, language: Language, /, **values: object) -> web.Response:
    text = _TEMPLATES.get_template(f"{template}.html").render(values, _=language, ngettext=language.ngettext)
    return web.Response(
        body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
    )
