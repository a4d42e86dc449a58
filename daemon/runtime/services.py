"""The process for all that is not filtering: scheduled jobs, the console and the bot."""

import asyncio
import logging
import os
import socket
from collections.abc import Callable
from contextlib import AsyncExitStack

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.errors import HamgateError
from hamgate.daemon.runtime import upkeep
from hamgate.daemon.runtime.child import Stop
from hamgate.daemon.runtime.counters import Counters
from hamgate.daemon.runtime.jobs import Jobs
from hamgate.daemon.site import Site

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
    os.nice(5)  # mail comes first
    stop, site = Stop(lifeline), Site(config)
    following = asyncio.create_task(_repeat(upkeep.Follower(site).step, stop))
    jobs = Jobs(site)
    from hamgate.daemon.bot import service as bot

    answering = asyncio.create_task(_repeat(lambda: bot.step(site), stop))
    async with AsyncExitStack() as stack:
        stack.callback(jobs.close)
        if web:
            from hamgate.daemon.web.server import serving

            await stack.enter_async_context(serving(site, counters, web))
        while True:
            config.poll()
            jobs.update([*upkeep.jobs(site), *bot.jobs(site)])
            if await stop.within(0.25):
                break
    await asyncio.wait([following, answering], timeout=5)
