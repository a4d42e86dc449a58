import ctypes
import os
import subprocess

import pytest

from tests.support import needs
from tests.support.postfix import Postfix
from tests.support.waiting import free_port

CLONE_NEWNET = 0x40000000


class PrivateNetwork:
    def add_address(self, address):
        subprocess.run([needs.program("ip"), "address", "add", f"{address}/32", "dev", "lo"], check=True)


@pytest.fixture
def private_network():
    """Run the test in a network namespace that has only loopback. Name this fixture first."""
    needs.root()
    libc, ip = ctypes.CDLL(None), needs.program("ip")
    with open("/proc/thread-self/ns/net") as before:
        if libc.unshare(CLONE_NEWNET):
            needs.missing("needs to make a network namespace")
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            yield PrivateNetwork()
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0


@pytest.fixture
def small_disk(tmp_path):
    needs.root()
    (disk := tmp_path / "disk").mkdir()
    kilobytes = 40_000 + 10 * int(os.environ.get("HAMGATE_FAULT_MESSAGES", "300"))
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", disk]).returncode:
        needs.missing("needs to mount a tmpfs")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.fixture
def postfix(hop):
    """Not yet started. What leaves it reaches `hop`."""
    with Postfix(hop.port) as server:
        yield server


@pytest.fixture
def make_filter(make_daemon):
    """Makes daemons that hand mail back to Postfix, and hold nothing but GTUBE."""

    def make(**settings):
        usual = {"next_hop": f"smtp://127.0.0.1:{free_port()}", "thresholds": {"tag": 1, "quarantine": 1}}
        usual["milter"] = {"listen": f"127.0.0.1:{free_port()}"}
        return make_daemon(**{**usual, **settings})

    return make


@pytest.fixture(params=["--after-queue", "--before-queue", "--milter"])
def mode(request):
    return request.param
