"""Put messages in the quarantine, off the event loop. Those that come together share one sync to disk."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from hamgate.daemon.store.quarantine import Held, Quarantine

SPACING_SECONDS = 0.008


class Holder:
    """Writes held messages in batches, in a thread of its own."""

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
