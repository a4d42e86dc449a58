"""Have ClamAV's daemon scan a message, with its INSTREAM command.

No message is called clean, since clamd can be set to answer OK for a file that it skipped. Nothing raises.
"""

import asyncio
import re
import socket
from contextlib import suppress
from typing import NamedTuple

from hamgate.daemon.config.checks import ClamavSettings
from hamgate.daemon.config.values import Endpoint

_CHUNK = 256 << 10
_CONNECT_SECONDS = 5
_FOUND = re.compile(r"stream: (.+) FOUND")
_UNSAFE = re.compile(r"[^\w.:/{}-]", re.A)


class Scan(NamedTuple):
    """How a scan ended."""

    outcome: str
    """nothing-found, infected, too-large or failed."""
    detail: str = ""
    """The name of the virus, or the cause of the failure."""


async def scan(raw: bytes, settings: ClamavSettings) -> Scan:
    if settings.address is None:
        return Scan("")
    if len(raw) > settings.max_size:
        return Scan("too-large")
    try:
        async with asyncio.timeout(settings.timeout):
            reply = await _exchange(raw, settings.address)
    except OSError as error:
        return Scan("failed", error.strerror or "it did not answer in time")
    if reply == "stream: OK":
        return Scan("nothing-found")
    if "size limit exceeded" in reply or "Heuristics.Limits.Exceeded" in reply:
        return Scan("too-large")
    if found := _FOUND.fullmatch(reply):
        return Scan("infected", _UNSAFE.sub("_", found[1])[:100])
    return Scan("failed", f"it answered {reply[:100]!r}")


async def _exchange(raw: bytes, address: Endpoint) -> str:
    """A plain socket is used, since asyncio's streams drop the reply when clamd hangs up on a long upload."""
    loop = asyncio.get_running_loop()
    with await _connect(address) as connection:
        with suppress(BrokenPipeError, ConnectionResetError):
            command = b"zINSTREAM\0"
            for start in range(0, len(raw), _CHUNK):
                chunk = raw[start : start + _CHUNK]
                await loop.sock_sendall(connection, command + len(chunk).to_bytes(4) + chunk)
                command = b""
            await loop.sock_sendall(connection, command + bytes(4))
        reply = b""
        while b"\0" not in reply and len(reply) < 4096 and (more := await loop.sock_recv(connection, 4096)):
            reply += more
    return reply.partition(b"\0")[0].decode(errors="replace")


async def _connect(address: Endpoint) -> socket.socket:
    if address.port is not None:
        return await asyncio.to_thread(_connect_tcp, address.host, address.port)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.setblocking(False)
        await asyncio.get_running_loop().sock_connect(connection, address.host)
    except BaseException:
        connection.close()
        raise
    return connection


def _connect_tcp(host: str, port: int) -> socket.socket:
    connection = socket.create_connection((host, port), _CONNECT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setblocking(False)
    return connection
