"""The milter protocol's packets and its opening negotiation, without any I/O.

A packet is a four-byte length, a command byte and data. Numbers are big-endian, and strings end in NUL.
The protocol has no RFC: the names and numbers here are those of libmilter's mfdef.h.
"""

import struct
from typing import NamedTuple

MAX_PACKET = 1 << 20

OPTIONS, MACROS, CONNECT, HELO, MAIL, RCPT, DATA, UNKNOWN = b"ODCHMRTU"
HEADER, END_OF_HEADER, BODY, END, ABORT, QUIT, NEXT_CLIENT = b"LNBEAQK"

_NEEDED_ACTIONS = 0x1 | 0x8 | 0x10  # Add header fields, delete recipients, and change header fields.
_CHOOSE_MACROS = 0x100
_LEADING_SPACE = 0x100000
_DO_NOT_SEND = 0x100 | 0x200  # We need neither unknown SMTP commands nor DATA.
_NO_REPLY = {
    HEADER: 0x80, CONNECT: 0x1000, HELO: 0x2000, MAIL: 0x4000, DATA: 0x10000, UNKNOWN: 0x20000,
    END_OF_HEADER: 0x40000, BODY: 0x80000,
}  # fmt: skip
_MACROS_BY_STAGE = {0: b"{daemon_name}", 2: b"{auth_authen} {mail_addr}", 3: b"{rcpt_addr}"}
_length_at = struct.Struct(">I").unpack_from


class ProtocolError(Exception):
    """The client does not speak the milter protocol as we need it. The text never quotes the client."""


def packet(command: bytes, *strings: bytes, number: int | None = None) -> bytes:
    data = command if number is None else command + number.to_bytes(4)
    if strings:
        data += b"\0".join(strings) + b"\0"
    return len(data).to_bytes(4) + data


CONTINUE, DISCARD = packet(b"c"), packet(b"d")


def smtp_reply(text: str) -> bytes:
    """Refuse or defer with this reply. The mail server reads it as a format string."""
    return packet(b"y", text.replace("%", "%%").encode())


def has_whole_packet(data: bytearray) -> bool:
    """A length that is out of bounds counts too, so that `split_packets` gets to refuse it."""
    return len(data) >= 4 and not len(data) - 4 < _length_at(data)[0] <= MAX_PACKET


def split_packets(data: bytes) -> tuple[list[bytes], int]:
    """Return the whole packets in `data`, each from its command byte on, and where the rest starts.

    It stops after the end of a message, since what follows must wait for our answer.
    """
    packets, start, size = [], 0, len(data)
    while start + 4 <= size:
        [length] = _length_at(data, start)
        if not 0 < length <= MAX_PACKET:
            raise ProtocolError(f"a packet must have 1 to {MAX_PACKET} bytes")
        if (end := start + 4 + length) > size:
            break
        packets.append(data[start + 4 : end])
        if data[start + 4] == END:
            return packets, end
        start = end
    return packets, start


def macro(macros: bytes, name: bytes) -> bytes:
    """Return a value from the names and values that a MACROS packet holds, or b"" if it is not there."""
    words = macros.split(b"\0")
    names = words[:-1:2]
    return words[2 * names.index(name) + 1] if name in names else b""


class Terms(NamedTuple):
    """What was agreed at the start of a connection."""

    answer: bytes
    """The packet that tells the mail server these terms."""
    acknowledged: frozenset[int]
    """The events that the mail server wants a plain CONTINUE for."""
    space: bytes
    """What the mail server takes out after a header field's colon, and puts back into fields that we add."""

    @classmethod
    def agree(cls, offer: bytes) -> "Terms":
        if len(offer) < 12:
            raise ProtocolError("the options are cut short")
        version, actions, flags = struct.unpack_from(">III", offer)
        if version < 2 or actions & _NEEDED_ACTIONS != _NEEDED_ACTIONS:
            raise ProtocolError("the mail server does not let us edit header fields and recipients")
        actions &= _NEEDED_ACTIONS | _CHOOSE_MACROS
        flags &= _LEADING_SPACE | _DO_NOT_SEND | sum(_NO_REPLY.values())
        data = b"O" + struct.pack(">III", min(version, 6), actions, flags)
        if actions & _CHOOSE_MACROS:
            data += b"".join(stage.to_bytes(4) + names + b"\0" for stage, names in _MACROS_BY_STAGE.items())
        acknowledged = frozenset(event for event, flag in _NO_REPLY.items() if not flags & flag)
        return cls(len(data).to_bytes(4) + data, acknowledged, b"" if flags & _LEADING_SPACE else b" ")
