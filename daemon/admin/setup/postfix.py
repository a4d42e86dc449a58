"""Put hamgate into Postfix, after the queue (FILTER_README) or before it (SMTPD_PROXY_README).

Only mail that arrives from outside is filtered: submission and sendmail are left alone. Aliases are
expanded after the filter in both modes, so hamgate sees recipients as the sender wrote them.
"""

import ipaddress
from collections.abc import Mapping

from hamgate.daemon.admin.setup.script import Setup, quoted, reachable, script
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import Endpoint
from hamgate.daemon.errors import HamgateError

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
    **dict.fromkeys(
        (
            *FILTERS, "local_header_rewrite_clients", "smtpd_upstream_proxy_protocol",
            *(f"smtpd_{step}_restrictions" for step in ("helo", "sender", "recipient", "data", "end_of_data")),
        ),
        "",
    ),
}  # fmt: skip


def postfix(settings: Settings, *, before_queue: bool, service: str | None = None) -> Setup:
    """`service` is the master.cf entry that takes mail from outside, as NAME/TYPE."""
    listen, back = _endpoints(settings, before_queue)
    services = [service] if service else ["smtp/inet", "smtpd/pass"]  # the second is behind postscreen
    names = " ".join(quoted(f"{name}/{option}") for name in services for option in _FRONT_OPTIONS)
    back_out = f"postconf -PX {names} && postfix reload"
    if before_queue:
        front = {"smtpd_proxy_filter": str(listen), "smtpd_proxy_options": "speed_adjust"}
    else:
        target = f"{TRANSPORT}:[{'ipv6:' * (':' in listen.host)}{listen.host}]:{listen.port}"
        front = {"content_filter": target, "receive_override_options": "no_address_mappings"}
        back_out += " && postsuper -r ALL incoming active deferred"  # queued mail remembers its filter
    return script(
        f"Filter Postfix's incoming mail through hamgate, {'before' if before_queue else 'after'} the queue.",
        back_out,
        _choose_service(services),
        _guard(listen),
        _MILTER_WARNING * before_queue,
        "# The way back. Our headers must not push a message over the size limit, so it has none.\n"
        + _service("hamgate-cleanup/unix", "n - - - 0 cleanup", {"message_size_limit": "0"})
        + _way_back(settings, listen, back, before_queue),
        "" if before_queue else "# The way there.\n" + _way_there(settings),
        "# Turn it on.\npostconf -PX "
        + " ".join(f'"$service/{option}"' for option in _FRONT_OPTIONS)
        + "\npostconf -P "
        + " ".join(f'"$service/{option}={value}"' for option, value in front.items())
        + "\nif postfix status 2>/dev/null; then postfix reload; fi",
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


def _choose_service(services: list[str]) -> str:
    return f"""
service=
for name in {" ".join(map(quoted, services))}; do
  if [ "$(postconf -Fh "$name/command" 2>/dev/null | cut -d' ' -f1)" = smtpd ]; then service=$name; fi
done
[ -n "$service" ] || {{ echo "master.cf has no such smtpd: name yours with --service" >&2; exit 1; }}
"""


def _guard(listen: Endpoint) -> str:
    ours = f"''|{TRANSPORT}:*|{quoted(listen)}|no_address_mappings"
    return f"""
# Never switch off another filter unasked.
for name in {" ".join(FILTERS)} receive_override_options; do
  for value in "$(postconf -h $name)" "$(postconf -Ph "$service/$name" 2>/dev/null)"; do
    case $value in {ours}) ;; *) echo "Remove $name = $value first" >&2; exit 1;; esac
  done
done
"""


_MILTER_WARNING = """
[ -z "$(postconf -xh smtpd_milters)" ] ||
  { echo "Before the queue, your smtpd_milters would see no message: filter after the queue" >&2; exit 1; }
"""


def _service(name: str, fields: str, options: Mapping[str, str]) -> str:
    entry = f"{name}={name.replace('/', ' ')} {fields}"
    lines = [quoted(f"{name}/{option}={value}") for option, value in options.items()]
    return f"postconf -M {quoted(entry)}\n" + " \\\n  ".join(["postconf -P", *lines]) + "\n"


def _way_there(settings: Settings) -> str:
    level = "encrypt" if settings.tls.required else "may" if settings.tls.certificate else "none"
    return _service(f"{TRANSPORT}/unix", "- - - - - smtp", {**_CLIENT, "smtp_tls_security_level": level})


def _way_back(settings: Settings, listen: Endpoint, back: Endpoint, before_queue: bool) -> str:
    client = ("::1" if ":" in back.host else "127.0.0.0/8") if back.is_local else listen.host
    secure = settings.relay.starttls == "required" or (
        settings.relay.starttls == "auto" and not back.is_local
    )
    skipped = "no_unknown_recipient_checks,no_milters" + ("" if before_queue else ",no_header_body_checks")
    options = {
        **_RETURN,
        "mynetworks": f"[{client}]" if ":" in client else client,
        "receive_override_options": skipped,
        "smtpd_tls_security_level": "may" if secure else "none",
    }
    return _service(f"{back}/inet", "n - - - 200 smtpd", options)
