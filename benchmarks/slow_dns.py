"""How much mail one worker carries when DNS is quick, slow or dead: `python -m benchmarks.slow_dns`.

Each message is signed, and comes from a new domain and a new address, so no answer is cached. It goes to
the milter of a daemon that this program starts, over a fixed number of connections on loopback.
"""

import asyncio
import socket
import struct
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from hamgate.daemon.admin.setup.dkim import set_up
from hamgate.daemon.checks.signing import find_keys, key_folder, signature_fields
from hamgate.daemon.config.settings import Settings
from tests.support.daemon import Daemon
from tests.support.messages import ham
from tests.support.waiting import free_port

MESSAGES, CONNECTIONS, SECONDS = 4000, 500, 120
DELAYS = {"at once": 0.0, "in 200 ms": 0.2, "never": None}
TXT = 16


class SlowDns(asyncio.DatagramProtocol):
    """Answers for any domain as a well-run sender would, after a delay."""

    def __init__(self, key_record: str, delay: float | None) -> None:
        self._key_record, self._delay = key_record.encode(), delay

    def connection_made(self, transport: asyncio.DatagramTransport) -> None:  # type: ignore[override]
        self._transport = transport

    def datagram_received(self, query: bytes, peer: tuple[str, int]) -> None:
        if self._delay is None:
            return
        question = query[12 : query.index(b"\0", 12) + 5]
        text = b"v=DMARC1; p=reject" if b"_dmarc" in question else b"v=spf1 include:spf.esp.example -all"
        text = (
            self._key_record
            if b"_domainkey" in question
            else b"v=spf1 +all"
            if b"\3esp" in question
            else text
        )
        data = b"".join(bytes([len(piece)]) + piece for piece in (text[:255], text[255:]) if piece)
        is_text = int.from_bytes(question[-4:-2]) == TXT
        record = struct.pack(">HHHIH", 0xC00C, TXT, 1, 300, len(data)) + data if is_text else b""
        reply = query[:2] + struct.pack(">5H", 0x8180, 1, is_text, 0, 0) + question + record
        asyncio.get_running_loop().call_later(self._delay, self._transport.sendto, reply, peer)


def signed_events(number: int, settings: Settings) -> bytes:
    """All that the mail server tells the milter about one message."""
    domain, client = f"sender{number}.example", f"198.18.{number >> 8}.{number & 255}"
    raw = ham(author=f"ann@{domain}", body="Shall we meet at noon on Friday, as usual?\n" * 45)
    (key,) = find_keys(key_folder(settings))["example.org"]
    raw = signature_fields(raw, {domain: [key._replace(domain=domain)]}).encode() + raw
    head, _, body = raw.partition(b"\r\n\r\n")
    fields = [line.partition(b":")[::2] for line in head.replace(b"\r\n\t", b"\n\t").split(b"\r\n")]
    events = [
        (b"C", f"[{client}]\0004".encode() + b"\x10\x10" + client.encode() + b"\0"),
        (b"H", f"mail.{domain}\0".encode()),
        (b"M", f"<ann@{domain}>\0".encode()),
        (b"R", b"<bob@example.com>\0"),
        *((b"L", b"%b\0%b\0" % field) for field in fields),
        (b"B", body),
        (b"E", b""),
    ]
    return b"".join(struct.pack(">I", len(data) + 1) + command + data for command, data in events)


async def send_all(port: int, messages: list[bytes], passed: Counter[bool]) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def reply() -> bytes:
        return await reader.readexactly(int.from_bytes(await reader.readexactly(4)))

    writer.write(struct.pack(">IcIII", 13, b"O", 6, 0x1FF, 0x1FFFFF))
    answers_recipients = not int.from_bytes((await reply())[9:13]) & 0x8000
    while messages:
        writer.write(messages.pop())
        if answers_recipients:
            await reply()
        edits = b""
        while (edit := await reply())[:1] in b"im":
            edits += edit
        passed[b"dkim=pass" in edits and b"spf=pass" in edits and b"dmarc=pass" in edits] += 1
    writer.close()


async def measure(folder: Path, key_record: str, messages: list[bytes], delay: float | None) -> str:
    loop, port, passed = asyncio.get_running_loop(), free_port(), Counter[bool]()
    dns, _ = await loop.create_datagram_endpoint(lambda: SlowDns(key_record, delay), ("127.0.0.1", 0))
    dns.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
    resolver = f"127.0.0.1:{dns.get_extra_info('sockname')[1]}"
    daemon = Daemon(folder, milter={"listen": port}, resolver=resolver, checks={})
    try:
        processes = psutil.Process(daemon.start().process.pid).children(recursive=True)
        cpu, began = -sum(sum(each.cpu_times()[:2]) for each in processes), time.monotonic()
        async with asyncio.timeout(SECONDS):
            await asyncio.gather(*(send_all(port, messages, passed) for _ in range(CONNECTIONS)))
        seconds = time.monotonic() - began
        cpu += sum(sum(each.cpu_times()[:2]) for each in processes)
    finally:
        daemon.close()
        dns.close()
    rate, milliseconds = MESSAGES / seconds, cpu / MESSAGES * 1000
    return f"{rate:.0f} messages/s, {milliseconds:.2f} ms of CPU each, {passed[True]} authenticated"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(state_dir=Path(folder, "keys"))
        (record,) = set_up(settings, "example.org", None)
        messages = [signed_events(number, settings) for number in range(MESSAGES)]
        for name, delay in DELAYS.items():
            figures = asyncio.run(measure(Path(folder, name), record.value, list(messages), delay))
            print(f"DNS answers {name}: {figures}")


if __name__ == "__main__":
    main()
