"""Notice an account of the site's own that starts to send spam, as a stolen one does.

Each worker counts for itself, in memory, so a restart begins anew.
"""

import time
from collections import deque

from hamgate.daemon.checks.resolver import Alert
from hamgate.daemon.core.text import one_line

_WINDOW_SECONDS = 3600
_MAX_ACCOUNTS = 10_000


class Accounts:
    """The times of each account's latest spam."""

    def __init__(self, alert: Alert) -> None:
        self._alert = alert
        self._spam: dict[str, deque[float]] = {}

    def add_spam(self, account: str, limit: int) -> None:
        times = self._spam.pop(account, ())
        self._spam[account] = deque([*times, time.monotonic()], maxlen=limit)
        if len(self._spam) > _MAX_ACCOUNTS:
            del self._spam[next(iter(self._spam))]
        if self.is_suspect(account, limit):
            name = one_line(account)[:100]
            self._alert(
                f"outgoing spam from {name}",
                f"The account {name} has sent at least {limit} messages that look like spam within an hour. "
                "Its password may have been stolen. Its mail is still being delivered.",
            )

    def is_suspect(self, account: str, limit: int) -> bool:
        times = self._spam.get(account, ())
        return 0 < limit <= len(times) and time.monotonic() - times[-limit] < _WINDOW_SECONDS
