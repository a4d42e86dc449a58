"""The parts of the Postfix script that add services to master.cf, and the routes that lead to them.

Each function returns shell text that uses the functions in postfix_common.sh and postfix_checks.sh.
"""

from collections.abc import Mapping

from hamgate.daemon.admin.setup.script import quoted
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.config.values import Endpoint

FILTERS = ("content_filter", "smtpd_proxy_filter")
PROBE = "hamgate-probe"
"""At each of the site's domains, Postfix discards mail for this name once it has passed the filter."""
_SINK = "probe@hamgate.invalid"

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


def _service(name: str, fields: str, options: Mapping[str, str]) -> str:
    entry = f"{name}={name.replace('/', ' ')} {fields}"
    lines = [quoted(f"{name}/{option}={value}") for option, value in options.items()]
    return f"conf -M {quoted(entry)}\n" + (" \\\n  ".join(["conf -P", *lines]) + "\n" if lines else "")


def transport(listen: Endpoint) -> str:
    return f"hamgate:[{'ipv6:' * (':' in listen.host)}{listen.host}]:{listen.port}"


def way_there(settings: Settings, listen: Endpoint) -> str:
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


def way_back(settings: Settings, ours: Endpoint, back: Endpoint, *, before_queue: bool) -> str:
    """The return port. Only before the queue does mail still have its header and body checks ahead of it."""
    client = ("::1" if ":" in back.host else "127.0.0.0/8") if back.is_local else ours.host
    options = {
        **_RETURN,
        "mynetworks": f"[{client}]" if ":" in client else client,
        "receive_override_options": "no_milters" + ",no_header_body_checks" * (not before_queue),
        "smtpd_tls_security_level": "may" if settings.relay.needs_tls(back) else "none",
    }
    return (
        "# The return port. It has no size limit, which our headers could push a message over.\n"
        + _service("hamgate-cleanup/unix", "n - - - 0 cleanup", {"message_size_limit": "0"})
        + _service(f"{back}/inet", "n - - - 200 smtpd", options)
        + _SAME_RECIPIENTS.format(back=quoted(f"{back}/inet"))
    )


def addresses(settings: Settings, listen: Endpoint | None) -> str:
    bot = sorted(settings.bot.addresses(settings.domains))
    known = [
        *(f"{name}={name}" for name in bot),
        *(f"{PROBE}@{domain}={_SINK}" for domain in settings.domains),
    ]
    routes = [*(f"{name}={transport(listen)}" for name in bot if listen), f"{_SINK}=hamgate-discard:"]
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
