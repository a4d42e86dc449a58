"""Ids for messages, by which we also recognise mail that is looping through this daemon.

An id is the time, a random number and a check value, in 20 hexadecimal digits. Ids in order of time keep
the database's indexes cheap. The check value depends on a secret, so an outsider cannot fake a loop.
"""

import os
import random
import re
import time
import zlib

from hamgate.daemon.core.stamp import header_end

MAX_PASSES = 10
_SEARCHED_BYTES = 64 << 10
_SECRET = zlib.crc32(os.urandom(8))  # The workers inherit it from the supervisor.
_OUR_FIELD = re.compile(rb"X-Hamgate: probability=[^;\n]{1,20}; id=([0-9a-f]{17})([0-9a-f]{3});")


def _check_value(stem: bytes) -> bytes:
    return b"%03x" % (zlib.crc32(stem, _SECRET) & 0xFFF)


def new_id() -> str:
    stem = b"%08x%09x" % (int(time.time()), random.getrandbits(36))
    return (stem + _check_value(stem)).decode()


def is_looping(raw: bytes) -> bool:
    """Whether this daemon has already passed the message on MAX_PASSES times."""
    if raw.find(b"X-Hamgate: ", 0, 8192) < 0:
        return False
    fields = _OUR_FIELD.findall(raw, 0, min(header_end(raw), _SEARCHED_BYTES))
    return len({stem for stem, check in fields if check == _check_value(stem)}) >= MAX_PASSES
