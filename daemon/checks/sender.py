"""Authenticate the sender of one message with SPF, DKIM, DMARC and ARC, and sum the results up.

A DNS failure is no evidence: whenever one could have changed the answer, From is neither proved nor
disproved. A failed SPF or DKIM look-up for a domain that is not the author's cannot have done that.
"""

import asyncio
from collections.abc import Callable
from typing import Any, NamedTuple

from hamgate.daemon.checks import arc, dkim, dmarc, spf
from hamgate.daemon.checks.canonical import Canonical
from hamgate.daemon.checks.client import Address
from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.signature import Signature
from hamgate.daemon.core.addresses import ascii_domain, domain_of
from hamgate.daemon.core.envelope import Envelope
from hamgate.features import Findings, organisational_domain
from hamgate.features.authentication import read_results

_LARGE = 1 << 20


class Authentication(NamedTuple):
    """Each method's result, and the name that it was for."""

    author_domain: str
    spf: str
    spf_domain: str
    signatures: list[dkim.Verdict]
    dmarc: str
    policy: str
    chain: arc.Chain

    def add_to(self, findings: Findings) -> Findings:
        organisation = organisational_domain(self.author_domain)
        results = [(self.spf, self.spf_domain), *(verdict[:2] for verdict in self.signatures)]
        own = {
            result
            for result, domain in results
            if organisation and organisational_domain(domain) == organisation
        }
        aligned: bool | None = "pass" in own and self.dmarc != "fail"
        if not aligned and (
            findings.local or not self.spf or "temperror" in (*own, self.dmarc, self.chain.result)
        ):
            aligned = None
        words = [verdict.result for verdict in self.signatures]
        return findings._replace(
            aligned=aligned,
            signers=tuple(dict.fromkeys(each.domain for each in self.signatures if each.result == "pass")),
            spf_domain=self.spf_domain if self.spf == "pass" else "",
            spf=self.spf,
            dkim=next((word for word in ("pass", "temperror", "fail", *words) if word in words), "none"),
            dmarc=self.dmarc,
            dmarc_policy=self.policy,
            arc=self.chain.result,
            forwarded=not aligned and self._passed_at_first_sealer(organisation),
        )

    def _passed_at_first_sealer(self, organisation: str) -> bool:
        return bool(self.chain.first_results) and any(
            result == "pass"
            and (organisational_domain(domain) == organisation or (method == "dmarc" and not domain))
            for method, result, domain in read_results(self.chain.first_results)[1]
        )


async def authenticate(
    dns: Lookups, envelope: Envelope, client: Address, raw: bytes, author: str, *others: Callable[[], Any]
) -> tuple[Authentication, list[Any]]:
    """`author` is the address in From. `others` are checks to run meanwhile, whose results come second."""
    domain, helo = ascii_domain(domain_of(author)), ascii_domain(envelope.helo)
    local_part, _, sender_domain = (envelope.sender or "").rpartition("@")
    spf_domain = ascii_domain(sender_domain) or helo
    message, signatures = await _read(raw, domain)
    spf_result, verdicts, chain, policy, *rest = await dns.run(
        lambda: "" if envelope.sender is None else spf.check(dns, client, local_part, spf_domain, helo),
        lambda: dkim.verify(dns, message, signatures),
        lambda: arc.validate(dns, message),
        lambda: dmarc.find_policy(dns, domain) if domain else dmarc.Policy(),
        *others,
    )
    # When SPF could not be checked, it might have passed.
    identities = [("spf", spf_result, spf_domain) if spf_result else ("spf", "temperror", domain)]
    identities += [("dkim", verdict.result, verdict.domain) for verdict in verdicts]
    (outcome,) = await dns.run(lambda: dmarc.evaluate(dns, domain, policy, identities))
    action = policy.action if policy else ""
    found = Authentication(domain, spf_result, spf_domain, verdicts, outcome, action, chain)
    return found if domain else found._replace(dmarc="permerror"), rest


async def with_signatures(findings: Findings, dns: Lookups, raw: bytes, author: str) -> Findings:
    """Check DKIM alone, for mail whose client is not known. That can prove From, but never disprove it."""
    domain = ascii_domain(domain_of(author))
    message, signatures = await _read(raw, domain)
    (verdicts,) = await dns.run(lambda: dkim.verify(dns, message, signatures))
    found = Authentication(domain, "", "", verdicts, "", "", arc.Chain("")).add_to(findings)
    return found._replace(checked=True) if found.signers else findings


async def _read(raw: bytes, domain: str) -> tuple[Canonical, list[Signature]]:
    message = Canonical(raw)
    signatures = dkim.read_signatures(message, organisational_domain(domain))
    if len(raw) > _LARGE:  # Hashing it in the event loop would hold up other mail.
        for relaxed in {signature.relaxed_body for signature in signatures if signature.is_well_formed}:
            await asyncio.to_thread(message.body_hash, bool(relaxed))
    return message, signatures
