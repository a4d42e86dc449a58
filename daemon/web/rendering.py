"""Templates, the formats that they use, and the three static files. Every value is escaped."""

import hashlib
import time
from functools import cache
from pathlib import Path

import jinja2
from aiohttp import web

from hamgate.daemon.core.text import counted, percent
from hamgate.daemon.core.wording import describe_cause
from hamgate.models.evaluation import charts

_HERE = Path(__file__).parent
_TYPES = {"console.css": "text/css", "console.js": "text/javascript", "icon.svg": "image/svg+xml"}


@cache
def _static(name: str) -> bytes:
    own = (_HERE / "static" / name).read_bytes()
    return charts.stylesheet().encode() + own if name.endswith(".css") else own


@cache
def static_url(name: str) -> str:
    return f"/static/{name}?{hashlib.sha256(_static(name)).hexdigest()[:8]}"


async def static_file(request: web.Request) -> web.Response:
    if (name := request.match_info["name"]) not in _TYPES:
        raise web.HTTPNotFound
    forever = {"Cache-Control": "max-age=31536000, immutable"}
    return web.Response(body=_static(name), content_type=_TYPES[name], charset="utf-8", headers=forever)


def clock(moment: float, form: str = "%a %d %b %Y, %H:%M:%S %Z") -> str:
    return time.strftime(form, time.localtime(moment))


def brief_time(moment: float) -> str:
    today = clock(moment, "%F") == clock(time.time(), "%F")
    return clock(moment, "%H:%M" if today else "%d %b %H:%M").removeprefix("" if today else "0")


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_HERE / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(static_url=static_url, describe_cause=describe_cause)
_TEMPLATES.filters.update(
    percent=percent, clock=clock, brief_time=brief_time, counted=counted, number="{:,}".format
)


def html(template: str, status: int = 200, /, **values: object) -> web.Response:
    text = _TEMPLATES.get_template(f"{template}.html").render(values)
    return web.Response(
        body=text.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8"
    )
