"""Read how this machine's Postfix, if there is one, sends mail to hamgate, and check that for mistakes."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator
from typing import NamedTuple

from hamgate.daemon.actions.health import Finding
from hamgate.daemon.admin.setup.postfix import rejects
from hamgate.daemon.admin.setup.postfix_master import FILTERS
from hamgate.daemon.admin.setup.script import reachable
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import Endpoint

_PARAMETERS = (
    *FILTERS, "smtpd_milters", "non_smtpd_milters", "receive_override_options", "message_size_limit",
    "smtputf8_enable", "inet_interfaces",
)  # fmt: skip
_PORTS = {"smtp": 25, "submission": 587, "submissions": 465, "smtps": 465}
_SET_UP_AGAIN = "Run `hamgate setup postfix` again."


class Smtpd(NamedTuple):
    """One of Postfix's SMTP servers."""

    service: str
    address: Endpoint
    proxy: str
    """The one of FILTERS by which its mail reaches our proxy, or ""."""
    milter: bool
    """Whether it runs our milter."""
    size: int
    """Its size limit. 0 is no limit."""
    smtputf8: bool
    refuses_unknown: bool

    @property
    def is_submission(self) -> bool:
        return self.address.port in (465, 587)

    def listens_on(self, endpoint: Endpoint) -> bool:
        return endpoint.is_local and endpoint.port == self.address.port


class Postfix(NamedTuple):
    """What matters to hamgate in a Postfix configuration."""

    servers: list[Smtpd]
    sendmail_uses_milter: bool

    @property
    def feeders(self) -> list[Smtpd]:
        """The servers whose mail comes to us. The likeliest to take mail from outside is first."""
        ours = [server for server in self.servers if server.proxy or server.milter]
        return sorted(ours, key=lambda one: (one.is_submission, one.address.port != 25, not one.proxy))


def _run(name: str, *arguments: str) -> list[str]:
    program = shutil.which(name, path=f"{os.environ.get('PATH', '')}:/usr/sbin")
    if program is None:
        return []
    done = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace")
    return done.stdout.splitlines()


def _postconf(*arguments: str) -> dict[str, str]:
    pairs = (line.partition(" =") for line in _run("postconf", *arguments))
    return {name: value.strip() for name, _, value in pairs}


def read(settings: Settings) -> Postfix:
    main, overrides, servers = _postconf("-x", *_PARAMETERS), _postconf("-xP"), []
    commands = {
        key.removesuffix("/command"): line.partition(" ")[0]
        for key, line in _postconf("-F", "*/*/command").items()
    }
    postscreen = next((service for service in commands if commands[service] == "postscreen"), "")
    for service in (service for service in commands if commands[service] == "smtpd"):
        value = {name: overrides.get(f"{service}/{name}", main.get(name, "")) for name in _PARAMETERS}
        skipped, size = value["receive_override_options"], value["message_size_limit"]
        milter_is_on = "no_milters" not in skipped and overrides.get(f"{service}/hamgate_milter") != ""
        servers.append(
            Smtpd(
                service,
                _address(postscreen if service.endswith("/pass") else service, value["inet_interfaces"]),
                next((name for name in FILTERS if _names(value[name], settings.listen)), ""),
                milter_is_on and _names(value["smtpd_milters"], settings.milter.listen),
                int(size) if size.isdecimal() else 0,
                value["smtputf8_enable"] == "yes",
                "no_unknown_recipient_checks" not in skipped,
            )
        )
    return Postfix(servers, _names(main.get("non_smtpd_milters", ""), settings.milter.listen))


def _address(service: str, interfaces: str) -> Endpoint:
    host, _, port = service.rpartition("/")[0].rpartition(":")
    host = (host or re.split(r"[,\s]", interfaces)[0]).strip("[]")
    number = int(port) if port.isdecimal() else _PORTS.get(port, 0)
    return reachable(Endpoint("127.0.0.1" if host in ("all", "loopback-only") else host, number))


def _names(setting: str, listener: Endpoint | None) -> bool:
    """Whether a setting of Postfix's holds the address of one of our listeners."""
    if listener is None or listener.port is None:
        return listener is not None and listener.host in setting
    hosts = ("127.0.0.1", "::1", "localhost") if reachable(listener).is_local else (listener.host,)
    return any(re.search(rf"{re.escape(host)}\]?:{listener.port}\b", setting) for host in hosts)


def waiting(queue_ids: Collection[str]) -> list[str]:
    """For each of these messages that is still in the queue, return why it was deferred, or ""."""
    lines = (line for line in _run("postqueue", "-j") if any(name in line for name in queue_ids))
    return [
        next((one["delay_reason"] for one in entry["recipients"] if "delay_reason" in one), "")
        for entry in map(json.loads, lines)
        if entry["queue_id"] in queue_ids
    ]


def check(settings: Settings, postfix: Postfix) -> Iterator[Finding]:
    if not postfix.feeders:
        return
    if rejects(settings) and any(server.proxy == "content_filter" for server in postfix.servers):
        text = "`reject` is set behind Postfix's queue, where it would bounce, so such mail is held instead."
        yield Finding("bounces", "warning", text, "Turn it off, or run `hamgate setup postfix --milter`.")
    for server in postfix.servers:
        if server.listens_on(settings.hop.endpoint) and not server.refuses_unknown:
            text = f"{server.service} takes mail for unknown recipients, so a release can bounce."
            yield Finding("bounces", "problem", text, _SET_UP_AGAIN)
        if server.proxy and server.milter:
            text = f"{server.service} sends mail through both hamgate's proxy and its milter."
            yield Finding("twice", "problem", text, _SET_UP_AGAIN)
    unseen = [server.service for server in postfix.servers if server.is_submission and not server.milter]
    if unseen := unseen + ["sendmail"] * (not postfix.sendmail_uses_milter):
        text = f"Mail from {', '.join(unseen)} is not seen, so hamgate cannot sign it or know replies to it."
        yield Finding("outgoing", "warning", text, f"Set `milter.listen`. {_SET_UP_AGAIN}")
