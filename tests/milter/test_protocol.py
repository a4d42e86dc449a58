"""Seeded properties of the milter's parser and edits, and what it makes of the mail server's events."""

import asyncio
import random
import struct
from ipaddress import ip_network
from types import SimpleNamespace

import pytest

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.counters import Counters
from hamgate.daemon.core.disposition import Delivery, Disposition
from hamgate.daemon.listeners.clients import Clients
from hamgate.daemon.listeners.milter import edits
from hamgate.daemon.listeners.milter.envelope import SmtpClient, Transaction
from hamgate.daemon.listeners.milter.server import MilterProtocol
from tests.support.milter import apply_edit, packet, split_fields, strings

OPTIONS = packet(b"O", struct.pack(">III", 6, 0x1FF, 0x1FFFFF))
NAMES = [b"Subject", b"subject", b"X-Spam", b"x-spam", b"X-Spam-Flag", b"X-Spam-Report", b"X-Hamgate", b"To"]
NAMES += [b"Authentication-Results"] * 2
VALUES = [b"", b" ", b" a", b"a", b"\t [SPAM] a", b" a\r\n\tX-Spam: b\r\n c", b"\r\n folded", b" \xff%s"]


class Transport:
    def __init__(self):
        self.written, self.closed = b"", False
        self.close = self.abort = lambda: setattr(self, "closed", True)
        self.is_closing = lambda: self.closed
        self.pause_reading = self.resume_reading = lambda: None
        self.get_extra_info = lambda name: None

    def write(self, data):
        self.written += data


async def converse(chunks):
    """Return the messages that reach the pipeline, what the milter wrote, and whether it hung up."""
    seen, settings, counters = [], Settings(), Counters(1)

    async def process(envelope, raw, abilities):
        seen.append((envelope, raw))
        return None, Disposition([Delivery([], None, 0, "X-Hamgate: a\r\n", None, True)], {})

    pipeline = SimpleNamespace(
        process=process, is_for_bot=lambda _: False, record=lambda *_: None, settings=settings
    )
    protocol, transport = MilterProtocol(Clients(settings, counters), pipeline), Transport()
    protocol.connection_made(transport)
    for chunk in chunks:
        if not transport.closed:
            protocol.data_received(chunk)
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.gather(*tasks)
    protocol.connection_lost(None)
    assert (counters.total("bytes_in_transit"), counters.total("connections")) == (0, 0)
    return seen, transport.written, transport.closed


def random_fields(rng):
    return [(rng.choice(NAMES), rng.choice(VALUES)) for _ in range(rng.randrange(1, 8))]


def joined(fields, body):
    return b"".join(b"%b:%b\r\n" % field for field in fields if field) + b"\r\n" + body


def random_session(rng):
    packets, expected = [OPTIONS, packet(b"C", b"[192.0.2.1]\x004\x10\x00192.0.2.1\0")], []
    for _ in range(rng.randrange(1, 4)):
        login, fields, body = rng.choice(["", "ann"]), random_fields(rng), rng.randbytes(rng.randrange(40))
        packets += [packet(b"D", b"M" + strings("{auth_authen}", login))] * bool(login)
        packets += [packet(b"M", strings("<a@example.org>")), packet(b"R", strings("<b@example.com>"))]
        packets += [packet(b"L", strings(name, value.replace(b"\r\n", b"\n"))) for name, value in fields]
        packets += [packet(b"N"), packet(b"B", body[:9])]
        if rng.random() < 0.8:
            packets.append(packet(b"E", body[9:]))
            expected.append((login, joined(fields, body)))
        packets += [packet(b"A")] * rng.randrange(3)
    return packets, expected


def cut(rng, data):
    places = sorted(rng.choices(range(len(data) + 1), k=rng.randrange(20)))
    return [data[start:end] for start, end in zip([0, *places], [*places, len(data)], strict=True)]


def test_messages_and_logins_arrive_whole_and_apart_however_the_stream_is_cut():
    async def run(rng):
        for _ in range(400):
            packets, expected = random_session(rng)
            seen, written, closed = await converse(cut(rng, b"".join(packets)))
            assert [(envelope.login, raw) for envelope, raw in seen] == expected and not closed
            assert (seen, written, closed) == await converse(packets)

    asyncio.run(run(random.Random(1)))


