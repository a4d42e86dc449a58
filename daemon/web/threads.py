"""The values that all handlers share, and the threads in which they call code that blocks."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web

from hamgate.daemon.installation import Installation

T = TypeVar("T")

INSTALLATION = web.AppKey("installation", Installation)
POOL = web.AppKey("pool", ThreadPoolExecutor)
"""The console has its own threads, so that a slow page never holds up the bot or the scheduled jobs."""


async def blocking(request: web.Request, work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(request.app[POOL], work)
