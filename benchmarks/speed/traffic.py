"""A load generator for each of hamgate's protocols, cheap enough to leave most of a core free.

It connects only to loopback, sends a given number of messages, and gives up after MOST_SECONDS.
"""

import asyncio
import itertools
import re
import struct
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from benchmarks.peers.processes import CLIENT_NETWORK
from tests.support.milter import packet, split_fields, strings

CLIENTS = 8
MOST_SECONDS = 600
_QUESTIONS = {
    "spamd": ("CHECK SPAMC/1.5", b"EX_OK"),
    "web": ("POST /api/v1/score HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {}", b"200 OK"),
}
_SIGNER = re.compile(rb"DKIM-Signature:.*?\sd=([^;]+)", re.DOTALL)
_numbers = itertools.count()  # No two sends have the same sender, so none is taken for a retry.
Queue = Iterator[tuple[str, bytes]]
"""The sender's domain and the bytes to send, for each message."""


@dataclass(frozen=True)
class Style:
    """How the clients talk."""

    reuse: bool = True
    pipelining: bool = False
    protocol: str = "smtp"
    """smtp, lmtp, milter, spamd or web. The milter gets a connection for each message."""
    clients: int = CLIENTS
    people: int = 1000
    credential: str = ""
    outside: bool = False
    """Whether mail comes from many outside addresses. Over SMTP, that needs `go_offline`."""
    outgoing: bool = False

    def envelope(self, number: int, domain: str) -> tuple[bytes, bytes]:
        if self.outgoing:
            return b"<ann@example.com>", b"<friend%d@example.org>" % (number % self.people)
        return f"<bounce-{number}@{domain}>".encode(), b"<person%d@example.com>" % (number % self.people)


async def send(port: int, messages: Sequence[bytes], count: int, style: Style) -> list[float]:
    """Send `count` messages, going round `messages`, which have CRLF. Return the seconds that each took."""
    if style.protocol in _QUESTIONS:
        client, encode = _ask, bytes
    else:
        client, encode = (_call_milter, _events) if style.protocol == "milter" else (_send_mail, _stuffed)
    encoded = [(_domain(raw), encode(raw)) for raw in messages[:count]]
    queue, seconds = itertools.islice(itertools.cycle(encoded), count), list[float]()
    async with asyncio.timeout(MOST_SECONDS):
        await asyncio.gather(*(client(port, queue, style, seconds) for _ in range(style.clients)))
    return seconds


def _domain(raw: bytes) -> str:
    return signer[1].decode() if (signer := _SIGNER.match(raw, 0, 500)) else "example.org"


def _stuffed(raw: bytes) -> bytes:
    return (b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n"


def _events(raw: bytes) -> bytes:
    fields, body = split_fields(raw)
    events = [(b"L", strings(name, value.replace(b"\r\n", b"\n"))) for name, value in fields]
    events += [(b"N", b""), *((b"B", body[at : at + 65535]) for at in range(0, len(body), 65535))]
    return b"".join(packet(b"D", kind) + packet(kind, data) for kind, data in [*events, (b"E", b"")])


async def _ask(port: int, queue: Queue, style: Style, seconds: list[float]) -> None:
    question, success = _QUESTIONS[style.protocol]
    head = question.format(style.credential).encode()
    for _, raw in queue:
        began = time.perf_counter()
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.writelines([b"%b\r\nContent-length: %d\r\n\r\n" % (head, len(raw)), raw])
        if success not in (answer := await reader.read()):
            raise RuntimeError(f"hamgate answered {answer!r}")
        writer.close()
        seconds.append(time.perf_counter() - began)


class _Client(asyncio.Protocol):
    """An SMTP client that waits for a number of replies, and fails on any refusal."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._expect(1)

    def connection_lost(self, error: Exception | None) -> None:
        if not self.answered.done():
            self.answered.set_exception(ConnectionResetError("the server hung up"))

    def _expect(self, replies: int) -> None:
        self._replies, self.answered = replies, asyncio.get_running_loop().create_future()

    def ask(self, data: bytes, replies: int = 1) -> "asyncio.Future[None]":
        self._expect(replies)
        self.transport.write(data)
        return self.answered

    def data_received(self, data: bytes) -> None:
        for line in data.splitlines():
            self._replies -= line[3:4] == b" "
            if line[:1] not in b"23":
                return self.answered.set_exception(RuntimeError(f"the server answered {line!r}"))
        return None if self._replies else self.answered.set_result(None)


class _MilterClient(_Client):
    """A mail server's side of the milter protocol, which waits for the packet that ends an answer."""

    _unread = b""

    def data_received(self, data: bytes) -> None:
        self._unread += data
        while len(self._unread) >= (end := 4 + int.from_bytes(self._unread[:4])):
            reply, self._unread = self._unread[4:end], self._unread[end:]
            if reply[:1] == b"y":
                self.answered.set_exception(RuntimeError(f"the milter answered {reply!r}"))
            elif reply[:1] in b"Ocd":
                self.answered.set_result(None)


async def _send_mail(port: int, queue: Queue, style: Style, seconds: list[float]) -> None:
    client, loop = None, asyncio.get_running_loop()
    for domain, data in queue:
        began, number = time.perf_counter(), next(_numbers)
        if client is None:
            source = (f"{CLIENT_NETWORK}.{2 + number % 250}", 0) if style.outside else None
            _, client = await loop.create_connection(_Client, "127.0.0.1", port, local_addr=source)
            await client.answered
            await client.ask(f"{'LHLO' if style.protocol == 'lmtp' else 'EHLO'} mx.{domain}\r\n".encode())
        sender, recipient = style.envelope(number, domain)
        commands = [b"MAIL FROM:%b\r\n" % sender, b"RCPT TO:%b\r\n" % recipient, b"DATA\r\n"]
        for group in [b"".join(commands)] if style.pipelining else commands:
            await client.ask(group, group.count(b"\n"))
        await client.ask(data)
        seconds.append(time.perf_counter() - began)
        if not style.reuse:
            await client.ask(b"QUIT\r\n")
            client.transport.close()
            client = None
    if client:
        client.transport.close()


async def _call_milter(port: int, queue: Queue, style: Style, seconds: list[float]) -> None:
    for domain, content in queue:
        began, number = time.perf_counter(), next(_numbers)
        _, client = await asyncio.get_running_loop().create_connection(_MilterClient, "127.0.0.1", port)
        await client.ask(packet(b"O", struct.pack(">III", 6, 0x1FF, 0x1FFFFF)))
        address = f"198.18.{number >> 8 & 255}.{number & 255}" if style.outside else "127.0.0.1"
        sender, recipient = style.envelope(number, domain)
        events = [
            packet(b"C", strings(f"[{address}]") + b"4\x10\x00" + strings(address)),
            packet(b"H", strings(f"mx.{domain}")),
            packet(b"D", b"M" + strings("{auth_authen}", "ann@example.com" if style.outgoing else "")),
            packet(b"M", strings(sender)),
            packet(b"R", strings(recipient)),
        ]
        await client.ask(b"".join(events))
        await client.ask(content)
        seconds.append(time.perf_counter() - began)
        client.transport.write(packet(b"Q"))
        client.transport.close()
