"""Seeded properties of the spamd parser, and a bounded fuzz run."""

import os
import random
import tracemalloc
import zlib
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamgate.daemon.listeners.spamd.envelope import unwrap
from hamgate.daemon.listeners.spamd.request import MAX_HEAD, VERBS, Refusal, Request, RequestReader

LIMIT = 2000
FUZZ_CASES = int(os.environ.get("HAMGATE_FUZZ_CASES", "20000"))
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
PIECES = [
    b"\r\n", b"\n", b"\r", b"\0", b":", b" ", b"\xff", b"-1", b"9" * 30, b"0", b"Content-length: 5\r\n",
    b"Compress: zlib\r\n", b"PING SPAMC/1.2\r\n", b"From a\n", b"X-Envelope-To: <b@c>\n", b'"', b"\xc2\xb2",
]  # fmt: skip


def read(wire, cuts=(), limit=LIMIT):
    """The request, or the refusal as it is sent."""
    reader, edges = RequestReader(limit), sorted({0, len(wire), *(cut % (len(wire) + 1) for cut in cuts)})
    try:
        for start, end in pairwise(edges):
            if request := reader.feed(wire[start:end]):
                return request
        return reader.finish()
    except Refusal as refusal:
        return refusal.wire


def write(verb, message, user="ann", *, compress=False, counted=True):
    body = zlib.compress(message, 3) if compress else message
    head = f"{verb} SPAMC/1.5\r\nUser: {user}\r\n" + "Compress: zlib\r\n" * compress
    return (head + f"Content-length: {len(body)}\r\n" * counted + "\r\n").encode() + body


@seeded
@given(
    st.sampled_from(VERBS[2:]),
    st.lists(st.sampled_from(PIECES) | st.binary(), max_size=12).map(lambda x: b"".join(x)[:1500]),
    st.text(st.characters(categories=["L", "N", "P"]), max_size=20),
    st.booleans(),
    st.booleans(),
    st.lists(st.integers(0, 3000)),
)
def test_what_is_written_is_read_however_it_is_cut(verb, message, user, compress, counted, cuts):
    request = read(write(verb, message, user, compress=compress, counted=counted), cuts)
    assert (request.verb, request.version, request.headers["user"], request.message) == (
        verb,
        5,
        user,
        message,
    )


@seeded
@given(st.binary(min_size=1, max_size=100), st.booleans(), st.integers(0))
def test_part_of_a_message_is_never_taken_for_the_whole(message, compress, place):
    wire = write("PROCESS", message, compress=compress, counted=not compress)
    assert isinstance(read(wire[: place % len(wire)]), bytes)


def test_fuzzed_requests_are_read_or_refused_alike_in_any_chunks():
    chance, accepted = random.Random(783), 0
    message = b"From a@b\nX-Envelope-To: c@d, e@f\nSubject: x\n\n" + b"body " * 30
    seeds = [write(v, message, compress=z, counted=n) for v in VERBS for z in (0, 1) for n in (0, 1)]
    for _ in range(FUZZ_CASES):
        wire = bytearray(chance.choice(seeds))
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(wire) + 1)
            piece = chance.choice([*PIECES, b"", chance.randbytes(1)]) * chance.choice([1, 1, 1, 2, 200])
            wire[start : start + chance.choice([0, 0, 1, 9])] = piece
        whole, cut = read(bytes(wire)), read(bytes(wire), [chance.randrange(300) for _ in range(4)])
        if isinstance(whole, Request):
            envelope, accepted = unwrap(whole.message), accepted + 1
            assert cut == whole and len(whole.message) <= LIMIT
            assert envelope.preamble + envelope.raw == whole.message
        else:
            assert isinstance(cut, bytes) and whole.isascii() and whole.count(b"\n") == 1
    assert FUZZ_CASES // 10 < accepted < FUZZ_CASES * 9 // 10


@pytest.mark.parametrize(
    ("wire", "cause"),
    [
        (b"EHLO client\r\n", b"76 EX_PROTOCOL Expected VERB"),
        (b"a" * 100, b"Expected VERB"),
        (b"CHECK SPAMC/1.5\r\nUser\r\n\r\n", b"Name: value"),
        (b"CHECK SPAMC/1.5\r\nContent-length: -1\r\n\r\n", b"not a number"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nabc", b"is 9, but 3 bytes came"),
        (b"CHECK SPAMC/1.5\r\nContent-length: 2001\r\n\r\n", b"65 EX_DATAERR The message is over"),
        (b"CHECK SPAMC/1.5\r\n\r\n" + b"a" * 2001, b"over the size limit"),
        (b"CHECK SPAMC/1.5\r\nCompress: gzip\r\n\r\n", b"only compression"),
        (b"CHECK SPAMC/1.5\r\nCompress: zlib\r\n\r\nplain", b"damaged"),
        (b"CHECK SPAMC/1.5\r\n" + b"A: b\r\n" * MAX_HEAD + b"\r\n", b"headers are over"),
    ],
    ids=lambda value: value[:40].decode(),
)
def test_a_refusal_names_the_cause(wire, cause):
    assert cause in read(wire)


def test_compression_does_not_get_round_the_limit():
    wire = write("CHECK", bytes(30 << 20), compress=True)
    tracemalloc.start()
    refusal, peak = read(wire, limit=1 << 20), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert b"over the size limit" in refusal and peak < 5 << 20
    assert len(read(write("CHECK", bytes(LIMIT), compress=True)).message) == LIMIT


@pytest.mark.parametrize(
    ("preamble", "sender", "recipients"),
    [
        (b"", None, []),
        (b"From MAILER-DAEMON Mon Jan  4\nX-Envelope-To: b@x, c@x\n", "", ["b@x", "c@x"]),
        (b'X-Envelope-From: <a@y>\r\nX-Envelope-To: <"b, c"@x>\r\n', "a@y", ['"b, c"@x']),
    ],
)
def test_only_what_stands_first_is_the_envelope(preamble, sender, recipients):
    raw = b"From : odd@example.org\nX-Envelope-To: forged@x\n\nFrom here\n"
    assert unwrap(preamble + raw) == (preamble, raw, sender, recipients, False)
