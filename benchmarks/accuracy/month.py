"""Tabulate and plot the simulator's month, beside peers that get the same labels each night."""

import subprocess
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.accuracy.mail import CORPORA
from benchmarks.accuracy.simulator import DAYS, Day, simulate
from benchmarks.peers.processes import go_offline, program
from benchmarks.peers.rspamd import CONTROLLER, trained_scanner
from benchmarks.peers.scanners import bogofilter
from benchmarks.tables import print_table
from hamgate.models.evaluation import charts
from hamgate.models.evaluation.svg import HEIGHT, WIDTH, Axis, Plot

Verdicts = list[list[bool]]
"""For each day, whether each message was flagged."""
PICTURE = Path(__file__).parents[2] / "docs" / "simulation.svg"
_LINES = {"hamgate": "ham", "bogofilter": "spam", "Rspamd": "dashed"}
_LATE = 20


def report(with_peers: bool) -> None:
    lines, plots = [], []
    for name in CORPORA:
        days = list(simulate(name, seed=0))
        verdicts = {"hamgate": [day.flagged for day in days]}
        if with_peers:
            with ProcessPoolExecutor(1, initializer=go_offline) as offline:
                verdicts |= offline.submit(_peers, days).result()
        results = {filter_: _counts(days, each) for filter_, each in verdicts.items()}
        labels = sum(len(day.labels) for day in days)
        lines += [(name, labels, filter_, *_figures(counts)) for filter_, counts in results.items()]
        plots += [_plot(f"{name}: ham flagged", results, 1, (0, 0.01, 0.02, 0.03, 0.04))]
        plots += [_plot(f"{name}: spam caught", results, 3, (0, 0.25, 0.5, 0.75, 1))]
    heads = ["Corpus", "Labels", "Filter", "Ham flagged", "Spam caught", f"Caught after day {_LATE}"]
    print_table("A month", heads, lines)
    if with_peers:
        PICTURE.write_text(_sheet(plots))


def _counts(days: list[Day], verdicts: Verdicts) -> np.ndarray:
    """For each day: the ham, the ham flagged, the spam, and the spam caught."""
    rows = []
    for day, flagged in zip(days, map(np.array, verdicts), strict=True):
        spam = np.array([is_spam for _, is_spam in day.mail])
        rows.append([each.sum() for each in (~spam, flagged & ~spam, spam, flagged & spam)])
    return np.array(rows)


def _figures(counts: np.ndarray) -> tuple[str, str, str]:
    (ham, flagged, spam, caught), late = counts.sum(0), counts[_LATE:].sum(0)
    return f"{flagged} of {ham:,}", f"{caught / spam:.0%}", f"{late[3] / late[2]:.0%}"


def _peers(days: list[Day]) -> dict[str, Verdicts]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        return {
            "Rspamd": list(_rspamd(Path(folder), days)),
            "bogofilter": list(_bogofilter(Path(folder), days)),
        }


def _rspamd(scratch: Path, days: list[Day]) -> Iterator[list[bool]]:
    with trained_scanner(scratch, scratch / "no labels") as scanner:
        for day in days:
            yield [scanner.scan(path)[1] for path, _ in day.mail]
            for path, spam in day.labels:
                words = ["-h", f"127.0.0.1:{CONTROLLER}", "learn_spam" if spam else "learn_ham", str(path)]
                subprocess.run(
                    [program("rspamc"), *words], capture_output=True, check=False
                )  # It skips some.


def _bogofilter(scratch: Path, days: list[Day]) -> Iterator[list[bool]]:
    for label in "ham", "spam":
        (scratch / "labels" / label).mkdir(parents=True)
    for number, day in enumerate(days):
        if any(earlier.labels for earlier in days[:number]):
            with bogofilter(Path(tempfile.mkdtemp(dir=scratch)), scratch / "labels") as scanner:
                yield [scanner.scan(path)[1] for path, _ in day.mail]
        else:  # It cannot score without a word list.
            yield [False] * len(day.mail)
        for path, spam in day.labels:
            (scratch / "labels" / ("spam" if spam else "ham") / f"{number}-{path.name}").symlink_to(path)


def _plot(title: str, results: dict[str, np.ndarray], column: int, ticks: tuple[float, ...]) -> str:
    plot = Plot(Axis("Day", (1, 10, 20, DAYS)), Axis(title, ticks, "{:.0%}".format))
    for name, counts in results.items():
        [known] = counts[:, column - 1].nonzero()
        plot.line(known + 1, counts[known, column] / counts[known, column - 1], _LINES[name])
        plot.legend(name, _LINES[name])
    return plot.draw(title)


def _sheet(plots: list[str]) -> str:
    """The plots two to a row, as one picture."""
    style = Path(charts.__file__).with_name("charts.css").read_text()
    frame = '<svg x="{}" y="{}" width="{}" height="{}">{}</svg>'.format
    body = "".join(frame(n % 2 * WIDTH, n // 2 * HEIGHT, WIDTH, HEIGHT, plot) for n, plot in enumerate(plots))
    size = f"0 0 {2 * WIDTH} {len(plots) // 2 * HEIGHT}"
    paper = '<rect width="100%" height="100%" fill="white"/>'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{size}">'
    return f"{opening}<style>{style}</style>{paper}{body}</svg>\n"
