"""Checks on the resolver, the DNS lists, the published DKIM keys and the virus scanner.

Only the configured resolver and clamd are contacted, and only for the features that are on.
"""

import io
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from hamgate.daemon.actions.health import Finding
from hamgate.daemon.checks import clamd, signing
from hamgate.daemon.checks.client import is_private, parse_address
from hamgate.daemon.checks.dkim_keys import first_key, signing_arguments
from hamgate.daemon.checks.dns_lists import never_listed
from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.presets import Zone, zone_of
from hamgate.daemon.checks.resolver import Resolver
from hamgate.daemon.config.checks import PRESETS
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.addresses import ascii_domain
from hamgate.daemon.core.errors import HamgateError

_RESOLV_CONF = Path("/etc/resolv.conf")
_TEST_NAMES = {"surbl": "test.surbl.org", "uribl": "test.uribl.com"}
_OWN_RESOLVER = (
    "Most lists refuse shared resolvers. Run unbound on this machine, and set `resolver: 127.0.0.1`."
)
_NESTING = 120  # clamd opens 17 archives within each other by default, and 100 at most.


async def check(settings: Settings) -> list[Finding]:
    resolver = Resolver(settings.resolver)
    dns, found = Lookups(resolver, settings.checks.timeout), []
    checks = [partial(_dns_list, dns, zone_of(entry)) for entry in settings.dns_lists]
    if settings.checks.authentication:
        checks.insert(0, partial(_resolver, dns, settings))
    try:
        keys = signing.find_keys(signing.key_folder(settings))
        checks += [partial(_dkim_key, dns, file) for files in keys.values() for file in files]
        if unsigned := [domain for domain in settings.domains if ascii_domain(domain) not in keys]:
            text = f"hamgate has no key of its own for signing mail from {', '.join(unsigned)}."
            found.append(
                Finding("dkim", "ok", text, "Unless something else signs it, run `hamgate setup dkim`.")
            )
    except HamgateError as error:
        found.append(Finding("dkim", "problem", f"{error}.", "Outgoing mail leaves unsigned."))
    try:
        found = [*await dns.run(*checks), *found, *_list_advice(settings)]
    finally:
        resolver.close()
    return [*found, await _clamd(settings)] if settings.clamav.address else found


def _resolver(dns: Lookups, settings: Settings) -> Finding:
    name = ascii_domain(settings.domains[0]) if settings.domains else "example.com"
    which = f"The resolver at {settings.resolver}" if settings.resolver else "The system's resolver"
    if dns.get(name, "TXT") is not None:
        return Finding("dns", "ok", f"{which} answers.")
    advice = "Mail flows, but senders go unchecked. Set `resolver` to one that works."
    return Finding("dns", "warning", f"{which} gave no answer for {name}.", advice)


def _dns_list(dns: Lookups, zone: Zone) -> Finding:
    listed = "2.0.0.127" if zone.of == "client" else _TEST_NAMES.get(zone.name, "test")
    hit, *denials = answers = dns.get_all([f"{listed}.{zone.zone}", *never_listed(zone)], "A")
    if error := next((code for answer in answers for code in answer or () if zone.is_error(code)), None):
        fault = f"answers with the error code {error}, so it is not used"
    elif any(denials):
        fault = "lists everything, so it is not used"
    elif None in answers:
        fault = "refuses queries or does not answer"
    elif not hit:
        fault = f"does not hold its test entry, {listed}, so it may be closed or misspelt"
    else:
        return Finding("dns lists", "ok", f"{zone.name} passes its tests.")
    return Finding("dns lists", "warning", f"{zone.name} {fault}.", _OWN_RESOLVER)


def _list_advice(settings: Settings) -> Iterator[Finding]:
    if not settings.dns_lists:
        advice = (
            f"They catch much spam. Read their terms, then name any of {', '.join(PRESETS)} in `dns_lists`."
        )
        yield Finding("dns lists", "ok", "No DNS list is in use.", advice)
    elif any(entry.preset and not entry.key for entry in settings.dns_lists):
        for host in [settings.resolver.host] if settings.resolver else _system_resolvers():
            address = parse_address(host)
            # systemd-resolved listens at 127.0.0.53, and only forwards.
            if host == "127.0.0.53" or not (address and (address.is_loopback or is_private(address))):
                yield Finding("dns lists", "warning", f"{host} is not a resolver of your own.", _OWN_RESOLVER)


def _system_resolvers() -> list[str]:
    lines = _RESOLV_CONF.read_text(errors="replace").splitlines() if _RESOLV_CONF.exists() else []
    return [words[1] for words in map(str.split, lines) if len(words) > 1 and words[0] == "nameserver"]


def _dkim_key(dns: Lookups, file: signing.KeyFile) -> Finding:
    records, name = dns.get(file.dns_name, "TXT"), file.dns_name
    try:
        algorithm, private = signing.read_key(file.path)
    except HamgateError as error:
        return Finding("dkim", "problem", f"{error}.", "Outgoing mail leaves unsigned. Replace or remove it.")
    if file.path.stat().st_mode & 0o004:
        return Finding("dkim", "problem", f"Anyone can read {file.path}.", f"Run `chmod o-r {file.path}`.")
    if records is None:
        return Finding("dkim", "warning", f"{name} could not be looked up.")
    public, signature = first_key(records), private.sign(*signing_arguments(algorithm, b"test"))
    if public and public.algorithm == algorithm and public.verifies(signature, b"test"):
        return Finding("dkim", "ok", f"{name} matches the key.")
    fault = "does not match the key" if records else "is not published"
    advice = f"Publish the record that `hamgate setup dkim {file.domain}` prints."
    return Finding("dkim", "problem", f"{name} {fault}, so receivers cannot verify your mail.", advice)


async def _clamd(settings: Settings) -> Finding:
    scan, address = await clamd.scan(_nested_archive(), settings.clamav), settings.clamav.address
    if scan.outcome == "failed":
        advice = "Mail is not being scanned. Start clamd, and let hamgate's user reach its socket."
        return Finding("clamav", "problem", f"clamd at {address} failed: {scan.detail}.", advice)
    if scan.outcome == "nothing-found":
        text = "clamd says that a file is clean when it was too large or too deeply packed to scan."
        return Finding("clamav", "warning", text, "Set `AlertExceedsMax yes` in clamd.conf.")
    return Finding("clamav", "ok", f"clamd at {address} answers, and says when it could not scan a file.")


def _nested_archive() -> bytes:
    """A small, harmless file that is past clamd's limits."""
    data = b"This is a test from hamgate doctor."
    for _ in range(_NESTING):
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("test.zip", data)
        data = packed.getvalue()
    return data
