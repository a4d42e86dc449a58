"""Debian's clamd, offline, with a database that knows one harmless marker."""

import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support import needs
from tests.support.waiting import free_port, until

MARKER = b"hamgate-test-marker-that-stands-for-a-virus"
NAME = "Local.Test.UNOFFICIAL"


class Clamd:
    """Keyword arguments are lines of clamd.conf. `address` and `tcp_address` are for `clamav.address`."""

    def __init__(self, **options):
        program = needs.program("clamd")
        self._folder = tempfile.TemporaryDirectory(prefix="clamd-")  # A socket's path must be short.
        folder, self._port = Path(self._folder.name), free_port()
        self.address, self.tcp_address = f"unix:{folder}/socket", f"127.0.0.1:{self._port}"
        (folder / "test.ndb").write_text(f"Local.Test:0:*:{MARKER.hex()}\n")
        options = {
            "DatabaseDirectory": folder, "TemporaryDirectory": folder, "LocalSocket": folder / "socket",
            "TCPSocket": self._port, "TCPAddr": "127.0.0.1", "Foreground": "yes", **options,
        }  # fmt: skip
        (folder / "clamd.conf").write_text("".join(f"{name} {value}\n" for name, value in options.items()))
        with (folder / "log").open("wb") as log:
            self._process = subprocess.Popen([program, "-c", folder / "clamd.conf"], stdout=log, stderr=log)
        until(lambda: self._answers() or self._process.poll() is not None, "clamd")
        assert self._process.poll() is None, (folder / "log").read_text()

    def _answers(self):
        try:
            with socket.create_connection(("127.0.0.1", self._port), 30) as connection:
                connection.sendall(b"zPING\0")
                return connection.recv(10) == b"PONG\0"
        except OSError:
            return False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()
