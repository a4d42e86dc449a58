"""Measure hamgate beside its peers, under load, and through each interface. Run it on an idle machine."""

import argparse
import compileall
import tempfile
from pathlib import Path

import uvloop

import hamgate
from benchmarks.corpora import corpus
from benchmarks.speed import interfaces, scale, side_by_side
from benchmarks.speed.rig import Trained

PARTS = {"peers": side_by_side.report, "scale": scale.report, "interfaces": interfaces.report}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="peers needs root")
    parser.add_argument("--corpus", choices=["spamassassin", "lists"], default="spamassassin")
    arguments = parser.parse_args()
    for package in "daemon", "features", "models":  # as installing does
        compileall.compile_dir(Path(hamgate.__file__).with_name(package), quiet=1)
    with tempfile.TemporaryDirectory(prefix="hamgate-speed-") as folder:
        installation = Trained.on(corpus(arguments.corpus), Path(folder))
        for part in arguments.only or PARTS:
            uvloop.run(PARTS[part](installation))


if __name__ == "__main__":
    main()
