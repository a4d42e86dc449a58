"""A real hamgate in a scratch folder, driven as a postmaster would drive it."""

import json
import os
import re
import signal
import smtplib
import subprocess
import sys
from contextlib import suppress

import yaml

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.installation import Installation
from tests.support.waiting import free_port, until

HAMGATE = [sys.executable, "-P", "-m", "hamgate"]


def hamgate(*arguments, stdin=None, check=True, **options):
    done = subprocess.run([*HAMGATE, *map(str, arguments)], input=stdin, capture_output=True, **options)
    done.stdout, done.stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    assert not check or done.returncode == 0, done.stderr
    return done


class Daemon:
    """Keyword arguments are settings. Nothing runs until `start`; `site` reaches the store directly."""

    def __init__(self, folder, **settings):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.config, self.port = folder, folder / "config.yaml", free_port()
        self.settings = {
            "listen": f"127.0.0.1:{self.port}",
            "web": {"listen": None},
            "domains": ["example.com"],
            "checks": {"authentication": False},  # No test may ask a real DNS server.
            **settings,
        }
        self.config.write_text(yaml.safe_dump(self.settings))
        self.process = self._installation = None

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    @property
    def installation(self):
        self._installation = self._installation or Installation(ConfigFile(self.config))
        return self._installation

    def start(self, command=HAMGATE, **options):
        with (self.folder / "log").open("ab") as log:
            before = self.log.count("hamgate is ready")
            arguments = [*command, "serve", "--config", self.config]
            self.process = subprocess.Popen(
                arguments, stdout=log, stderr=log, start_new_session=True, **options
            )
        until(lambda: self.log.count("hamgate is ready") > before or self.process.poll() is not None, "start")
        assert self.process.poll() is None, self.log
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(90)

    def kill(self):
        """kill -9 for every process of this daemon."""
        if self.process and self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def close(self):
        self.kill()
        if self._installation:
            self._installation.store.close()

    def configure(self, **changes):
        """Edit the config. Wait for the effect with `until`."""
        self.settings.update(changes)
        self.config.write_text(yaml.safe_dump(self.settings))
        self.installation.config.reload()

    def run(self, *arguments, **options):
        return hamgate(*arguments, "--config", self.config, **options)

    def json(self, *arguments, **options):
        return [json.loads(line) for line in self.run(*arguments, "--json", **options).stdout.splitlines()]

    def smtp(self):
        client = smtplib.SMTP("127.0.0.1", self.port, "client.test", timeout=60)
        client.ehlo()
        return client

    def send(self, raw, to="bob@example.com", sender="ann@example.org"):
        """Returns the code of the last reply."""
        with self.smtp() as client:
            return send(client, raw, to, sender)

    def held(self, **filters):
        return self.installation.store.quarantine.search(limit=None, **filters)


def send(client, raw, to="bob@example.com", sender="ann@example.org"):
    code, _ = client.docmd(f"MAIL FROM:<{sender}>")
    for recipient in [to] if isinstance(to, str) else to:
        code = client.docmd(f"RCPT TO:<{recipient}>")[0] if code == 250 else code
    if code == 250 and (code := client.docmd("DATA")[0]) == 354:
        client.send((b"\r\n" + raw).replace(b"\r\n.", b"\r\n..")[2:] + b".\r\n")
        return client.getreply()[0]
    return code


def split_stamp(data):
    """Our headers as a dict, and the bytes below them."""
    end = re.search(rb"(?m)^X-Hamgate: .*\n", data).end()
    return dict(line.split(": ", 1) for line in data[:end].decode().splitlines()), data[end:]
