"""Open a channel to the next hop: greeting, EHLO or LHLO, STARTTLS and AUTH."""

import asyncio
import base64
import os
import ssl

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.relay.channel import SmtpChannel
from hamgate.daemon.relay.connection import Connection, HopError
from hamgate.daemon.relay.wire import Reply

INSTANCE = os.urandom(6).hex()
"""This is in our greeting, so that we can tell when the next hop is this daemon. Workers inherit it."""


async def connect(settings: Settings) -> SmtpChannel:
    endpoint, loop = settings.hop.endpoint, asyncio.get_running_loop()
    connection = Connection(settings.relay.timeout)
    try:
        async with asyncio.timeout(settings.relay.timeout):
            if endpoint.port is None:
                await loop.create_unix_connection(lambda: connection, endpoint.host)
            else:
                await loop.create_connection(lambda: connection, endpoint.host, endpoint.port)
            try:
                extensions = await _introduce(connection, settings)
            except BaseException:
                connection.abort()
                raise
    except TimeoutError:
        raise HopError(f"it did not answer within {settings.relay.timeout:g} s") from None
    except OSError as error:
        cause = (
            error
            if isinstance(error, ssl.SSLError) or (error.errno or 0) <= 0
            else os.strerror(error.errno or 0)
        )
        raise HopError(str(cause) or "it closed the connection") from None
    return SmtpChannel(connection, extensions, settings.hop.protocol == "lmtp")


async def _expect(connection: Connection, command: bytes, code: int, step: str) -> Reply:
    [reply] = await connection.ask(command)
    if reply.code != code:
        raise HopError(f"{step} failed: {reply.text}")
    return reply


async def _hello(connection: Connection, settings: Settings) -> dict[str, str]:
    name = settings.name.encode()
    if settings.hop.protocol == "lmtp":
        reply = await _expect(connection, b"LHLO %b\r\n" % name, 250, "LHLO")
    elif (reply := (await connection.ask(b"EHLO %b\r\n" % name))[0]).code != 250:
        await _expect(connection, b"HELO %b\r\n" % name, 250, "EHLO and HELO")
        return {}
    lines = (line[4:].strip().partition(" ") for line in reply.wire.decode(errors="replace").splitlines()[1:])
    return {keyword.upper(): value for keyword, _, value in lines}


async def _introduce(connection: Connection, settings: Settings) -> dict[str, str]:
    relay, endpoint = settings.relay, settings.hop.endpoint
    if INSTANCE in (await _expect(connection, b"", 220, "the greeting")).text:
        raise HopError("it is this hamgate itself, so mail would loop")
    extensions = await _hello(connection, settings)
    secure = relay.needs_tls(endpoint)
    if secure:
        if "STARTTLS" not in extensions:
            raise HopError("it does not offer STARTTLS (set relay.starttls to off to do without)")
        await _expect(connection, b"STARTTLS\r\n", 220, "STARTTLS")
        context = ssl.create_default_context(cafile=relay.ca_file)
        await connection.start_tls(context, "localhost" if endpoint.port is None else endpoint.host)
        extensions = await _hello(connection, settings)
    if relay.username is not None and relay.password is not None:
        if not secure and not endpoint.is_local:
            raise HopError("a password is never sent in the clear to another machine; turn relay.starttls on")
        await _log_in(connection, extensions.get("AUTH", "").upper().split(), relay.username, relay.password)
    return extensions


async def _log_in(connection: Connection, mechanisms: list[str], username: str, password: str) -> None:
    def line(text: str) -> bytes:
        return base64.b64encode(text.encode()) + b"\r\n"

    if "PLAIN" in mechanisms:  # RFC 4616
        await _expect(connection, b"AUTH PLAIN " + line(f"\0{username}\0{password}"), 235, "AUTH")
    elif "LOGIN" in mechanisms:
        await _expect(connection, b"AUTH LOGIN\r\n", 334, "AUTH")
        await _expect(connection, line(username), 334, "AUTH")
        await _expect(connection, line(password), 235, "AUTH")
    else:
        raise HopError("it offers neither AUTH PLAIN nor AUTH LOGIN")
