"""A service unit that may write only where the config says, and that waits for READY=1."""

import sys
from collections.abc import Iterable
from pathlib import Path

from hamgate.daemon.admin.setup.script import Setup, quoted
from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.listeners.clients import DRAIN_SECONDS

_BACK_OUT = "systemctl disable --now hamgate"
_UNIT = """\
# useradd --system --shell /usr/sbin/nologin {user}
# install -d -o {user} -g {user} -m 700 {state_dir}
{own_config}# Save this as /etc/systemd/system/hamgate.service, then: systemctl enable --now hamgate

[Unit]
Description=hamgate spam filter
After=network.target postgresql.service
Before=postfix.service postfix@-.service exim4.service

[Service]
Type=notify
ExecStart={command}
User={user}
Restart=always
RestartSec=1
# Only the supervisor is signalled; it lets the workers finish the mail in flight.
KillMode=mixed
# The first start after an upgrade may have a large store to migrate.
TimeoutStartSec=1h
TimeoutStopSec={stop_seconds}
UMask=0077

{folders}
ProtectSystem=strict
ProtectHome={protect_home}
PrivateTmp={private_tmp}
CapabilityBoundingSet={capabilities}
AmbientCapabilities={capabilities}
NoNewPrivileges=yes
PrivateDevices=yes
ProtectClock=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
LockPersonality=yes
RemoveIPC=yes
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM

[Install]
WantedBy=multi-user.target
"""


def systemd(config: ConfigFile, user: str = "hamgate") -> Setup:
    if not config.exists:
        raise HamgateError("a service needs a config file: name it with --config")
    settings, hop = config.settings, config.settings.hop
    sections = settings, settings.lmtp, settings.spamd, settings.milter, settings.web
    listeners = [section.listen for section in sections if section.listen]
    sockets = {Path(at.host).parent for at in listeners if at.port is None}
    runtime = {folder for folder in sockets if folder.parent in (Path("/run"), Path("/var/run"))}
    # The console saves thresholds by replacing the config file.
    writable = {settings.state_dir, config.path.resolve().parent, *(sockets - runtime)}
    writable |= {Path(hop.endpoint.host)} if hop.protocol == "maildir" else set()
    files = settings.tls.certificate, settings.tls.key, settings.relay.ca_file, hop.endpoint.host, __file__
    used = [*writable, Path(sys.executable), Path(sys.base_prefix), *(Path(file) for file in files if file)]
    folders = [f"ReadWritePaths={_word(f'-{folder}')}" for folder in sorted(writable)]
    folders += [f"RuntimeDirectory={_word(folder.name)}" for folder in sorted(runtime)]
    command = [sys.executable, "-P", "-m", "hamgate", "serve", "--config", str(config.path)]
    text = _UNIT.format(
        user=_word(user),
        own_config=_own_config(config.path.resolve(), user),
        state_dir=quoted(settings.state_dir),
        command=" ".join(_word(word.replace("$", "$$")) for word in command),
        stop_seconds=DRAIN_SECONDS + 30,
        folders="\n".join(folders),
        protect_home="read-only" if _any_under(used, "/home", "/root") else "yes",
        private_tmp="no" if _any_under(used, "/tmp", "/var/tmp") else "yes",
        capabilities="CAP_NET_BIND_SERVICE" if any(0 < (at.port or 0) < 1024 for at in listeners) else "",
    )
    return Setup(text, _BACK_OUT)


def _own_config(file: Path, user: str) -> str:
    """The console saves thresholds by replacing the file. A folder shared with others is left alone."""
    if file.parent.name != "hamgate" or file.parent.parent == Path("/home") or not str(file).isprintable():
        return ""
    return f"# chown {quoted(user)} {quoted(file.parent)} {quoted(file)}  # for saving thresholds\n"


def _any_under(paths: Iterable[Path], *roots: str) -> bool:
    return any(path.is_relative_to(root) for path in paths for root in roots)


def _word(text: str) -> str:
    """Quote a word by systemd.syntax(7), and escape the specifiers of systemd.unit(5)."""
    if not text.isprintable():
        raise HamgateError(f"a unit cannot hold {text!r}")
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"' if set(text) & set(" \"'\\") else escaped
