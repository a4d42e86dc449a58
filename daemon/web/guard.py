"""Check the Host and Origin of every request, and add the security headers to every response."""

import ipaddress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.web.threads import INSTALLATION

HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}
_ANY_HOST = ("/healthz", "/chat/")  # The first tells no secret, and the second checks signatures.


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers["Server"] = "hamgate"
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)


def _is_our_host(header: str, settings: Settings) -> bool:
    """Any literal IP address is accepted, because DNS rebinding needs a host name."""
    ours = ["localhost", settings.name, urlsplit(settings.web.url or "").hostname]
    ours += [settings.web.listen.host] if settings.web.listen else []
    try:
        host = (urlsplit(f"//{header}").hostname or "").rstrip(".")
        return host in [name.lower() for name in ours if name] or bool(ipaddress.ip_address(host))
    except ValueError:
        return False


def _is_from_elsewhere(request: web.Request, settings: Settings) -> bool:
    """Whether a browser says that another site's page made this request."""
    if fetched_from := request.headers.get("Sec-Fetch-Site"):
        return fetched_from not in ("same-origin", "none")
    ours = (None, settings.web.url, f"http://{request.host}", f"https://{request.host}")
    return request.headers.get("Origin") not in ours


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    settings = request.app[INSTALLATION].settings
    if not request.path.startswith(_ANY_HOST) and not _is_our_host(request.host, settings):
        raise web.HTTPMisdirectedRequest(text="The console does not answer to this host name: set web.url.")
    if request.method not in ("GET", "HEAD") and _is_from_elsewhere(request, settings):
        raise web.HTTPForbidden(text="Another site may not send requests to the console.")
    return await handler(request)
