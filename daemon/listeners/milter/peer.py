"""Find out whether the program at the other end of a connection can be the mail server.

Any user of this machine can connect to the milter and claim that someone has logged in. The bot obeys a
login, so it is told of one only if the connection belongs to root, to us or to a mail server's account.
The owner can be found on Linux alone. Elsewhere a local connection proves nothing, and the bot asks first.
"""

import asyncio
import os
import pwd
import socket
import struct
from contextlib import suppress

from hamgate.daemon.listeners.clients import is_trusted

_MAIL_SERVERS = ("postfix", "smmta", "smmsp")
_ESTABLISHED = "01"


def is_mail_server(transport: asyncio.BaseTransport) -> bool:
    """A client on another machine is believed, since it is in `trusted_networks`."""
    peer, ours = transport.get_extra_info("peername"), transport.get_extra_info("sockname")
    if isinstance(peer, tuple) and peer[0] != ours[0] and not is_trusted(peer[0], ()):
        return True
    with suppress(AttributeError, KeyError, OSError):
        users = _tcp_users(peer[1], ours[1]) if isinstance(peer, tuple) else {_unix_user(transport)}
        return bool(users) and all(map(_may_run_mail_server, users))
    return False


def _may_run_mail_server(user: int) -> bool:
    return user in (0, os.geteuid()) or pwd.getpwuid(user).pw_name in _MAIL_SERVERS


def _unix_user(transport: asyncio.BaseTransport) -> int:
    credentials = transport.get_extra_info("socket").getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack("iII", credentials)[1])


def _tcp_users(its_port: int, our_port: int) -> set[int]:
    """The owners of the open connections between these ports, from the kernel's tables (proc_net(5))."""
    users, wanted = set(), (f"{its_port:04X}", f"{our_port:04X}", _ESTABLISHED)
    for table in "tcp", "tcp6":
        with suppress(FileNotFoundError), open(f"/proc/self/net/{table}") as lines:
            users |= {
                int(row[7]) for row in map(str.split, lines) if (row[1][-4:], row[2][-4:], row[3]) == wanted
            }
    return users
