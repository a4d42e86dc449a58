"""Spam reports alone, through the real daemon: mail flows, people report 200 spam, and `hamgate train` runs.

The traffic and the reports are drawn from a training split. The test split is then sent through the daemon.
"""

import random
import tempfile
from pathlib import Path

from benchmarks.accuracy.grid import SEEDS
from benchmarks.accuracy.mail import CORPORA, labelled
from benchmarks.corpora import corpus
from benchmarks.tables import print_table
from hamgate.daemon.learning.samples import Lesson
from tests.support.daemon import Daemon, send, split_stamp
from tests.support.hop import Hop
from tests.support.messages import crlf
from tests.support.waiting import until

TRAFFIC_HAM, TRAFFIC_SPAM, REPORTS, PEOPLE = 1500, 500, 200, 20


def run(name: str, seed: int) -> tuple[float, float]:
    """The shares of the test split's ham and spam that are flagged."""
    train = labelled(corpus(name) / "train")
    ham, spam = (
        [path for path, label in random.Random(seed).sample(train, len(train)) if label == is_spam]
        for is_spam in (False, True)
    )
    hop = Hop()
    with tempfile.TemporaryDirectory() as folder:
        daemon = Daemon(Path(folder), next_hop=hop.url, workers=1, thresholds={"quarantine": None}).start()
        try:
            _flagged(daemon, hop, sorted(ham[:TRAFFIC_HAM] + spam[REPORTS:][:TRAFFIC_SPAM]))
            for person in range(PEOPLE):
                lessons = [Lesson(path.read_bytes(), True) for path in spam[person:REPORTS:PEOPLE]]
                daemon.installation.learn(lessons, f"{person}@example.com", sync=False)
            if daemon.json("train")[0]["promoted"]:
                until(lambda: "model=1." in _verdict(daemon, hop)["X-Hamgate"], "the refit to go live")
            test = labelled(corpus(name) / "test")
            verdicts = list(zip(test, _flagged(daemon, hop, [path for path, _ in test]), strict=True))
        finally:
            daemon.close()
            hop.stop()
    of_ham, of_spam = (
        [flag for (_, label), flag in verdicts if label == is_spam] for is_spam in (False, True)
    )
    return sum(of_ham) / len(of_ham), sum(of_spam) / len(of_spam)


def _verdict(daemon: Daemon, hop: Hop) -> dict[str, str]:
    daemon.send(b"Subject: Which model?\r\n\r\n")
    return split_stamp(hop.messages[-1].data)[0]


def _flagged(daemon: Daemon, hop: Hop, paths: list[Path]) -> list[bool]:
    flags = []
    with daemon.smtp() as client:
        for path in paths:
            if (code := send(client, crlf(path.read_bytes()))) != 250:
                raise SystemExit(f"the daemon answered {code} to {path}")
            flags.append("X-Spam-Flag" in split_stamp(hop.messages[-1].data)[0])
    return flags


def report() -> None:
    lines = []
    for name in CORPORA:
        ham, spam = zip(*(run(name, seed) for seed in SEEDS), strict=True)
        lines.append((name, f"{max(ham):.2%}", f"{min(spam):.1%}", f"{max(spam):.1%}"))
    print_table("Spam reports alone", ["Corpus", "Ham flagged, worst", "Spam caught, worst", "Best"], lines)
