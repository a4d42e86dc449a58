"""The next hop, as a pool of channels. Relaying, releasing and the bot's mail all go through it."""

from collections.abc import Mapping, Sequence

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.stamp import Pieces
from hamgate.daemon.relay.channel import Channel
from hamgate.daemon.relay.connection import HopError, HopSilent
from hamgate.daemon.relay.handshake import connect
from hamgate.daemon.relay.maildir import MaildirChannel
from hamgate.daemon.relay.wire import Path, Reply

MAX_IDLE = 32


class NextHop:
    """Opens channels to the next hop, and keeps idle ones for the next message."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: list[Channel] = []
        self.extensions: Mapping[str, str] | None = None
        """The SMTP extensions that the next hop offered on the latest connection."""

    async def open(self) -> Channel:
        hop = self._settings.hop
        channel = (
            MaildirChannel(hop.endpoint.host) if hop.protocol == "maildir" else await connect(self._settings)
        )
        self.extensions = channel.extensions
        return channel

    async def begin(self, sender: Path, forwarded: Sequence[bytes] = ()) -> tuple[Channel, Reply]:
        """Send MAIL, and return the channel and the reply. Give the channel back with `put_back`."""
        while True:
            reused = bool(self._idle)
            channel = self._idle.pop() if reused else await self.open()
            try:
                if channel.alive or not reused:
                    return channel, await channel.mail(sender, forwarded)
            except BaseException as error:
                # A kept connection may have gone stale, which says nothing about a new one.
                if not reused or not isinstance(error, HopError) or isinstance(error, HopSilent):
                    channel.close()
                    raise
            channel.close()

    def put_back(self, channel: Channel) -> None:
        if channel.set_idle():
            self._idle.append(channel)
            if len(self._idle) > MAX_IDLE:
                self._idle.pop(0).close()

    async def send(
        self, sender: Path, recipients: Sequence[Path], pieces: Pieces, forwarded: Sequence[bytes] = ()
    ) -> list[Reply]:
        """Run a whole transaction, and return the final reply for each recipient."""
        channel, reply = await self.begin(sender, forwarded)
        try:
            if reply.code >= 300:
                return [reply] * len(recipients)
            replies = [await channel.rcpt(recipient) for recipient in recipients]
            final = iter(await channel.data(pieces) if any(r.code < 300 for r in replies) else ())
            return [next(final) if reply.code < 300 else reply for reply in replies]
        finally:
            self.put_back(channel)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
