"""Debian's unbound on loopback, serving only the records that a test gives it. No query leaves it."""

import subprocess

from tests.support import needs
from tests.support.waiting import free_port, until


def txt(text):
    return "TXT " + " ".join(f'"{text[start : start + 255]}"' for start in range(0, len(text), 255))


class Unbound:
    """`records` maps a name to one record or a list of them, such as 'A 192.0.2.1' or `txt("v=spf1 -all")`.

    `zones` maps a zone to unbound's type for it: redirect answers for every name under it, refuse refuses,
    and deny never answers. `address` is for the `resolver` setting.
    """

    def __init__(self, folder, records, zones=None, port=None):
        folder.mkdir(parents=True, exist_ok=True)
        port, self._log = port or free_port(), folder / "unbound.log"
        self.address = f"127.0.0.1:{port}"
        lines = [
            f"interface: 127.0.0.1@{port}", 'username: ""', 'chroot: ""', 'pidfile: ""',
            f'directory: "{folder}"', "use-syslog: no", "log-queries: yes", "do-ip6: no", "so-reuseport: no",
            'module-config: "iterator"', 'local-zone: "." static',
            *(f'local-zone: "{zone}." {kind}' for zone, kind in (zones or {}).items()),
            *(
                f"local-data: '{name}. 3600 {record}'"
                for name, given in records.items()
                for record in ([given] if isinstance(given, str) else given)
            ),
        ]  # fmt: skip
        (folder / "unbound.conf").write_text("server:\n" + "".join(f"  {line}\n" for line in lines))
        with self._log.open("wb") as log:
            command = [needs.program("unbound"), "-d", "-c", folder / "unbound.conf"]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        until(
            lambda: "start of service" in self._log.read_text() or self._process.poll() is not None, "unbound"
        )
        assert self._process.poll() is None, self._log.read_text()

    @property
    def queries(self):
        """The names that it has been asked about, in order."""
        lines = self._log.read_text().splitlines()
        return [line.split()[-3].removesuffix(".") for line in lines if line.endswith(" IN")]

    def stop(self):
        self._process.terminate()
        self._process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
