"""A mail server's side of the milter protocol, as Postfix speaks it. It shares no code with hamgate.

It applies the edits that it gets back, so a test sees the message as it would be queued.
"""

import re
import socket
import struct
from dataclasses import dataclass, field

_NO_REPLY = {b"L": 0x80, b"C": 0x1000, b"H": 0x2000, b"M": 0x4000, b"N": 0x40000, b"B": 0x80000}
_LEADING_SPACE = 0x100000


def packet(command, data=b""):
    return struct.pack(">I", len(data) + 1) + command + data


def strings(*words):
    return b"".join((word.encode() if isinstance(word, str) else word) + b"\0" for word in words)


@dataclass
class Result:
    """What the SMTP client was told, and what was queued for whom. A discarded message has no `data`."""

    code: int
    data: bytes | None = None
    recipients: list = field(default_factory=list)
    refused: dict = field(default_factory=dict)


class Milter:
    """One connection. `address` is a port on loopback or the path of a Unix socket."""

    def __init__(self, address, version=6):
        is_tcp = isinstance(address, int)
        self.socket = socket.socket(socket.AF_INET if is_tcp else socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(("127.0.0.1", address) if is_tcp else str(address))
        self._reader, self._unsent = self.socket.makefile("rb"), bytearray()
        offer = (0x1FF, 0x1FFFFF) if version == 6 else (0x3F, 0x7F)
        self._unsent += packet(b"O", struct.pack(">III", version, *offer))
        try:
            _, self.actions, self.flags = struct.unpack_from(">III", self.read()[1])
        except OSError:
            self.close()
            raise
        assert not self.actions & ~offer[0] and not self.flags & ~offer[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._reader.close()
        self.socket.close()

    def flush(self):
        unsent, self._unsent = self._unsent, bytearray()
        if unsent:  # Even sending nothing fails once the milter has answered and hung up.
            self.socket.sendall(unsent)

    def read(self):
        self.flush()
        if len(length := self._reader.read(4)) < 4:
            raise ConnectionResetError("the milter closed the connection")
        data = self._reader.read(int.from_bytes(length))
        return data[:1], data[1:]

    def event(self, command, data=b"", **macros):
        """Returns the SMTP code that the milter's reply stands for."""
        pairs = [word for name, value in macros.items() if value for word in (f"{{{name}}}", value)]
        self._unsent += packet(b"D", command + strings(*pairs)) + packet(command, data)
        return 250 if self.flags & _NO_REPLY.get(command, 0) else _code(*self.read())

    def connect(self, client="192.0.2.7", name=None, helo="client.example.org", port=4321, daemon="mx"):
        family = b"6" if ":" in client else b"4"
        place = family + struct.pack(">H", port) + strings(client)
        self.event(b"C", strings(name or f"[{client}]") + place, daemon_name=daemon)
        self.event(b"H", strings(helo))

    def send(self, raw, to="bob@example.com", sender="ann@example.org", login="", **client):
        """Keyword arguments go to `connect`. For the sendmail command, pass **SENDMAIL."""
        self.connect(**client)
        self.event(b"M", strings(f"<{sender}>"), auth_authen=login, mail_addr=sender)
        names = [to] if isinstance(to, str) else to
        codes = {name: self.event(b"R", strings(f"<{name}>"), rcpt_addr=name) for name in names}
        result = self.content(raw, [name for name in names if codes[name] == 250])
        result.refused = {name: code for name, code in codes.items() if code != 250}
        return result

    def content(self, raw, recipients):
        fields, body = split_fields(raw)
        for name, value in fields:
            shown = value if self.flags & _LEADING_SPACE else value.removeprefix(b" ")
            self.event(b"L", strings(name, shown.replace(b"\r\n", b"\n")))
        self.event(b"N")
        for start in range(0, len(body), 65535):
            self.event(b"B", body[start : start + 65535])
        self._unsent += packet(b"E")
        fields.insert(0, None)  # This stands for the mail server's own Received field.
        while (reply := self.read())[0] in b"im-":
            self._edit(*reply, fields, recipients)
        self._unsent += packet(b"A") * 2
        if reply[0] != b"c":
            return Result(_code(*reply))
        assert recipients, "Postfix would queue a message for nobody"
        return Result(250, b"".join(b"%b:%b\r\n" % x for x in fields if x) + b"\r\n" + body, recipients)

    def _edit(self, command, data, fields, recipients):
        if command == b"-":
            assert self.actions & 0x8
            return recipients.remove(data[1:-2].decode())
        assert self.actions & (0x1 if command == b"i" else 0x10) and b"\r\n" not in data[4:]
        return apply_edit(fields, command, data, b"" if self.flags & _LEADING_SPACE else b" ")


def split_fields(raw):
    """Return the name and the value of each header field, and the body."""
    head, _, body = (b"\r\n" + raw).partition(b"\r\n\r\n")
    return re.findall(rb"(?s)\r\n([^:]*):(.*?)(?=\r\n[^ \t]|\Z)", head), body


def apply_edit(fields, command, data, space=b""):
    number, (name, value, _) = int.from_bytes(data[:4]), data[4:].split(b"\0")
    new = name, space + value.replace(b"\n", b"\r\n")
    if command == b"i":
        fields.insert(number, new)
    else:
        place = [index for index, x in enumerate(fields) if x and x[0].lower() == name.lower()][number - 1]
        fields[place : place + 1] = [new] if value else []


SENDMAIL = {"client": "127.0.0.1", "name": "localhost", "helo": "localhost", "port": 0}


def _code(command, data):
    return int(data[:3]) if command == b"y" else {b"c": 250, b"d": 250}[command]
