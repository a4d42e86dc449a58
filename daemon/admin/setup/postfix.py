"""Put hamgate into Postfix: after the queue (FILTER_README), before it (SMTPD_PROXY_README) or as a milter.

The mode says how mail from outside reaches hamgate. With `milter.listen` set, submission and sendmail go
through the milter in every mode. No message is filtered twice: a service that uses the proxy has the milter
switched off, and the return port has neither. Aliases are expanded after the filter.

The script's fixed parts are the postfix_*.sh files beside this one.
"""

import ipaddress
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from hamgate.daemon.admin.setup.script import Setup, plain_path, quoted, reachable, script, shell_part
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core.errors import HamgateError

Mode = Literal["after-queue", "before-queue", "milter"]

FILTERS = ("content_filter", "smtpd_proxy_filter")
PROBE = "hamgate-probe"
"""At each of the site's domains, Postfix discards mail for this name once it has passed the filter."""
_SINK = "probe@hamgate.invalid"
_PORT_25 = ("smtp/inet", "25/inet", "smtpd/pass")  # The last is the one behind postscreen.
_BACK_OUT = 'sh "$(postconf -h config_directory)/hamgate-back-out"'

# Whatever main.cf does to outgoing mail must not happen on the way to the filter.
_CLIENT = {
    "smtp_send_xforward_command": "yes",
    "disable_mime_output_conversion": "yes",
    "smtp_line_length_limit": "0",
    "smtp_tls_wrappermode": "no",
    "smtp_sasl_auth_enable": "no",
    **dict.fromkeys(
        (
            "smtp_tls_policy_maps", "smtp_generic_maps", "smtp_header_checks", "smtp_mime_header_checks",
            "smtp_nested_header_checks", "smtp_body_checks", "smtp_fallback_relay",
        ),
        "",
    ),
}  # fmt: skip
# This mail has been checked already. To a milter it would now look local, and might be signed.
_RETURN = {
    "syslog_name": "postfix/from-hamgate",
    "cleanup_service_name": "hamgate-cleanup",
    "message_size_limit": "0",
    "smtpd_relay_restrictions": "permit_mynetworks,reject",
    "smtpd_client_restrictions": "permit_mynetworks,reject",
    "smtpd_reject_unlisted_sender": "no",
    "smtpd_authorized_xforward_hosts": "$mynetworks",
    "smtpd_client_event_limit_exceptions": "$mynetworks",
    "smtpd_error_sleep_time": "0",
    "smtpd_hard_error_limit": "1000",
    **dict.fromkeys((*FILTERS, "local_header_rewrite_clients", "smtpd_upstream_proxy_protocol"), ""),
    **{f"smtpd_{step}_restrictions": "" for step in ("helo", "sender", "recipient", "data", "end_of_data")},
}
_SAME_RECIPIENTS = """
# It refuses the same unknown recipients as port 25, so that a release never becomes a bounce.
for name in smtpd_reject_unlisted_recipient local_recipient_maps relay_recipient_maps virtual_mailbox_maps; do
  get -Ph "${{fronts##* }}/$name" | tr ' ' , | while read -r value; do conf -P {back}"/$name=$value"; done
done
if restrictions "${{fronts##* }}" | grep -q reject_unlisted_recipient; then
  conf -P {back}/smtpd_reject_unlisted_recipient=yes
fi
"""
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
        _way_there(settings, listen) if listen else "",
        _way_back(settings, listen or milter or back, back, mode),
        _addresses(settings, listen) if settings.domains else "",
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


def _service(name: str, fields: str, options: Mapping[str, str]) -> str:
    entry = f"{name}={name.replace('/', ' ')} {fields}"
    lines = [quoted(f"{name}/{option}={value}") for option, value in options.items()]
    return f"conf -M {quoted(entry)}\n" + (" \\\n  ".join(["conf -P", *lines]) + "\n" if lines else "")


def _transport(listen: Endpoint) -> str:
    return f"hamgate:[{'ipv6:' * (':' in listen.host)}{listen.host}]:{listen.port}"


def _milter(at: Endpoint) -> str:
    """Mail waits while hamgate is down, whatever the site's milter_default_action is."""
    address = f"inet:{at}" if at.port else f"unix:{plain_path(Path(at.host))}"
    return f"{{ {address}, default_action=tempfail }}"


def _way_there(settings: Settings, listen: Endpoint) -> str:
    """Left to itself, Postfix would connect from its only inet_interfaces address, even to loopback."""
    any_address = ("0.0.0.0", "::") if listen.is_local else ("", "")
    options = {
        **_CLIENT,
        "smtp_bind_address": any_address[0],
        "smtp_bind_address6": any_address[1],
        "smtp_tls_security_level": (
            "encrypt" if settings.tls.required else "may" if settings.tls.certificate else "none"
        ),
    }
    return "# The transport to hamgate.\n" + _service("hamgate/unix", "- - - - - smtp", options)


def _way_back(settings: Settings, ours: Endpoint, back: Endpoint, mode: Mode) -> str:
    client = ("::1" if ":" in back.host else "127.0.0.0/8") if back.is_local else ours.host
    options = {
        **_RETURN,
        "mynetworks": f"[{client}]" if ":" in client else client,
        "receive_override_options": "no_milters" + ",no_header_body_checks" * (mode != "before-queue"),
        "smtpd_tls_security_level": "may" if settings.relay.needs_tls(back) else "none",
    }
    return (
        "# The return port. It has no size limit, which our headers could push a message over.\n"
        + _service("hamgate-cleanup/unix", "n - - - 0 cleanup", {"message_size_limit": "0"})
        + _service(f"{back}/inet", "n - - - 200 smtpd", options)
        + _SAME_RECIPIENTS.format(back=quoted(f"{back}/inet"))
    )


def _addresses(settings: Settings, listen: Endpoint | None) -> str:
    bot = sorted(settings.bot.addresses(settings.domains))
    known = [
        *(f"{name}={name}" for name in bot),
        *(f"{PROBE}@{domain}={_SINK}" for domain in settings.domains),
    ]
    routes = [*(f"{name}={_transport(listen)}" for name in bot if listen), f"{_SINK}=hamgate-discard:"]
    lines = [
        "conf -e",
        quoted(f"hamgate_bot = inline:{{ {', '.join(known)} }}"),
        quoted(f"hamgate_routes = inline:{{ {', '.join(routes)} }}"),
        '"virtual_alias_maps = \\$hamgate_bot $(get -h virtual_alias_maps)"',
        '"transport_maps = \\$hamgate_routes $(get -h transport_maps)"',
    ]
    return (
        "# The bot's addresses lead to hamgate from every port, and doctor's probes are discarded.\n"
        + _service("hamgate-discard/unix", "- - - - - discard", {})
        + " \\\n  ".join(lines)
    )


def _proxy(listen: Endpoint, mode: Mode, *, has_milter: bool) -> str:
    if mode == "before-queue":
        options = {"smtpd_proxy_filter": str(listen), "smtpd_proxy_options": "speed_adjust"}
    else:
        options = {"content_filter": _transport(listen), "receive_override_options": "no_address_mappings"}
    options |= {"hamgate_milter": ""} if has_milter else {}
    edits = " ".join(f'"$service/{name}={value}"' for name, value in options.items())
    return f"# Mail from outside goes through the proxy.\nfor service in $fronts; do\n  conf -P {edits}\ndone"
