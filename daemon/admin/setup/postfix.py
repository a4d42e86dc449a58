"""Put hamgate into Postfix, after the queue (FILTER_README) or before it (SMTPD_PROXY_README).

Only mail that arrives from outside is filtered: submission and sendmail are left alone. Aliases are
expanded after the filter in both modes, so hamgate sees recipients as the sender wrote them.
"""

import ipaddress
from collections.abc import Mapping

from hamgate.daemon.admin.setup.script import Setup, quoted, reachable, script
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.core.errors import HamgateError

TRANSPORT = "hamgate"
FILTERS = ("content_filter", "smtpd_proxy_filter")
_FRONT_OPTIONS = (*FILTERS, "smtpd_proxy_options", "receive_override_options")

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
            "smtp_nested_header_checks", "smtp_body_checks", "smtp_fallback_relay", "smtp_bind_address",
            "smtp_bind_address6",
        ),
        "",
    ),
}  # fmt: skip
# The front has checked this mail. To a milter it would now look local, and might be signed.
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
    **dict.fromkeys((*FILTERS, "local_header_rewrite_clients", "smtpd_upstream_proxy_protocol"), ""),
    **{f"smtpd_{step}_restrictions": "" for step in ("helo", "sender", "recipient", "data", "end_of_data")},
}

_CHECKS = """
service=
for name in {services}; do
  if [ "$(postconf -Fh "$name/command" 2>/dev/null | cut -d' ' -f1)" = smtpd ]; then service=$name; fi
done
[ -n "$service" ] || {{ echo "master.cf has no such smtpd: name yours with --service" >&2; exit 1; }}

# Never switch off another filter unasked.
setting() {{ {{ postconf -Phx "$service/$1" 2>/dev/null; postconf -hx "$1"; }} | head -n 1; }}
for name in content_filter smtpd_proxy_filter receive_override_options; do
  case $(setting $name) in
    ''|hamgate:*|{listen}|no_address_mappings) ;;
    *) echo "Remove $name = $(setting $name) first" >&2; exit 1;;
  esac
done
"""
_NO_MILTERS = """
[ -z "$(setting smtpd_milters)" ] ||
  { echo "Before the queue, your smtpd_milters would see no message: filter after the queue" >&2; exit 1; }
"""
_WITH_MAP = """
with_map() { case $(postconf -h $1) in *"$2"*) postconf $1;; *) echo "$1 = $2 $(postconf -h $1)";; esac; }
"""


def postfix(settings: Settings, *, before_queue: bool, service: str | None = None) -> Setup:
    """`service` is the master.cf entry that takes mail from outside, as NAME/TYPE."""
    listen, back = _endpoints(settings, before_queue)
    services = [service] if service else ["smtp/inet", "smtpd/pass"]  # the second is behind postscreen
    target = f"{TRANSPORT}:[{'ipv6:' * (':' in listen.host)}{listen.host}]:{listen.port}"
    bot = sorted(settings.bot.addresses(settings.domains))
    if before_queue:
        front = {"smtpd_proxy_filter": str(listen), "smtpd_proxy_options": "speed_adjust"}
    else:
        front = {"content_filter": target, "receive_override_options": "no_address_mappings"}
    back_out = [
        "postconf -PX " + " ".join(quoted(f"{name}/{option}") for name in services for option in front),
        bot and "postconf -e hamgate_bot= hamgate_routes=",
        "postfix reload",
        not before_queue and "postsuper -r ALL incoming active deferred",  # queued mail remembers its filter
    ]
    return script(
        f"Filter Postfix's incoming mail through hamgate, {'before' if before_queue else 'after'} the queue.",
        " && ".join(step for step in back_out if isinstance(step, str)),
        _CHECKS.format(services=" ".join(map(quoted, services)), listen=quoted(listen)),
        _NO_MILTERS if before_queue else "",
        _way_there(settings),
        _way_back(settings, listen, back, before_queue),
        _bot_routes(bot, target) if bot else "",
        _switch_on(front),
    )


