"""SPF, DKIM and DMARC results, from our own checks or from a trusted server.

A failure counts once, however many methods show it. It does not count when DNS failed, when the client is
inside the site, or when a forwarder's ARC chain explains it.
"""

from collections.abc import Iterator

from hamgate.features.known import is_free_mail
from hamgate.features.mail import Mail
from hamgate.features.signals.claims import is_from_list
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "AUTH_ALIGNED": Signal(-0.5, "SPF or DKIM proves the domain in From"),
    "AUTH_UNALIGNED": Signal(0.5, "Neither SPF nor DKIM proves the domain in From"),
    "SPF_FAIL": Signal(1.5, "The sender's domain does not allow this machine to send its mail (SPF)"),
    "DKIM_FAIL": Signal(1.0, "The message has a DKIM signature that is not valid"),
    "DKIM_FAIL_SPF_PASS": Signal(0.5, "SPF proves the domain in From, but the DKIM signature is not valid"),
    "DMARC_FAIL": Signal(2.0, "The message fails the DMARC check of the domain in From"),
    "DMARC_DISOWNED": Signal(3.5, "The domain in From asks that mail like this be refused or held (DMARC)"),
}

_INVALID = ("fail", "permerror")


def find(mail: Mail) -> Iterator[str]:
    findings = mail.findings
    if findings.aligned:
        if findings.dkim in _INVALID:
            yield "DKIM_FAIL_SPF_PASS"
        elif not is_free_mail(mail.from_domain):  # There, any spammer with an account passes.
            yield "AUTH_ALIGNED"
    elif findings.aligned is None or findings.forwarded or findings.internal:
        return
    elif findings.dmarc == "fail" and findings.dmarc_policy in ("quarantine", "reject"):
        yield "DMARC_DISOWNED"
    elif is_from_list(mail) and findings.domains:  # A list's footer breaks the author's signature.
        yield "AUTH_UNALIGNED"
    elif findings.dmarc == "fail":
        yield "DMARC_FAIL"
    elif findings.spf in ("fail", "softfail"):
        yield "SPF_FAIL"
    elif findings.dkim in _INVALID:
        yield "DKIM_FAIL"
    else:
        yield "AUTH_UNALIGNED"
