"""A real Postfix in a scratch folder, on loopback. It needs root.

It takes mail for example.com on `port` and on `submission_port`, and sends all that leaves it, bounces
too, to the given port. It asks DNS nothing, and tries deferred mail again every second. A client may say
who it is with XCLIENT, so `client=` and `login=` stand for mail from outside and from a user.
"""

import os
import shutil
import smtplib
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.support import needs
from tests.support.daemon import send
from tests.support.waiting import free_port, until

SIZE_LIMIT = 200_000

_MAIN = """
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mx.example.com
mydestination =
mynetworks = 192.0.2.1
inet_interfaces = {host}
inet_protocols = ipv4
relay_domains = example.com
relayhost = [127.0.0.1]:{sink}
alias_maps =
alias_database =
local_header_rewrite_clients =
smtpd_peername_lookup = no
smtpd_client_event_limit_exceptions = static:all
smtp_dns_support_level = disabled
smtp_line_length_limit = 0
message_size_limit = {size}
in_flow_delay = 0
smtpd_authorized_xclient_hosts = 127.0.0.1
notify_classes =
queue_run_delay = 1s
minimal_backoff_time = 1s
maximal_backoff_time = 1s
"""
_MASTER = """
{front} inet n - n - - smtpd
{submission} inet n - n - - smtpd -o mynetworks=127.0.0.1
pickup unix n - n 1 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 1 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n - 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - - smtp
relay unix - - n - - smtp
showq unix n - n - - showq
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Postfix:
    def __init__(self, sink, *, usual_ports=False, host="127.0.0.1"):
        """Ports 25 and 587, and another host, are only for use inside the `private_network` fixture."""
        needs.root()
        programs = Path(needs.program("postfix")).parent
        self.folder = Path(tempfile.mkdtemp(prefix="postfix-"))  # its own user must reach it
        self.folder.chmod(0o755)
        self.host = host
        self.port, self.submission_port = (25, 587) if usual_ports else (free_port(), free_port())
        self.front = "smtp" if usual_ports else f"{host}:{self.port}"
        self.submission = "submission" if usual_ports else f"{host}:{self.submission_port}"
        self.service = f"{self.front}/inet"
        self.env = {**os.environ, "MAIL_CONFIG": str(self.folder / "etc")}
        self.env["PATH"] += f":{programs}"
        for name in "etc", "queue":
            (self.folder / name).mkdir()
        for name, text in ("main.cf", _MAIN), ("master.cf", _MASTER):
            (self.folder / "etc" / name).write_text(text.format(**vars(self), sink=sink, size=SIZE_LIMIT))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.shell("postfix abort", check=False)
        shutil.rmtree(self.folder, ignore_errors=True)

    def shell(self, script, check=True):
        os.utime(self.folder / "etc/main.cf", (0, 0))  # Postfix waits for a fresh file to settle
        os.utime(self.folder / "etc/master.cf", (0, 0))
        done = subprocess.run(["sh"], input=script, env=self.env, capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr + self.log
        return done

    def install(self, daemon, *options):
        """Runs what `hamgate setup postfix` prints. Returns the line in it that backs it out."""
        script = daemon.run("setup", "postfix", "--service", self.service, *options).stdout
        warnings = self.shell(script).stderr + self.shell("postconf -n").stderr
        assert not warnings, warnings
        return script.partition("To back out:\n#")[2].partition("\n")[0]

    def start(self):
        self.shell("postfix start")
        return self

    @property
    def log(self):
        with suppress(FileNotFoundError):
            return (self.folder / "log").read_text(errors="replace")
        return ""

    def smtp(self, port=None, client=None, login=None):
        session = smtplib.SMTP(self.host, port or self.port, "client.test", timeout=120)
        session.ehlo()
        if claims := [f"{name}={value}" for name, value in (("ADDR", client), ("LOGIN", login)) if value]:
            assert session.docmd("XCLIENT", " ".join(claims))[0] == 220
            session.ehlo()
        return session

    def send(self, raw, to="bob@example.com", sender="ann@example.org", port=None, **who):
        with self.smtp(port, **who) as client:
            return send(client, raw, to, sender)

    def submit(self, raw, to="ann@example.org", sender="bob@example.com"):
        """As a user who has logged in."""
        return self.send(raw, to, sender, self.submission_port, login=sender)

    def sendmail(self, raw, to="ann@example.org", sender="bob@example.com"):
        subprocess.run(["sendmail", "-if", sender, to], input=raw, env=self.env, check=True)

    @property
    def configuration(self):
        return self.shell("postconf -n; postconf -M").stdout

    def queued(self):
        """A queue file is made executable once it is complete."""
        names = ("maildrop", "incoming", "active", "deferred", "hold")
        walks = (step for name in names for step in os.walk(self.folder / "queue" / name))
        return sum(os.access(f"{folder}/{file}", os.X_OK) for folder, _, files in walks for file in files)

    def drain(self, seconds=60):
        """A file that is being moved can be missed, so look several times."""
        until(
            lambda: not any(time.sleep(0.01) or self.queued() for _ in range(5)),
            "the queue to empty",
            seconds,
        )
