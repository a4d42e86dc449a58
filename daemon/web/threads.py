"""What handlers share, and the threads that they block in."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web

from hamgate.daemon.installation import Installation

T = TypeVar("T")

INSTALLATION = web.AppKey("installation", Installation)
SITE = INSTALLATION
POOL = web.AppKey("pool", ThreadPoolExecutor)
"""The console's own, so that slow requests never hold up the bot or the following of labels."""


async def blocking(request: web.Request, work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(request.app[POOL], work)
