"""The log: plain lines on standard error."""

import logging
import os
import time
from functools import lru_cache

_CLOCK = "%Y-%m-%d %H:%M:%S"


def start() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt=_CLOCK, force=True)
    logging.getLogger("hamgate").setLevel(logging.INFO)
    logging.getLogger("mail.log").setLevel(logging.ERROR)  # aiosmtpd's, which quotes clients unescaped


@lru_cache(1)
def _clock(second: int) -> str:
    return time.strftime(_CLOCK, time.localtime(second))


def line(now: float, text: str) -> None:
    """The line for a message, at a tenth of the cost of `logging`. A full disk must not fail the mail."""
    try:  # noqa: SIM105
        os.write(2, f"{_clock(int(now))} INFO {text}\n".encode())
    except OSError:
        pass
