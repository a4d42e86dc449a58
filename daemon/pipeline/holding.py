"""Put messages in the quarantine, off the event loop. Those that come together share one sync to disk."""

import asyncio
import hashlib
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from hamgate.daemon.core.text import one_line
from hamgate.daemon.pipeline.screener import Screened
from hamgate.daemon.policy.decide import Decision
from hamgate.daemon.relay.wire import CHUNK, Path
from hamgate.daemon.store.quarantine import Held, Quarantine

SPACING_SECONDS = 0.008
_TOP_RECEIVED = re.compile(rb"Received:[^\n]*+\n(?>[ \t][^\n]*+\n)*+")


async def content_key(raw: bytes, sender: Path) -> str:
    """The same at each attempt to send a message. A before-queue filter sees a new Received each time."""
    top = _TOP_RECEIVED.match(raw, 0, 4096)
    digest, rest = hashlib.sha256(sender.mailbox + b"\n"), memoryview(raw)[top.end() if top else 0 :]
    if len(rest) > CHUNK:
        await asyncio.to_thread(digest.update, rest)
    else:
        digest.update(rest)
    return digest.hexdigest()


def copy_id(key: str, recipient: Path) -> str:
    return hashlib.sha256(key.encode() + recipient.mailbox).hexdigest()[:16]


def held_row(screened: Screened, key: str, sender: Path, recipient: Path, decision: Decision) -> Held:
    return Held(
        id=copy_id(key, recipient),
        message=screened.id,
        body=key,
        at=time.time(),
        sender=one_line(sender.address),
        recipient=one_line(recipient.address),
        mail_argument=sender.argument,
        rcpt_argument=recipient.argument,
        owner=one_line(decision.owner),
        from_address=one_line(screened.author),
        subject=one_line(screened.mail.subject if screened.mail else ""),
        probability=screened.probability,
        rule=one_line(decision.rule),
        size=len(screened.raw),
    )


class Holder:
    def __init__(self, quarantine: Quarantine, busy: Callable[[], bool]) -> None:
        """While other mail is `busy` coming in, syncs are spaced out so that more messages share each."""
        self._quarantine, self._busy = quarantine, busy
        self._began = 0.0
        self._thread = ThreadPoolExecutor(1, "hold")
        self._turn = asyncio.Lock()
        self._batch: list[tuple[bytes, Sequence[Held]]] = []
        self._written: asyncio.Future[None] | None = None

    async def hold(self, raw: bytes, rows: Sequence[Held]) -> None:
        """Returns once the message is on disk, or raises."""
        self._batch.append((raw, rows))
        if self._written is None:
            self._written = asyncio.create_task(self._write())
        await self._written

    async def _write(self) -> None:
        async with self._turn:
            if self._busy() and (early := self._began + SPACING_SECONDS - time.monotonic()) > 0:
                await asyncio.sleep(early)
            self._began = time.monotonic()
            batch, self._batch, self._written = self._batch, [], None
            await asyncio.get_running_loop().run_in_executor(self._thread, self._quarantine.hold, batch)
