"""Run another filter, offline and on loopback, through the `peers.py` harness that comes with the corpora.

It needs root, and Debian's iproute2, rspamd, redis-server, spamassassin, spamd, sa-compile, bogofilter,
spampd and postfix. CPU and memory cover all of the peer's processes and none of the harness.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.corpora import DATA

HARNESS = DATA.parent / "peers.py"
SCANNERS = ("bogofilter", "rspamd", "spamassassin")


class Scored(NamedTuple):
    rows: list[tuple[bool, float, bool]]
    """For each message: whether it is spam, its score, and whether the peer flagged it."""
    cpu_ms: float
    pss_mb: float


def _run(*arguments: object) -> dict[str, Any]:
    if not HARNESS.is_file():
        raise SystemExit(f"{HARNESS} is missing; it belongs beside the folder of the corpora")
    done = subprocess.run([sys.executable, HARNESS, *map(str, arguments)], stdout=subprocess.PIPE, check=True)
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def score(name: str, train: Path, test: Path) -> Scored:
    """Train one of `SCANNERS` on a folder of ham/ and spam/, and score another."""
    with tempfile.TemporaryDirectory() as folder:
        report = _run("score", name, train, test, table := Path(folder, "scores.tsv"))
        cells = [line.split("\t") for line in table.read_text().splitlines()]
    rows = [(label == "spam", float(points), verdict == "spam") for _, label, points, verdict in cells]
    return Scored(rows, report["scan_cpu_ms"], report["peak_pss_mb"])


def proxy(name: str, train: Path, test: Path) -> dict[str, Any]:
    """`spampd` or `postfix+rspamd`, with a connection for each message from eight clients."""
    return _run("proxy", name, train, test)
