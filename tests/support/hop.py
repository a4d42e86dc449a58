"""A next hop on a real socket, which records what it gets and can be told to misbehave.

It shares no code with hamgate, and reads DATA line by line as RFC 5321 describes.
"""

import socket
import socketserver
import threading
from contextlib import suppress
from dataclasses import dataclass

from tests.support.waiting import until

EXTENSIONS = ("PIPELINING", "SIZE 100000000", "8BITMIME", "SMTPUTF8", "DSN", "XFORWARD NAME ADDR PROTO HELO")
DROP, STALL = "drop", "stall"


@dataclass
class Received:
    mail: bytes
    rcpts: list
    data: bytes
    wire: bytes
    forwarded: list

    @property
    def to(self):
        return [rcpt.split(b">")[0].lstrip(b"<").decode() for rcpt in self.rcpts]


class Hop:
    """`answer(step, argument)` may return a reply, DROP or STALL in place of the usual one.

    The steps are GREETING, each verb, and END, whose argument is the Received (for LMTP, one
    for each recipient).
    """

    def __init__(self, *, lmtp=False, extensions=EXTENSIONS, port=0):
        self.lmtp, self.extensions, self.port = lmtp, extensions, port
        self.messages, self.commands, self.connections = [], [], 0
        self.answer = lambda step, argument: None
        self._sockets = set()
        self._server = None
        self.start()

    @property
    def url(self):
        return f"{'lmtp' if self.lmtp else 'smtp'}://127.0.0.1:{self.port}"

    def start(self):
        hop = self

        class Handler(socketserver.StreamRequestHandler):
            disable_nagle_algorithm = True

            def handle(self):
                hop.connections += 1
                hop._sockets.add(self.request)
                with suppress(OSError, EOFError):
                    hop._converse(self.rfile, self.wfile)
                hop._sockets.discard(self.request)

        class Server(socketserver.ThreadingTCPServer):
            allow_reuse_address = daemon_threads = True
            request_queue_size = 128

        self._server = Server(("127.0.0.1", self.port), Handler)
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None
        self.drop_connections()

    def drop_connections(self):
        for connection in list(self._sockets):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def to(self, recipient):
        return [message for message in self.messages if recipient in message.to]

    def wait_for(self, recipient, count=1):
        until(lambda: len(self.to(recipient)) >= count, f"mail for {recipient}")
        return self.to(recipient)[count - 1]

    def _converse(self, reader, writer):
        def reply(step, argument, usual, accept=lambda: None):
            text = self.answer(step, argument) or usual
            if text == STALL:
                reader.read()
            if text in (DROP, STALL):
                raise EOFError
            if text[0] in "23":
                accept()
            writer.write(text.encode() + b"\r\n")
            return text[0] in "23"

        mail, rcpts, forwarded = None, [], []
        reply("GREETING", None, "220 hop.test")
        for line in reader:
            line = line.removesuffix(b"\r\n")
            self.commands.append(line)
            verb, argument = line.split(b" ")[0].upper().decode(), line.partition(b":")[2]
            if verb in ("EHLO", "LHLO"):
                reply(
                    verb, line, "".join(f"250-{x}\r\n" for x in ("hop.test", *self.extensions)) + "250 HELP"
                )
            elif verb == "XFORWARD":
                forwarded += line.split()[1:]
                reply(verb, line, "250 Ok")
            elif verb == "MAIL" and mail is None:
                mail = argument if reply(verb, argument, "250 2.1.0 Ok") else None
            elif verb == "RCPT" and mail is not None:
                rcpts += [argument] if reply(verb, argument, "250 2.1.5 Ok") else []
            elif verb == "DATA" and rcpts:
                if reply(verb, None, "354 Go on"):
                    data, wire = _read_data(reader)
                    for group in [[rcpt] for rcpt in rcpts] if self.lmtp else [rcpts]:
                        got = Received(mail, group, data, wire, forwarded)
                        reply("END", got, "250 2.0.0 Queued", lambda got=got: self.messages.append(got))
                    mail, rcpts, forwarded = None, [], []
            elif verb in ("RSET", "HELO"):
                mail, rcpts, forwarded = None, [], []
                reply(verb, line, "250 Ok")
            elif verb == "QUIT":
                return reply(verb, None, "221 Bye")
            else:
                reply(verb, line, "503 Out of order")
        return None


def _read_data(reader):
    lines, wire, at_start = [], [], True
    for line in reader:
        if at_start and line == b".\r\n":
            return b"".join(lines), b"".join(wire)
        wire.append(line)
        lines.append(line[1:] if at_start and line.startswith(b".") else line)
        at_start = line.endswith(b"\r\n")
    raise EOFError