def _endpoints(settings: Settings, before_queue: bool) -> tuple[Endpoint, Endpoint]:
    listen, hop = settings.listen, settings.hop
    if listen is None or not listen.port:
        raise HamgateError("Postfix needs a TCP port to send to: set `listen: 127.0.0.1:10025`")
    if hop.protocol != "smtp" or hop.endpoint.port in (None, 0, 25, 465, 587):
        raise HamgateError(
            f"next_hop is {hop}, but mail must return to Postfix on a port of its own: "
            "set `next_hop: smtp://127.0.0.1:10026`"
        )
    if not hop.endpoint.is_local and (reachable(listen).is_local or not _is_address(listen.host)):
        raise HamgateError("Postfix is on another machine, so `listen` must name this machine's IP address")
    if settings.relay.username is not None:
        raise HamgateError("Postfix will know hamgate by its address: remove relay.username and password")
    if before_queue and settings.tls.required:
        raise HamgateError("Postfix cannot use TLS towards a before-queue filter: turn tls.required off")
    if not before_queue and rejects(settings):
        raise HamgateError(
            "after the queue, refused spam is bounced to forged senders: "
            "turn the reject threshold off, or use --before-queue"
        )
    return reachable(listen), reachable(hop.endpoint)


def rejects(settings: Settings) -> bool:
    thresholds = [settings.thresholds, *(own.thresholds for own in settings.policy.values())]
    return any(each.reject is not None for each in thresholds)


def _is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def _service(name: str, fields: str, options: Mapping[str, str]) -> str:
    entry = f"{name}={name.replace('/', ' ')} {fields}"
    lines = [quoted(f"{name}/{option}={value}") for option, value in options.items()]
    return f"postconf -M {quoted(entry)}\n" + " \\\n  ".join(["postconf -P", *lines]) + "\n"


def _way_there(settings: Settings) -> str:
    level = "encrypt" if settings.tls.required else "may" if settings.tls.certificate else "none"
    options = {**_CLIENT, "smtp_tls_security_level": level}
    return "# The way there.\n" + _service(f"{TRANSPORT}/unix", "- - - - - smtp", options)


def _way_back(settings: Settings, listen: Endpoint, back: Endpoint, before_queue: bool) -> str:
    client = ("::1" if ":" in back.host else "127.0.0.0/8") if back.is_local else listen.host
    skipped = "no_unknown_recipient_checks,no_milters" + ("" if before_queue else ",no_header_body_checks")
    options = {
        **_RETURN,
        "mynetworks": f"[{client}]" if ":" in client else client,
        "receive_override_options": skipped,
        "smtpd_tls_security_level": "may" if settings.relay.needs_tls(back) else "none",
    }
    return (
        "# The way back. It has no size limit, which our headers could push a message over.\n"
        + _service("hamgate-cleanup/unix", "n - - - 0 cleanup", {"message_size_limit": "0"})
        + _service(f"{back}/inet", "n - - - 200 smtpd", options)
    )


def _bot_routes(addresses: list[str], target: str) -> str:
    known = ", ".join(f"{address}={address}" for address in addresses)
    routes = ", ".join(f"{address}={target}" for address in addresses)
    values = f"hamgate_bot = inline:{{ {known} }}", f"hamgate_routes = inline:{{ {routes} }}"
    maps = [
        f"\"$(with_map {name} '${ours}')\""
        for name, ours in (("virtual_alias_maps", "hamgate_bot"), ("transport_maps", "hamgate_routes"))
    ]
    title = "# The bot's addresses exist, and their mail goes to hamgate from every port."
    return title + _WITH_MAP + " \\\n  ".join(["postconf -e", *map(quoted, values), *maps])


def _switch_on(front: Mapping[str, str]) -> str:
    lines = ["# Turn it on.", "postconf -P " + " ".join(f'"$service/{k}={v}"' for k, v in front.items())]
    lines.append("postconf -PX " + " ".join(f'"$service/{k}"' for k in _FRONT_OPTIONS if k not in front))
    return "\n".join([*lines, "if postfix status 2>/dev/null; then postfix reload; fi"])
