"""The test splits, through the command line at the default settings, and the peers on the same mail."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sklearn.metrics import roc_auc_score

from benchmarks import peers
from benchmarks.accuracy.mail import CORPORA
from benchmarks.corpora import corpus
from benchmarks.tables import print_table

Line = tuple[str, int, int, int, float]
RUNS = {
    "hamgate": [],
    "hamgate, learning each message": ["--replay", "--order", "name"],
    "hamgate, learning its mistakes": ["--replay", "--order", "name", "--mistakes-only"],
}


def report(with_peers: bool) -> None:
    for name in CORPORA:
        lines = [*_hamgate(name), *(_peer(peer, name) for peer in peers.SCANNERS if with_peers)]
        print_table(name, ["Filter", "Errors", "False positives", "Misses", "(1-AUC)%"], lines)


def command(folder: str, *arguments: object) -> dict[str, Any]:
    """Run hamgate with its state in `folder` and every other setting at its default."""
    config = Path(folder, "config.yaml")
    config.write_text("state_dir: ./state\n")
    words = [sys.executable, "-m", "hamgate", *map(str, arguments), "--config", str(config), "--json"]
    record: dict[str, Any] = json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)
    return record


def classes(split: Path) -> list[object]:
    return ["--ham", split / "ham", "--spam", split / "spam"]


def _hamgate(name: str) -> Iterator[Line]:
    with tempfile.TemporaryDirectory() as folder:
        command(folder, "learn", *classes(corpus(name) / "train"))
        if not (version := command(folder, "train"))["promoted"]:
            raise SystemExit(f"the model for {name} was refused: {version['reason']}")
        for label, options in RUNS.items():
            if name == "lists" or not options:  # Only its file names give the order of arrival.
                found = command(folder, "evaluate", *classes(corpus(name) / "test"), *options)
                yield _line(label, found["false_positives"], found["false_negatives"], found["auc"])


def _peer(peer: str, name: str) -> Line:
    rows = peers.score(peer, corpus(name) / "train", corpus(name) / "test").rows
    wrong = [spam for spam, _, flagged in rows if spam != flagged]
    auc = roc_auc_score([spam for spam, _, _ in rows], [score for _, score, _ in rows])
    return _line(peer, wrong.count(False), wrong.count(True), auc)


def _line(label: str, false_positives: int, misses: int, auc: float) -> Line:
    return label, false_positives + misses, false_positives, misses, 100 * (1 - auc)
