"""Checks on the way that mail takes: our listeners, the next hop, loops, size and SMTPUTF8."""

import asyncio
import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from hamgate.daemon.actions import health
from hamgate.daemon.actions.health import Finding
from hamgate.daemon.admin.doctor.postfix import Postfix
from hamgate.daemon.admin.setup.script import reachable
from hamgate.daemon.config.settings import Relay, Settings
from hamgate.daemon.config.values import Endpoint, Hop
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.maildir import EVERYTHING

SECONDS = 10
HEADROOM = 1024
"""The bytes that our headers may add to a message."""
_GREETING = r"220 .* hamgate "
_MILTER_HELLO = bytes.fromhex("0000000d 4f 00000006 000001ff 001fffff")  # This is what Postfix offers.


class Offer(NamedTuple):
    """What a server takes."""

    name: str
    size: int
    """Its size limit. 0 is no limit."""
    smtputf8: bool

    @classmethod
    def of(cls, name: str, extensions: Mapping[str, str]) -> "Offer":
        size = extensions.get("SIZE", "")
        return cls(name, int(size) if size.isdecimal() else 0, "SMTPUTF8" in extensions)


async def listeners(settings: Settings) -> list[Finding]:
    return [
        await _listener(name, reachable(at), question, answer)
        for name, at, question, answer in (
            ("SMTP", settings.listen, b"", _GREETING),
            ("LMTP", settings.lmtp.listen, b"", _GREETING),
            ("spamd", settings.spamd.listen, b"PING SPAMC/1.5\r\n\r\n", r".* PONG"),
            ("The milter", settings.milter.listen, _MILTER_HELLO, r"(?s).{4}O"),
        )
        if at and at.port != 0
    ]


def lost_state(settings: Settings) -> Finding | None:
    """A daemon that runs without its state folder has lost its store. A new one here would hide that."""
    if settings.state_dir.exists() or all(one.level != "ok" for one in asyncio.run(listeners(settings))):
        return None
    text = f"A daemon is running, but there is no {settings.state_dir}, so mail to be held is deferred."
    return Finding("store", "problem", text, "Stop the daemon, restore a backup, and start it again.")


async def check(settings: Settings, front: Endpoint | None, postfix: Postfix) -> list[Finding]:
    found = await listeners(settings)
    fronts = [Offer(f"Postfix's {each.service}", each.size, each.smtputf8) for each in postfix.feeders]
    if front:
        try:
            plain = {"next_hop": Hop("smtp", front), "relay": Relay(starttls="off")}
            fronts = [await _ask(str(front), settings.model_copy(update=plain))]
        except HopError as error:
            found.append(Finding("front", "problem", f"{front} is unavailable: {error}.", "Check --front."))
    try:
        hop = await _ask("the next hop", settings)
    except HopError as error:
        return [*found, health.hop_is_down(settings, error), await _loop(settings, postfix)]
    found += [_next_hop(settings), await _loop(settings, postfix)]
    return [*found, _size(settings, fronts, hop), _smtputf8(fronts, hop)]


async def _ask(name: str, settings: Settings) -> Offer:
    is_folder = settings.hop.protocol == "maildir"
    return Offer.of(name, EVERYTHING if is_folder else await health.extensions_of_hop(settings))


async def _first_line(endpoint: Endpoint, question: bytes = b"") -> str:
    """Return the start of what a server says, or "" if nothing answers."""
    try:
        async with asyncio.timeout(SECONDS):
            if endpoint.port is None:
                reader, writer = await asyncio.open_unix_connection(endpoint.host)
            else:
                reader, writer = await asyncio.open_connection(endpoint.host, endpoint.port)
            with closing(writer):
                writer.write(question)
                return (await reader.read(1000)).decode("latin-1").partition("\r\n")[0]
    except (OSError, ValueError):
        return ""


async def _listener(name: str, endpoint: Endpoint, question: bytes, answer: str) -> Finding:
    if re.match(answer, line := await _first_line(endpoint, question)):
        return Finding("daemon", "ok", f"{name} answers on {endpoint}.")
    if line:
        advice = "If that is another program, stop it or choose another port."
        return Finding("daemon", "problem", f"{endpoint} answers {line[:80]!r}.", advice)
    return Finding("daemon", "warning", f"{name} does not answer on {endpoint}.", "Run `hamgate serve`.")


def _next_hop(settings: Settings) -> Finding:
    if settings.next_hop is None and (settings.listen or settings.lmtp.listen):
        text = f"None is set, so relayed mail stays in {Path(settings.hop.endpoint.host)}."
        return Finding("next_hop", "warning", text, "Set next_hop; with spamd alone, set `listen: null`.")
    return Finding("next_hop", "ok", f"{settings.hop} takes mail.")


async def _loop(settings: Settings, postfix: Postfix) -> Finding:
    hop = settings.hop
    if looping := [each.service for each in postfix.feeders if each.listens_on(hop.endpoint)]:
        text = f"The next hop is Postfix's {looping[0]}, which sends mail back to hamgate."
        return Finding("loop", "problem", text, "Give next_hop a port of its own: `hamgate setup postfix`.")
    greeting = "" if hop.protocol == "maildir" else await _first_line(hop.endpoint)
    ours = [await _first_line(reachable(at)) for at in (settings.listen, settings.lmtp.listen) if at]
    if " hamgate " in greeting and greeting in ours:  # Each daemon greets with an id of its own.
        return Finding(
            "loop", "problem", "The next hop is this hamgate.", "Point next_hop at the mail server."
        )
    return Finding("loop", "ok", "The next hop is not known to send mail back.")


def _size(settings: Settings, fronts: list[Offer], hop: Offer) -> Finding:
    ours = settings.limits.message_size
    for front in fronts:
        takes = f"{front.name} takes {f'{front.size} bytes' if front.size else 'any size'}"
        if not 0 < front.size <= ours:
            advice = "Raise limits.message_size or lower that server's limit, or the largest mail is refused."
            return Finding("size", "problem", f"{takes}, but hamgate only {ours}.", advice)
        if 0 < hop.size < front.size + HEADROOM:
            text = f"{takes}, but {hop.name} only {hop.size}, and hamgate adds headers."
            return Finding(
                "size", "problem", text, "Raise the next hop's limit, or the largest mail bounces."
            )
    if not fronts and 0 < hop.size < ours:
        text = f"The next hop takes only {hop.size} bytes, and hamgate {ours}."
        return Finding("size", "warning", text, "Keep the server in front below that; --front checks it.")
    return Finding(
        "size", "ok", f"Mail of up to {min([ours, *(f.size for f in fronts)])} bytes gets through."
    )


def _smtputf8(fronts: list[Offer], hop: Offer) -> Finding:
    offering = [front.name for front in fronts if front.smtputf8]
    advice = "Turn SMTPUTF8 off in front (Postfix: smtputf8_enable = no), or mail that needs it bounces."
    if hop.smtputf8 or (fronts and not offering):
        return Finding("smtputf8", "ok", "No server offers it ahead of one that lacks it.")
    if offering:
        return Finding("smtputf8", "problem", f"{offering[0]} offers it, but {hop.name} does not.", advice)
    return Finding("smtputf8", "warning", "The next hop does not offer it, so neither does hamgate.", advice)
