"""Debian's Exim, from where .ci/unpack-exim put it, in a scratch folder on loopback. It needs root.

The configuration has the two hooks of Debian's own. Mail goes on to the given port, and no name is
looked up. Debian's two commands for taking up a change are stood in for, and touch only this folder.
"""

import os
import shutil
import smtplib
import subprocess
import tempfile
from pathlib import Path

from tests.support import needs
from tests.support.daemon import send
from tests.support.postfix import is_listening
from tests.support.waiting import free_port, until

_TEMPLATE = """
primary_hostname = mx.example.com
spool_directory = {folder}/spool
log_file_path = {folder}/spool/%slog
local_interfaces = 127.0.0.1
daemon_smtp_ports = {port}
keep_environment =
tls_advertise_hosts =
acl_smtp_rcpt = accept control = dkim_disable_verify
acl_smtp_data = acl_check_data

begin acl
acl_check_data:
  .ifdef CHECK_DATA_LOCAL_ACL_FILE
  .include CHECK_DATA_LOCAL_ACL_FILE
  .endif
  accept

begin routers
all:
  driver = manualroute
  route_list = * 127.0.0.1
  self = send
  transport = sink

begin transports
sink:
  driver = smtp
  port = {sink}
  allow_localhost
"""


class Exim:
    def __init__(self, sink):
        needs.root()
        self._program = needs.program(
            "exim4", Path(os.getenv("HAMGATE_EXIM", "/opt/hamgate-exim"), "usr/sbin")
        )
        self.folder, self.port, self._process = Path(tempfile.mkdtemp(prefix="exim-")), free_port(), None
        self.folder.chmod(0o755)
        for name in "conf.d/main", "bin", "spool":
            (self.folder / name).mkdir(parents=True)
        shutil.chown(self.folder / "spool", "Debian-exim")
        template = _TEMPLATE.format(**vars(self), sink=sink)
        (self.folder / "exim4.conf.template").write_text(f"exim_path = {self._program}\n{template}")
        update = f"cd {self.folder} && cat exim4.conf.localmacros exim4.conf.template > config"
        commands = {
            "update-exim4.conf": update,
            "systemctl": 'test "$*" = "reload exim4"',
            "exim4": f'{self._program} -C {self.folder}/exim4.conf.template "$@"',
        }
        for name, line in commands.items():
            (self.folder / "bin" / name).write_text(f"#!/bin/sh\n{line}\n")
            (self.folder / "bin" / name).chmod(0o755)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def apply(self, script):
        """Run a script, and restart."""
        env = {**os.environ, "PATH": f"{self.folder}/bin:{os.environ['PATH']}"}
        subprocess.run(["sh"], input=script, env=env, text=True, check=True)
        self._stop()
        command = [self._program, "-C", self.folder / "config", "-bdf", "-oP", self.folder / "spool/pid"]
        self._process = subprocess.Popen(command)
        until(self._listens, "Exim")

    def _listens(self):
        assert self._process.poll() is None, self.log
        return is_listening(self.port)

    def _stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait(60)

    @property
    def log(self):
        return "".join(
            path.read_text(errors="replace") for path in self.folder.glob("spool/*log") if path.is_file()
        )

    def send(self, raw, to="bob@example.com", sender="ann@example.org"):
        with smtplib.SMTP("127.0.0.1", self.port, "client.test", timeout=60) as client:
            client.ehlo()
            return send(client, raw, to, sender)
