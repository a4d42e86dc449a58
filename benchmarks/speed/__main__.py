"""Measure hamgate beside its peers, under load, and through each interface. Run it on an idle machine."""

import argparse
import compileall
import tempfile
from pathlib import Path

import uvloop

import hamgate
from benchmarks.peers.processes import go_offline
from benchmarks.speed import interfaces, scale, side_by_side
from benchmarks.speed.rig import Trained

PARTS = {"peers": side_by_side.report, "interfaces": interfaces.report, "scale": scale.report}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part; peers needs root")
    parser.add_argument("--quick", action="store_true", help="send less mail, to try a change")
    arguments = parser.parse_args()
    parts = arguments.only or list(PARTS)
    if "peers" in parts:
        go_offline()
    for package in "daemon", "features", "models":  # Installing would do this.
        compileall.compile_dir(Path(hamgate.__file__).with_name(package), quiet=1)
    with tempfile.TemporaryDirectory(prefix="hamgate-speed-") as name:
        (scratch := Path(name)).chmod(0o755)  # The peers give up root.
        site = Trained.on("spamassassin", scratch)
        for part in parts:
            (folder := scratch / part).mkdir()
            uvloop.run(PARTS[part](site, folder, quick=arguments.quick))


if __name__ == "__main__":
    main()
