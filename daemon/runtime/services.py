"""The process for all that is not filtering: scheduled jobs, the console and the bot.

It runs at a lower priority than the workers. Each of its loops carries on after a fault.
"""

import asyncio
import logging
import os
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.core.counters import Counters
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.runtime import upkeep
from hamgate.daemon.runtime.child import Stop
from hamgate.daemon.runtime.jobs import Scheduler

log = logging.getLogger(__name__)

STEP_SECONDS = 0.4


async def _repeat(step: Callable[[], object], stop: Stop) -> None:
    """Run a blocking step again and again. A fault that lasts is logged once."""
    last = ""
    while True:
        try:
            await asyncio.to_thread(step)
            last = ""
        except Exception as error:
            if str(error) != last:
                log.error("%s", error, exc_info=not isinstance(error, HamgateError | OSError))
            last = str(error)
        if await stop.within(STEP_SECONDS):
            return


async def serve(config: ConfigFile, counters: Counters, web: socket.socket | None, lifeline: int) -> None:
    os.nice(5)
    stop, installation = Stop(lifeline), Installation(config)
    loops = [asyncio.create_task(_repeat(upkeep.Follower(installation).step, stop))]
    from hamgate.daemon.bot import service as bot
    from hamgate.daemon.runtime.store_watch import StoreWatch

    scheduler = Scheduler(installation)
    steps = (
        lambda: bot.step(installation),
        lambda: scheduler.update([*upkeep.jobs(installation), *bot.jobs(installation)]),
        StoreWatch(installation, counters).step,
    )
    loops += [asyncio.create_task(_repeat(step, stop)) for step in steps]
    async with AsyncExitStack() as stack:
        stack.callback(scheduler.close)
        if web:
            from hamgate.daemon.web.server import serving

            await stack.enter_async_context(serving(installation, counters, web))
        while not await stop.within(0.25):
            config.poll()
    await asyncio.wait(loops, timeout=5)
