"""Our own DKIM check, for when an allow entry or a command depends on it. It blocks on DNS."""

import time
from typing import TYPE_CHECKING

from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core.addresses import domain_of
from hamgate.daemon.core.stamp import header_end
from hamgate.features import organisational_domain

if TYPE_CHECKING:
    from collections.abc import Callable

MAX_SIGNATURES, MAX_HEADER_BYTES, SECONDS = 5, 256 << 10, 4.0


def signed_by_author(raw: bytes, author: str, resolver: Endpoint | None) -> bool:
    """Whether a valid signature over the whole body is aligned with From (RFC 7489 s3.1.1, relaxed)."""
    end = header_end(raw)
    if "@" not in author or end > MAX_HEADER_BYTES or b"dkim-signature" not in raw[:end].lower():
        return False
    import dkim  # slow to import, and seldom needed

    wanted = organisational_domain(domain_of(author))
    look_up = _key_finder(resolver)
    try:
        message = dkim.DKIM(raw)
    except (dkim.DKIMException, IndexError):
        return False
    signatures = [value for name, value in message.headers if name.lower() == b"dkim-signature"]
    for index, signature in enumerate(signatures[:MAX_SIGNATURES]):
        try:
            tags = dkim.util.parse_tag_value(signature)
            signed = [name.strip() for name in tags[b"h"].lower().split(b":")]
            aligned = organisational_domain(tags[b"d"].decode().lower()) == wanted
            # l= lets anyone add text below the signed part (RFC 6376 s8.2).
            if aligned and b"from" in signed and b"l" not in tags and message.verify(index, look_up):
                return True
        except Exception:  # dkimpy lets errors of many kinds through on malformed signatures and keys
            continue
    return False


def _key_finder(server: Endpoint | None) -> "Callable[..., bytes | None]":
    import dns.resolver

    deadline = time.monotonic() + SECONDS

    def look_up(name: bytes, timeout: float = 0) -> bytes | None:
        resolver = dns.resolver.Resolver(configure=server is None)
        if server:
            resolver.nameservers, resolver.port = [server.host], server.port or 53
        answer = resolver.resolve(name.decode(), "TXT", lifetime=max(deadline - time.monotonic(), 0.001))
        return b"".join(answer[0].strings)

    return look_up
