"""Put hamgate into Postfix: after the queue (FILTER_README), before it (SMTPD_PROXY_README) or as a milter.

The mode says how mail from outside reaches hamgate. With `milter.listen` set, submission and sendmail go
through the milter in every mode. No message is filtered twice: a service that uses the proxy has the milter
switched off, and the return port has neither. Aliases are expanded after the filter.

The script's fixed parts are the postfix_*.sh files beside this one.
"""

import ipaddress
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from hamgate.daemon.admin.setup import postfix_master as master
from hamgate.daemon.admin.setup.script import Setup, plain_path, quoted, reachable, script, shell_part
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core.errors import HamgateError

Mode = Literal["after-queue", "before-queue", "milter"]

_PORT_25 = ("smtp/inet", "25/inet", "smtpd/pass")  # The last is the one behind postscreen.
_BACK_OUT = 'sh "$(postconf -h config_directory)/hamgate-back-out"'

_FINISH = """
printf '%s\\n' 'set -eu' "$values" "$common" "$back_out" > "$etc/hamgate-back-out"
apply
[ "$etc" = "$(postconf -dh config_directory)" ] || echo "To read aliases, set people.postfix: $etc"
"""


def postfix(
    settings: Settings, mode: Mode, services: Sequence[str] = (), config: Path | None = None
) -> Setup:
    """`services` are the master.cf entries that take mail from outside, each as NAME/TYPE."""
    _check(settings, mode)
    listen = reachable(settings.listen) if settings.listen and settings.listen.port else None
    milter, back = (
        settings.milter.listen and reachable(settings.milter.listen),
        reachable(settings.hop.endpoint),
    )
    command = [sys.executable, "-P", "-m", "hamgate", "quarantine", "list"]
    command += ["--config", str(config)] if config else []
    ports = [at.port for at in (listen, milter) if at and at.port and at.is_local]
    return script(
        f"Filter Postfix's mail through hamgate ({mode}).",
        _BACK_OUT,
        _offers(settings),
        f"mode={mode}\nservices={quoted(' '.join(services or _PORT_25))}\n"
        f"ports={quoted(' '.join(map(str, [back.port, *ports])))}",
        _variable("values", f"listen={quoted(listen or '')}\nlist_held() {{ {shlex.join(command)}; }}"),
        _variable("common", shell_part("postfix_common")),
        _variable("back_out", shell_part("postfix_back_out")),
        'set -f\neval "$values"\neval "$common"',
        shell_part("postfix_checks"),
        shell_part("postfix_before_queue") if mode == "before-queue" else "",
        master.way_there(settings, listen) if listen else "",
        master.way_back(settings, listen or milter or back, back, before_queue=mode == "before-queue"),
        master.addresses(settings, listen) if settings.domains else "",
        f"milter={quoted(_milter(milter))}\n{shell_part('postfix_milter')}" if milter else "",
        _proxy(listen, mode, has_milter=bool(milter)) if listen and mode != "milter" else "",
        _FINISH,
    )


def _check(settings: Settings, mode: Mode) -> None:
    listen, milter, hop = settings.listen, settings.milter.listen, settings.hop
    if mode == "milter" and (milter is None or milter.port == 0):
        raise HamgateError("the milter is off: set `milter: {listen: 127.0.0.1:10027}`")
    if mode != "milter" and (listen is None or not listen.port):
        raise HamgateError("Postfix needs a TCP port to send to: set `listen: 127.0.0.1:10025`")
    if hop.protocol != "smtp" or hop.endpoint.port in (None, 0, 25, 465, 587):
        raise HamgateError(
            f"next_hop is {hop}, but mail must return to Postfix on a port of its own: "
            "set `next_hop: smtp://127.0.0.1:10026`"
        )
    for name, at in ("listen", listen), ("milter.listen", milter):
        if at and not hop.endpoint.is_local and (reachable(at).is_local or not _is_address(at.host)):
            raise HamgateError(f"Postfix is on another machine, so `{name}` must name this one's IP address")
    if settings.relay.username is not None:
        raise HamgateError("Postfix will know hamgate by its address: remove relay.username and password")
    if mode == "before-queue" and settings.tls.required:
        raise HamgateError("Postfix cannot use TLS towards a before-queue filter: turn tls.required off")
    if mode == "after-queue" and rejects(settings):
        raise HamgateError(
            "after the queue, refused spam would be bounced to forged senders: "
            "turn `reject` off in thresholds and rules, or use --milter or --before-queue"
        )


def rejects(settings: Settings) -> bool:
    """Whether a threshold or a rule in the config refuses mail."""
    from hamgate.daemon.policy.decide import Policy  # It is slow to import.

    return Policy(settings).rejects


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _offers(settings: Settings) -> str:
    lines = []
    if not settings.milter.listen:
        lines.append(
            "Outgoing mail is not seen or signed. For that, set `milter: {listen: 127.0.0.1:10027}`."
        )
    if not settings.dns_lists:
        lines.append("DNS lists are off. Read their terms, then set `dns_lists: [spamhaus-zen]` or others.")
    return "".join(f"# {line}\n" for line in lines)


def _variable(name: str, text: str) -> str:
    return f"{name}=$(cat <<'END'\n{text.strip()}\nEND\n)"


def _milter(at: Endpoint) -> str:
    """Mail waits while hamgate is down, whatever the site's milter_default_action is."""
    address = f"inet:{at}" if at.port else f"unix:{plain_path(Path(at.host))}"
    return f"{{ {address}, default_action=tempfail }}"


def _proxy(listen: Endpoint, mode: Mode, *, has_milter: bool) -> str:
    if mode == "before-queue":
        options = {"smtpd_proxy_filter": str(listen), "smtpd_proxy_options": "speed_adjust"}
    else:
        options = {
            "content_filter": master.transport(listen),
            "receive_override_options": "no_address_mappings",
        }
    options |= {"hamgate_milter": ""} if has_milter else {}
    edits = " ".join(f'"$service/{name}={value}"' for name, value in options.items())
    return f"# Mail from outside goes through the proxy.\nfor service in $fronts; do\n  conf -P {edits}\ndone"
