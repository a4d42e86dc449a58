"""A load generator and a next hop, on loopback, cheap enough to leave most of a core free."""

import asyncio
import itertools
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

CLIENTS = 8
MOST_SECONDS = 600
_QUESTIONS = {
    "spamd": ("CHECK SPAMC/1.5", b"EX_OK"),
    "web": ("POST /api/v1/score HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {}", b"200 OK"),
}


class Sink(asyncio.Protocol):
    """Accepts everything, and keeps nothing."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._tail: bytes | None = None
        self._transport.write(b"220 sink\r\n")

    def data_received(self, data: bytes) -> None:
        if self._tail is not None:
            self._tail = (self._tail + data[-5:])[-5:]
            if self._tail == b"\r\n.\r\n":
                self._tail = None
                self._transport.write(b"250 2.0.0 Ok\r\n")
        elif data.startswith(b"EHLO"):
            self._transport.write(b"250-sink\r\n250-PIPELINING\r\n250 8BITMIME\r\n")
        elif data.endswith(b"DATA\r\n"):
            self._tail = b""
            self._transport.write(b"250 2.0.0 Ok\r\n" * (data.count(b"\n") - 1) + b"354 Go on\r\n")
        else:
            self._transport.write(b"250 2.0.0 Ok\r\n" * data.count(b"\n"))


@dataclass(frozen=True)
class Style:
    """How a client talks."""

    reuse: bool = True
    pipelining: bool = False
    protocol: str = "smtp"
    """smtp, lmtp, spamd or web."""
    clients: int = CLIENTS
    people: int = 1000
    credential: str = ""


_senders = itertools.count()  # no two sends are alike, so none is taken for a retry


async def send(port: int, messages: Sequence[bytes], count: int, style: Style) -> list[float]:
    """Send `count` messages, going round `messages` (with CRLF). Returns the seconds that each took."""
    if style.protocol not in _QUESTIONS:
        messages = [(b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n" for raw in messages]
    queue, seconds = itertools.islice(itertools.cycle(messages), count), list[float]()
    client = _ask if style.protocol in _QUESTIONS else _send_mail
    async with asyncio.timeout(MOST_SECONDS):
        await asyncio.gather(*(client(port, queue, style, seconds) for _ in range(style.clients)))
    return seconds


async def _ask(port: int, queue: Iterator[bytes], style: Style, seconds: list[float]) -> None:
    question, success = _QUESTIONS[style.protocol]
    head = question.format(style.credential).encode()
    for raw in queue:
        began = time.perf_counter()
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.writelines([b"%b\r\nContent-length: %d\r\n\r\n" % (head, len(raw)), raw])
        if success not in (answer := await reader.read()):
            raise RuntimeError(f"hamgate answered {answer!r}")
        writer.close()
        seconds.append(time.perf_counter() - began)


class _Client(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._expect(1)

    def connection_lost(self, error: Exception | None) -> None:
        if not self.answered.done():
            self.answered.set_exception(ConnectionResetError("hamgate hung up"))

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
                return self.answered.set_exception(RuntimeError(f"hamgate answered {line!r}"))
        return None if self._replies else self.answered.set_result(None)


async def _send_mail(port: int, queue: Iterator[bytes], style: Style, seconds: list[float]) -> None:
    client = None
    for data in queue:
        began, number = time.perf_counter(), next(_senders)
        if client is None:
            _, client = await asyncio.get_running_loop().create_connection(_Client, "127.0.0.1", port)
            await client.answered
            await client.ask(b"LHLO client\r\n" if style.protocol == "lmtp" else b"EHLO client\r\n")
        commands = [
            b"MAIL FROM:<bounce-%d@example.org>\r\n" % number,
            b"RCPT TO:<person%d@example.com>\r\n" % (number % style.people),
            b"DATA\r\n",
        ]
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
