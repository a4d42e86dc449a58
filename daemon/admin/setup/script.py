"""What the printed shell scripts share."""

import shlex
from pathlib import Path
from typing import NamedTuple

from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core.errors import HamgateError

_THIS_MACHINE = {"0.0.0.0": "127.0.0.1", "localhost": "127.0.0.1", "::": "::1"}


class Setup(NamedTuple):
    """A script or a unit file, and the one shell line that backs it out."""

    text: str
    back_out: str


def script(title: str, back_out: str, *steps: str) -> Setup:
    head = f"#!/bin/sh\n# {title}\n# Run this as root. To back out:\n#   {back_out}\nset -eu\n"
    return Setup("\n".join([head, *(step.strip("\n") + "\n" for step in steps if step)]), back_out)


def shell_part(name: str) -> str:
    """Read one of the .sh files in this folder."""
    return Path(__file__).with_name(f"{name}.sh").read_text()


def quoted(value: object) -> str:
    return shlex.quote(str(value))


def write_file(path: Path, content: str, mode: str = "644") -> str:
    return f"cat > {quoted(path)} <<'END'\n{content.strip()}\nEND\nchmod {mode} {quoted(path)}\n"


def plain_path(path: Path) -> Path:
    """Make a path absolute, or refuse it if a configuration file would need it quoted."""
    if any(mark.isspace() or mark in "\"'#$%\\" for mark in str(path.absolute())):
        raise HamgateError(f"{path}: choose a path without spaces, quotes or any of # $ % \\")
    return path.absolute()


def reachable(endpoint: Endpoint) -> Endpoint:
    """Return the address at which a client on this machine finds a listener."""
    return Endpoint(_THIS_MACHINE.get(endpoint.host, endpoint.host), endpoint.port)


def spamd_endpoint(settings: Settings, purpose: str) -> Endpoint:
    endpoint = settings.spamd.listen
    if endpoint is None or endpoint.port == 0:
        raise HamgateError(f"{purpose} over the spamd protocol: set `spamd: {{listen: 127.0.0.1:783}}` first")
    return reachable(endpoint)
