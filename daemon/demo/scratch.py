"""A site in a temporary folder, and a real daemon for it. Both are gone afterwards."""

import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.demo.mail import DOMAIN
from hamgate.daemon.installation import Installation

ANN, BOB, SALES = f"ann@{DOMAIN}", f"bob@{DOMAIN}", f"sales@{DOMAIN}"
_CONFIG = f"""\
listen: 127.0.0.1:{{smtp}}
hostname: mail.{DOMAIN}
domains: [{DOMAIN}]
thresholds:
  tag: 0.6
  quarantine: 0.9
policy:
  {BOB}:
    thresholds:
      quarantine: null
aliases:
  {SALES}: [{ANN}, {BOB}]
people:
  postfix: null
rules:
  - name: disk images
    if:
      attachment: "*.iso"
    then: quarantine
retrain:
  schedule: null
web:
  listen: 127.0.0.1:{{web}}
  url: http://127.0.0.1:{{web}}
"""


@contextmanager
def scratch_site(web_port: int) -> Iterator[Installation]:
    """With the port 0, the console takes any free one."""
    with tempfile.TemporaryDirectory(prefix="hamgate-demo-") as folder:
        config = Path(folder, "config.yaml")
        with (
            socket.create_server(("127.0.0.1", web_port)) as web,
            socket.create_server(("127.0.0.1", 0)) as smtp,
        ):
            config.write_text(_CONFIG.format(smtp=smtp.getsockname()[1], web=web.getsockname()[1]))
        installation = Installation(ConfigFile(config))
        with closing(installation.store):
            yield installation


@contextmanager
def daemon(installation: Installation) -> Iterator["subprocess.Popen[bytes]"]:
    log = installation.config.path.with_name("log")
    command = [sys.executable, "-P", "-m", "hamgate", "serve", "--config", str(installation.config.path)]
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        try:
            if not (process.stdout and process.stdout.readline()):
                raise HamgateError(f"the demo's daemon did not start: {log.read_text(errors='replace')}")
            yield process
        finally:
            process.terminate()
            process.wait()