def test_a_damaged_stream_raises_nothing_and_leaks_no_memory():
    async def run(rng):
        hung_up = 0
        for _ in range(1500):
            packets, _ = random_session(rng)
            place = rng.randrange(len(packets))
            packets[place : place + rng.randrange(3)] = rng.choice(
                [
                    [],
                    [rng.choice(packets)],
                    [rng.randbytes(rng.randrange(9))],
                    [
                        packet(
                            bytes([rng.choice(b"ODCHMRTULNBEAQKx")]),
                            bytes(rng.choices(b"\0\0<>46a \r", k=place)),
                        )
                    ],
                ]
            )
            hung_up += (await converse(cut(rng, b"".join(packets))))[2]
        assert 300 < hung_up < 1200

    asyncio.run(run(random.Random(2)))


@pytest.mark.parametrize(
    "stream",
    [
        b"EHLO client.test\r\n",
        packet(b"O", struct.pack(">III", 6, 0x1, 0)),
        OPTIONS + struct.pack(">I", 2 << 20),
        OPTIONS + packet(b"B", b"no envelope"),
    ],
)
def test_a_client_that_breaks_the_protocol_is_hung_up_on_at_once(stream):
    seen, _, closed = asyncio.run(converse([stream]))
    assert (seen, closed) == ([], True)


def test_the_edits_give_the_message_that_the_proxy_would_relay():
    rng, ours = random.Random(3), "DKIM-Signature: v=1;\r\n\tb=abc\r\nX-Hamgate: ours\r\n"
    for _ in range(3000):
        raw = joined(random_fields(rng), b"X-Spam: in the body\r\n")
        tag, forged = rng.choice([None, "[SPAM]"]), tuple(rng.sample([1, 2, 3], rng.randrange(3)))
        delivery = Delivery([], None, 0, ours, tag, rng.random() < 0.8, forged)
        fields, body = split_fields(raw)
        fields.insert(0, None)
        for edit in edits.header_edits(raw, delivery, b""):
            apply_edit(fields, edit[4:5], edit[5:])
        assert joined(fields, body) == b"".join(delivery.apply(raw)), raw


@pytest.mark.parametrize(
    ("name", "address", "port", "daemon", "login", "expected"),
    [
        ("mx.example.org", "192.0.2.1", 4321, "mx", "", ("192.0.2.1", "mx.example.org", False, False)),
        ("[2001:db8::1]", "IPv6:2001:db8:0::1", 4321, "mx", "", ("2001:db8::1", "", False, False)),
        ("localhost", "127.0.0.1", 4321, "mx", "", ("127.0.0.1", "localhost", False, False)),
        ("localhost", "192.0.2.1", 0, "mx", "", ("192.0.2.1", "localhost", False, False)),
        ("localhost", "127.0.0.1", 0, "mx", "", ("127.0.0.1", "localhost", True, True)),
        ("unknown", "192.0.2.1", 4321, "mx", "ann", ("192.0.2.1", "", True, False)),
        ("unknown", "192.0.2.1", 4321, "ORIGINATING", "", ("192.0.2.1", "", True, False)),
        ("unknown", "198.51.100.9", 4321, "mx", "", ("198.51.100.9", "", True, False)),
    ],
)
def test_mail_is_outgoing_only_on_the_mail_servers_word(name, address, port, daemon, login, expected):
    event = strings(name) + (b"6" if ":" in address else b"4") + struct.pack(">H", port) + strings(address)
    client = SmtpClient.connecting(event, strings("{daemon_name}", daemon), [ip_network("198.51.100.0/24")])
    macros = strings("i", "{auth_authen}", "{auth_authen}", login)
    envelope = Transaction(client.greeting(strings("pc")), strings("<>"), macros).envelope()
    assert (envelope.client, envelope.client_name, envelope.outgoing, envelope.queued) == expected
    assert (envelope.sender, envelope.helo, envelope.login, envelope.received_hidden) == (
        "",
        "pc",
        login,
        True,
    )
