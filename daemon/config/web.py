"""The `web` group of config.yaml."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from hamgate.daemon.config.values import Listen, Section, typed


def _origin(text: str) -> str:
    url = urlsplit(text.strip().lower())
    plain = url.path in ("", "/") and not (url.query or url.fragment or url.username)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or not plain:
        raise ValueError("expected https://HOST or https://HOST:PORT, with no path")
    if not url.netloc.isascii():
        raise ValueError("write the host in its ASCII form, which starts with xn--")
    return f"{url.scheme}://{url.netloc}"


class WebSettings(Section):
    """Where the console listens, and where people reach it."""

    listen: Listen = typed("127.0.0.1:10028")
    """The console, the JSON API, /metrics and /healthz."""
    url: Annotated[str, AfterValidator(_origin)] | None = None
    """Where people reach the console through your HTTPS proxy: https://spam.example.com. With it,
    digests link to each person's own page."""
