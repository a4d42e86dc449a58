"""Bind the listeners, and report the daemon's state to systemd."""

import os
import socket
from contextlib import suppress
from pathlib import Path

from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core.errors import HamgateError

BACKLOG = 2048


def listen(setting: str, endpoint: Endpoint) -> socket.socket:
    try:
        if endpoint.port is None:
            return _listen_unix(Path(endpoint.host))
        family = socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET
        address = endpoint.host, endpoint.port
        return socket.create_server(
            address, family=family, backlog=BACKLOG, dualstack_ipv6=address[0] == "::"
        )
    except OSError as error:
        cause = (
            os.strerror(error.errno) if (error.errno or 0) > 0 and error.errno else error.strerror or error
        )
        raise HamgateError(f"{setting}: cannot listen on {endpoint}: {cause}") from None


def _listen_unix(path: Path) -> socket.socket:
    """Any local user may connect, as on loopback. The folder's permissions can narrow that."""
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)):  # Nobody listens, so a crash left it behind.
                path.unlink()
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o666)
    listener.listen(BACKLOG)
    return listener


def endpoint_of(listener: socket.socket) -> Endpoint:
    name = listener.getsockname()
    return Endpoint(name) if isinstance(name, str) else Endpoint(*name[:2])


def notify(state: str) -> None:
    """Send a state to systemd, as sd_notify(3) does."""
    if target := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(state.encode(), "\0" + target[1:] if target.startswith("@") else target)
