"""A next hop on loopback that accepts everything, keeps nothing, and costs little."""

import asyncio
from collections import Counter
from typing import cast

_END = b"\r\n.\r\n"
_MARKS = {"authenticated": b"dmarc=pass", "signed": b"d=example.com"}
_REPLIES = {
    b"EHLO": b"250-sink\r\n250-PIPELINING\r\n250 8BITMIME\r\n",
    b"DATA": b"354 Go on\r\n",
    b"QUIT": b"221 Bye\r\n",
}
_OK = b"250 2.0.0 Ok\r\n"


class Sink(asyncio.Protocol):
    """Counts "messages" in `seen`, and how many were "authenticated" or "signed" on their way."""

    def __init__(self, seen: Counter[str] | None = None) -> None:
        self._seen = Counter[str]() if seen is None else seen
        self._tail: bytes | None = None
        self._start = b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.write(b"220 sink\r\n")

    def data_received(self, data: bytes) -> None:
        replies = b""
        if self._tail is not None:
            self._start = self._start or data[:2000]
            self._tail = (self._tail + data[-20:])[-20:]  # Postfix may send QUIT behind the final dot.
            _, ended, data = self._tail.partition(_END)
            if not ended:
                return
            self._seen.update(["messages", *(name for name, mark in _MARKS.items() if mark in self._start)])
            self._tail, self._start, replies = None, b"", _OK
        for line in data.splitlines():
            replies += _REPLIES.get(line[:4], _OK)
            self._tail = b"" if line == b"DATA" else None
        self._transport.write(replies)
