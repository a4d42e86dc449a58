"""Score a folder of mail with a trained peer, such as bogofilter or SpamAssassin."""

import re
import shutil
import socket
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.peers.processes import USER, Family, folder_for_peer, program, server
from tests.support.waiting import free_port

WARM_UP = 16


def labelled_files(folder: Path) -> list[tuple[Path, bool]]:
    """Return each file under ham/ and spam/ and whether it is spam, with the two mixed in a fixed order."""
    files = sorted(folder.glob("*/*.eml"), key=lambda file: file.name[::-1])
    return [(file, file.parent.name == "spam") for file in files]


class Scored(NamedTuple):
    """What a peer made of a folder of mail, and what that cost."""

    rows: list[tuple[bool, float, bool]]
    """For each message: whether it is spam, its score, and whether the peer flagged it."""
    cpu_ms: float
    """The CPU time for one message."""
    pss_mb: float


class Scanner(NamedTuple):
    """A trained peer that is running."""

    family: Family
    scan: Callable[[Path], tuple[float, bool]]
    """Return a message's score, and whether it is flagged at the peer's default threshold."""

    def score(self, folder: Path) -> Scored:
        return self.score_files(labelled_files(folder))

    def score_files(self, files: list[tuple[Path, bool]]) -> Scored:
        for file, _ in files[:WARM_UP]:
            self.scan(file)
        before = self.family.cpu_seconds()
        rows = [(spam, *self.scan(file)) for file, spam in files]
        return Scored(rows, 1000 * (self.family.cpu_seconds() - before) / len(files), self.family.pss_mb())


@contextmanager
def bogofilter(scratch: Path, train: Path) -> Iterator[Scanner]:
    """One process scores all the messages, which is bogofilter's best case."""
    command = [program("bogofilter"), "--no-config-file", f"--bogofilter-dir={scratch}", "--classify-stdin"]
    for option, label in ("--register-ham", "ham"), ("--register-spam", "spam"):
        names = "".join(f"{file}\n" for file in sorted((train / label).iterdir()))
        subprocess.run([*command, option], input=names, text=True, check=True)
    pipe = subprocess.PIPE
    with subprocess.Popen([*command, "-TT"], stdin=pipe, stdout=pipe, text=True, bufsize=1) as process:

        def scan(file: Path) -> tuple[float, bool]:
            assert process.stdin and process.stdout
            process.stdin.write(f"{file}\n")
            spamicity = float(process.stdout.readline().split()[-1])
            return spamicity, spamicity >= 0.99  # This is its default spam_cutoff.

        yield Scanner(Family(process.pid), scan)


@contextmanager
def spamassassin(scratch: Path, train: Path) -> Iterator[Scanner]:
    """spamd with its shipped rules and Bayes, and no network tests."""
    site, state, port = scratch / "site", folder_for_peer(scratch / "state"), free_port()
    shutil.copytree("/etc/spamassassin", site)
    settings = [
        f"bayes_path {state}/bayes",
        "bayes_auto_learn 0",
        "bayes_auto_expire 0",  # Old mail's tokens would expire at once.
        "clear_report_template",
        "report _TESTSSCORES_",  # The total is rounded to a tenth, which would make ties.
    ]
    (site / "99_benchmark.cf").write_text("\n".join(settings) + "\n")
    options = ["--local", f"--siteconfigpath={site}"]
    for label in "ham", "spam":
        learn = [program("sa-learn"), *options, f"--prefspath={state}/prefs", f"--{label}", train / label]
        subprocess.run(learn, check=True, stdout=subprocess.DEVNULL)
    for file in state.iterdir():
        shutil.chown(file, USER)

    def scan(file: Path) -> tuple[float, bool]:
        raw = file.read_bytes()
        with socket.create_connection(("127.0.0.1", port), 300) as client, client.makefile("rb") as reply:
            client.sendall(b"REPORT SPAMC/1.5\r\nContent-length: %d\r\n\r\n%b" % (len(raw), raw))
            client.shutdown(socket.SHUT_WR)
            answer = reply.read()
        return round(sum(map(float, re.findall(rb"=(-?[\d.]+)", answer))), 3), b"Spam: True" in answer

    options += ["--nouser-config", f"--username={USER}", f"--helper-home-dir={state}", "--syslog=stderr"]
    with server(scratch / "spamd.log", port, "spamd", *options, f"--listen=127.0.0.1:{port}") as family:
        yield Scanner(family, scan)
