"""Read from this machine's Postfix, if there is one, which of its services send mail to hamgate."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple

from hamgate.daemon.admin.setup.postfix import FILTERS
from hamgate.daemon.admin.setup.script import reachable
from hamgate.daemon.config.values import Endpoint

_PARAMETERS = (*FILTERS, "message_size_limit", "smtputf8_enable")


class Feeder(NamedTuple):
    """An smtpd whose mail comes to us."""

    service: str
    after_queue: bool
    size: int
    """0 is no limit."""
    smtputf8: bool

    def listens_on(self, endpoint: Endpoint) -> bool:
        port = self.service.rpartition("/")[0].rpartition(":")[2]
        return endpoint.is_local and str(endpoint.port) == {"smtp": "25", "smtpd": "25"}.get(port, port)


def _postconf(*arguments: str) -> dict[str, str]:
    program = shutil.which("postconf", path=f"{os.environ.get('PATH', '')}:/usr/sbin")
    if program is None:
        return {}
    done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace")
    pairs = (line.partition(" =") for line in done.stdout.splitlines())
    return {name: value.strip() for name, _, value in pairs}


def feeders(listen: Endpoint) -> list[Feeder]:
    main, overrides, found = _postconf("-x", *_PARAMETERS), _postconf("-xP"), []
    for key, command in _postconf("-F", "*/*/command").items():
        service = key.removesuffix("/command")
        value = {name: overrides.get(f"{service}/{name}", main.get(name, "")) for name in _PARAMETERS}
        ours = [name for name in FILTERS if _names(value[name], listen)]
        if ours and command.split()[:1] == ["smtpd"]:
            size = int(value["message_size_limit"]) if value["message_size_limit"].isdecimal() else 0
            found.append(Feeder(service, "content_filter" in ours, size, value["smtputf8_enable"] == "yes"))
    return found


def _names(destination: str, listen: Endpoint) -> bool:
    hosts = ("127.0.0.1", "::1", "localhost") if reachable(listen).is_local else (listen.host,)
    return any(re.search(rf"{re.escape(host)}\]?:{listen.port}$", destination) for host in hosts)
