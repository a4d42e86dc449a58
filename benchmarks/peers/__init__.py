"""Train and run other spam filters, from Debian 12's packages, to measure hamgate against.

It needs root, and the packages iproute2, bogofilter, rspamd, redis-server, unbound, spamassassin, spamd and
postfix. The peers run in a network namespace that has only loopback, with their state in a scratch folder.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.peers.processes import go_offline
from benchmarks.peers.rspamd import trained_scanner
from benchmarks.peers.scanners import Scored, bogofilter, spamassassin

SCANNERS = {"bogofilter": bogofilter, "rspamd": trained_scanner, "spamassassin": spamassassin}


def score(name: str, train: Path, test: Path) -> Scored:
    """Train one of `SCANNERS` on a folder of ham/ and spam/, and score another such folder."""
    with ProcessPoolExecutor(1, initializer=go_offline) as offline:
        return offline.submit(_score, name, train, test).result()


def _score(name: str, train: Path, test: Path) -> Scored:
    with tempfile.TemporaryDirectory(prefix="hamgate-peer-") as folder:
        Path(folder).chmod(0o755)  # The peers give up root.
        with SCANNERS[name](Path(folder), train) as scanner:
            return scanner.score(test)
