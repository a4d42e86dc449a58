"""Run a filter's processes without a network, and measure their CPU and memory."""

import ctypes
import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.waiting import until

USER, GROUP = "nobody", "nogroup"
CLIENT_NETWORK = "198.51.100"
"""Offline, the addresses of this /24 are on loopback too, so that clients can seem to come from outside."""
_CLONE_NEWNET = 0x40000000


def go_offline() -> None:
    """Move into a new network namespace that has only loopback. Call it before starting any thread."""
    if ctypes.CDLL(None, use_errno=True).unshare(_CLONE_NEWNET):
        raise SystemExit(f"the peers need root, for a network namespace: {os.strerror(ctypes.get_errno())}")
    for words in "link set lo up", f"address add {CLIENT_NETWORK}.1/24 dev lo":
        subprocess.run([program("ip"), *words.split()], check=True)


def program(name: str) -> str:
    if not (path := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin:/sbin")):
        raise SystemExit(f"{name} is missing; docs/performance.md lists the packages to install")
    return path


def folder_for_peer(path: Path) -> Path:
    path.mkdir(exist_ok=True)
    shutil.chown(path, USER, GROUP)
    return path


class Family:
    """Some processes and all their descendants."""

    def __init__(self, *pids: int) -> None:
        self.pids = pids

    def __add__(self, other: "Family") -> "Family":
        return Family(*self.pids, *other.pids)

    def _members(self) -> list[psutil.Process]:
        roots = list(map(psutil.Process, self.pids))
        return [*roots, *(child for root in roots for child in root.children(recursive=True))]

    def cpu_seconds(self) -> float:
        """Return the user and system time of every thread, with that of the children that have ended."""
        total = 0.0
        for process in self._members():
            with suppress(OSError, psutil.NoSuchProcess):
                times = process.cpu_times()
                living = time.clock_gettime((~process.pid << 3) | 2)  # See clock_getcpuclockid(3).
                total += living + times.children_user + times.children_system
        return total

    def pss_mb(self) -> float:
        """Return the proportional set size, in which a page that is shared counts once."""
        total = 0
        for process in self._members():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total / 2**20


@contextmanager
def server(log: Path, port: int, name: str, *arguments: object) -> Iterator[Family]:
    """Run a program that stays in the foreground, from the moment that it listens on `port`."""

    def is_listening() -> bool:
        if process.poll() is not None:
            raise RuntimeError(f"{name} ended at its start:\n{log.read_text()[-2000:]}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [program(name), *map(str, arguments)]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, process_group=0) as process,
    ):
        try:
            until(is_listening, name, 120)
            yield Family(process.pid)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # Its state is thrown away.
