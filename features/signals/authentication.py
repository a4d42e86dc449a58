"""SPF, DKIM and DMARC results, from a trusted server only."""

from collections.abc import Iterator

from hamgate.features.mail import Mail

SIGNALS = {
    "AUTH_ALIGNED": "A trusted server authenticated the domain in From",
    "AUTH_UNALIGNED": "A trusted server could not authenticate the domain in From",
    "SPF_FAIL": "SPF failed",
    "DKIM_FAIL": "A DKIM signature failed, and none passed",
    "DMARC_FAIL": "DMARC failed",
}


def find(mail: Mail) -> Iterator[str]:
    if mail.results is None:
        return
    outcomes = mail.results.outcomes
    yield "AUTH_ALIGNED" if mail.results.aligned else "AUTH_UNALIGNED"
    if ("spf", "fail") in outcomes or ("spf", "softfail") in outcomes:
        yield "SPF_FAIL"
    if ("dkim", "fail") in outcomes and ("dkim", "pass") not in outcomes:
        yield "DKIM_FAIL"
    if ("dmarc", "fail") in outcomes:
        yield "DMARC_FAIL"
