"""SPF, DKIM and DMARC results, from a trusted server only."""

from collections.abc import Iterator

from hamgate.features.mail import Mail
from hamgate.features.signals.hosts import is_free_mail
from hamgate.features.signals.signal import Signal

SIGNALS = {
    "AUTH_ALIGNED": Signal(-0.5, "A trusted server authenticated the domain in From"),
    "AUTH_UNALIGNED": Signal(0.5, "A trusted server could not authenticate the domain in From"),
    "SPF_FAIL": Signal(1.0, "SPF failed"),
    "DKIM_FAIL": Signal(0.3, "A DKIM signature failed, and none passed"),
    "DMARC_FAIL": Signal(1.5, "DMARC failed"),
}


def find(mail: Mail) -> Iterator[str]:
    if mail.results is None:
        return
    outcomes = mail.results.outcomes
    if not mail.results.aligned:
        yield "AUTH_UNALIGNED"
    elif not is_free_mail(mail.from_domain):  # There, any spammer with an account passes.
        yield "AUTH_ALIGNED"
    if ("spf", "fail") in outcomes or ("spf", "softfail") in outcomes:
        yield "SPF_FAIL"
    if ("dkim", "fail") in outcomes and ("dkim", "pass") not in outcomes:
        yield "DKIM_FAIL"
    if ("dmarc", "fail") in outcomes:
        yield "DMARC_FAIL"
