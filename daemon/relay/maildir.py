"""A Maildir as the next hop: one synced file for each recipient, named in X-Hamgate-Recipient."""

import asyncio
import itertools
import os
import pathlib
import time
from collections.abc import Mapping, Sequence

from hamgate.daemon.core.files import make_folder, write_pieces
from hamgate.daemon.core.stamp import Pieces
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.wire import Path, Reply

EVERYTHING = dict.fromkeys(["8BITMIME", "SMTPUTF8", "DSN", "ENHANCEDSTATUSCODES"], "")
_OK = Reply.of("250 2.0.0 Ok")


def make_maildir(folder: pathlib.Path) -> None:
    for name in "tmp", "new", "cur":
        make_folder(folder / name)


class MaildirChannel:
    """A channel that accepts every recipient and writes their copies into a Maildir."""

    alive = True

    def __init__(self, folder: str) -> None:
        self.extensions: Mapping[str, str] = EVERYTHING
        self._folder = pathlib.Path(folder)
        self._recipients: list[Path] = []

    async def mail(self, sender: Path, forwarded: Sequence[bytes] = ()) -> Reply:
        self._recipients = []
        return _OK

    async def rcpt(self, recipient: Path) -> Reply:
        self._recipients.append(recipient)
        return _OK

    async def data(self, pieces: Pieces) -> list[Reply]:
        try:
            await asyncio.to_thread(self._write, pieces)
        except OSError as error:
            raise HopError(error.strerror or str(error)) from None
        return [_OK] * len(self._recipients)

    def _write(self, pieces: Pieces) -> None:
        make_maildir(self._folder)
        for recipient in self._recipients:
            file = self._folder / "new" / f"{time.time():.6f}P{os.getpid()}R{os.urandom(8).hex()}.hamgate"
            header = b"X-Hamgate-Recipient: %b\r\n" % recipient.mailbox
            write_pieces(file, itertools.chain([header], pieces), scratch=self._folder / "tmp")

    def set_idle(self) -> bool:
        return True

    def close(self) -> None:
        self._recipients = []
