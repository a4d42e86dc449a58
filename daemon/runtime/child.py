"""What workers and the services process have in common: when to stop."""

import asyncio
import signal
from contextlib import suppress


class Stop:
    """The signal to stop. SIGTERM gives it, and so does the closing of a dead supervisor's `lifeline`."""

    def __init__(self, lifeline: int) -> None:
        self._event = asyncio.Event()
        loop = asyncio.get_running_loop()

        def orphaned() -> None:
            loop.remove_reader(lifeline)
            self._event.set()

        loop.add_reader(lifeline, orphaned)
        loop.add_signal_handler(signal.SIGTERM, self._event.set)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    async def within(self, seconds: float) -> bool:
        """Wait up to this long, and return whether it is time to stop."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._event.wait(), seconds)
        return self._event.is_set()
