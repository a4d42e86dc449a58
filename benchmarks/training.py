"""Time and memory of `hamgate train` on many labels: `python -m benchmarks.training [COUNT...]`.

The public corpora hold fewer messages than that, so each is repeated with some of its words replaced.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accuracy.mail import CORPORA, labelled
from benchmarks.corpora import corpus
from benchmarks.tables import print_table
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.features import excerpt


def lessons(count: int) -> Iterator[Lesson]:
    draw = random.Random(0)
    folders = [*(corpus(name) / "train" for name in CORPORA), corpus("recent")]
    originals = [(excerpt(path.read_bytes()), spam) for folder in folders for path, spam in labelled(folder)]
    draw.shuffle(originals)
    for number in range(count):
        raw, spam = originals[number % len(originals)]
        if number >= len(originals):
            header, gap, body = raw.partition(b"\n\n")
            words = body.split(b" ")
            for place in draw.sample(range(len(words)), len(words) // 5):
                if words[place].isalpha():
                    words[place] = bytes(draw.choices(b"etaoinshrdlucm", k=len(words[place])))
            raw = header + gap + b" ".join(words)
        yield Lesson(b"Message-ID: <%d@example.org>\n%b" % (number, raw.partition(b"\n")[2]), spam)


def measure(count: int) -> tuple[int, float, float, float]:
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "config.yaml")).write_text("state_dir: ./state\n")
        if not (teacher := os.fork()):  # A child would inherit this process's peak of memory.
            Installation(ConfigFile(config)).learn(lessons(count), sync=False)
            os._exit(0)
        os.waitpid(teacher, 0)
        start = time.monotonic()
        command = [sys.executable, "-m", "hamgate", "train", "--config", str(config)]
        with subprocess.Popen(command, stdout=sys.stderr) as trainer:
            _, status, usage = os.wait4(trainer.pid, 0)
        if status:
            raise SystemExit("training failed")
        return count, time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.training", description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[10_000, 100_000], metavar="COUNT")
    heads = ["Labels", "Seconds", "CPU seconds", "Peak MB"]
    print_table("hamgate train", heads, map(measure, parser.parse_args().counts))


if __name__ == "__main__":
    main()
