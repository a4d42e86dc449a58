"""Collect a message in memory, within `limits.message_size` and `limits.memory`."""

import io

from hamgate.daemon.listeners.clients import Clients

TOO_BIG = "552 5.3.4 The message is over the size limit"
TOO_MANY_RECIPIENTS = "452 4.5.3 Too many recipients"
NO_ROOM = "452 4.3.1 Too much mail in transit; try again later"


class Upload:
    """One message as it arrives. Its size counts against the memory limit until `release` is called."""

    __slots__ = ("_buffer", "_clients", "_reserved", "refusal")

    def __init__(self, clients: Clients) -> None:
        self.refusal = ""
        """Once the message is over a limit, this is the SMTP reply that says so, and nothing is kept."""
        self._clients = clients
        self._buffer = io.BytesIO()
        self._reserved = 0

    def add(self, data: bytes) -> None:
        if self.refusal:
            return
        size = self._reserved + len(data)
        if size > self._clients.settings.limits.message_size:
            self.refuse(TOO_BIG)
        elif not self._clients.reserve(self._reserved, size):
            self.refuse(NO_ROOM)
        else:
            self._reserved = size
            self._buffer.write(data)

    def refuse(self, reply: str) -> None:
        self.refusal = reply
        self.release()

    def message(self) -> bytes:
        return self._buffer.getvalue()  # CPython hands over the buffer without copying it.

    def release(self) -> None:
        self._buffer.close()
        if self._reserved:
            self._clients.reserve(self._reserved, 0)
            self._reserved = 0
