"""How long each of the bot's answers takes with a million rows in the history.

Run it as `python -m benchmarks.understanding_speed FOLDER`. A folder without a store is filled first, as for
`benchmarks.console`. The commands change that store, so give it a folder of its own.
"""

import argparse
import statistics
import time
from pathlib import Path

import yaml

from benchmarks.console import fill
from hamgate.daemon.bot.context import Speaker
from hamgate.daemon.bot.conversation import converse
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.installation import Installation
from tests.support.hop import Hop

PERSON, RUNS = "person12@example.com", 3
FOR_BOTH = [
    "help",
    "where is my invoice?",
    "did anything come from Globex Industries?",
    "find zeppelin",
    "list",
    "why 1",
    "show 1",
    "please release number {run}",
    "1{run} is spam",
    "delete 2{run}",
    "undo",
    "block 5",
    "settings",
]
FOR_ADMINS = [
    "status",
    "campaigns",
    "rules",
    "threshold 0.5",
    'rule {{name: a, if: {{subject: "invoice*"}}, then: tag}}',
]


def milliseconds(installation: Installation, speaker: Speaker, text: str) -> str:
    """The median wall time and CPU time."""
    times = []
    for run in range(1, RUNS + 1):
        wall, cpu = time.perf_counter(), time.process_time()
        converse(installation, speaker, text.format(run=run))
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
    return " / ".join(f"{1000 * statistics.median(column):.0f}" for column in zip(*times, strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    (folder := parser.parse_args().folder).mkdir(exist_ok=True)
    settings = {"domains": ["example.com"], "people": {"postfix": None}, "next_hop": (hop := Hop()).url}
    (config := folder / "config.yaml").write_text(yaml.safe_dump(settings))
    installation = Installation(ConfigFile(config))
    if not installation.store.history.search(limit=1):
        fill(installation, 1_000_000, 100_000)
    person, admin = Speaker(PERSON, PERSON), Speaker("terminal", None, admin=True)
    print("| Request | A person, ms wall / CPU | An admin |\n|---|---:|---:|")
    for text in FOR_BOTH + FOR_ADMINS:
        own = milliseconds(installation, person, text) if text in FOR_BOTH else ""
        print(f"| {text.format(run=1)} | {own} | {milliseconds(installation, admin, text)} |", flush=True)
    hop.stop()


if __name__ == "__main__":
    main()
