"""DMARC's tree walk, policies and alignment (RFC 9989)."""

import pytest

from hamgate.daemon.checks import dmarc
from tests.checks.zones import FAILS, Zones


def zones(records):
    def text(tags):
        return tags if not isinstance(tags, str) or tags.startswith("v=") else f"v=DMARC1; {tags}"

    return Zones(
        {
            **{f"_dmarc.{name}": text(tags) for name, tags in records.items()},
            ("a.firm.test", "A"): "192.0.2.1",
        }
    )


@pytest.mark.parametrize(
    ("domain", "records", "action"),
    [
        ("firm.test", {}, ""),
        ("firm.test", {"firm.test": "p=reject; sp=none"}, "reject"),
        ("firm.test", {"firm.test": "v= DMARC1 ; P = Reject ; junk;;"}, "reject"),
        ("a.firm.test", {"firm.test": "p=reject"}, "reject"),
        ("a.firm.test", {"firm.test": "p=reject; sp=quarantine; np=none"}, "quarantine"),
        ("gone.firm.test", {"firm.test": "p=none; sp=quarantine; np=reject"}, "reject"),
        ("a.firm.test", {"a.firm.test": "p=none", "firm.test": "p=reject"}, "none"),
        ("b.a.firm.test", {"a.firm.test": "p=none", "firm.test": "p=reject"}, "reject"),
        ("b.a.firm.test", {"a.firm.test": "p=none; psd=n", "firm.test": "p=reject"}, "none"),
        ("a.firm.test", {"test": "p=none; sp=reject; psd=y"}, "reject"),
        ("a.firm.test", {"firm.test": "p=quarantine", "test": "p=reject; psd=y"}, "quarantine"),
        ("firm.test", {"firm.test": "p=reject; t=y"}, "quarantine"),
        ("firm.test", {"firm.test": "p=quarantine; t=y"}, "none"),
        ("firm.test", {"firm.test": "p=reject; pct=0"}, "reject"),
        ("firm.test", {"firm.test": "rua=mailto:r@firm.test"}, "none"),
        ("firm.test", {"firm.test": "p=bin"}, ""),
        ("firm.test", {"firm.test": "v=spf1 -all"}, ""),
        ("firm.test", {"firm.test": ["v=DMARC1; p=reject", "v=DMARC1; p=none"]}, ""),
        ("firm.test", {"firm.test": ["v=spf1 -all", "v=DMARC1; p=reject"]}, "reject"),
    ],
)
def test_which_policy_applies(domain, records, action):
    assert zones(records).run(dmarc.find_policy, domain).action == action


def test_a_long_name_jumps_to_seven_labels():
    dns = zones({})
    dns.run(dmarc.find_policy, "a.b.c.d.e.f.g.h.firm.test")
    assert [name.count(".") for name, _ in dns.asked] == [10, 7, 6, 5, 4, 3, 2, 1]


REJECT = {"firm.test": "p=reject"}


@pytest.mark.parametrize(
    ("domain", "records", "identity", "result"),
    [
        ("firm.test", {}, "dkim pass firm.test", "none"),
        ("firm.test", REJECT, "dkim pass firm.test", "pass"),
        ("firm.test", REJECT, "dkim fail firm.test", "fail"),
        ("firm.test", REJECT, "spf pass bounces.firm.test", "pass"),
        ("a.firm.test", REJECT, "dkim pass b.firm.test", "pass"),
        ("firm.test", REJECT, "dkim pass notfirm.test", "fail"),
        ("firm.test", REJECT, "dkim pass test", "fail"),
        ("firm.test", {"firm.test": "p=reject; adkim=s"}, "dkim pass a.firm.test", "fail"),
        ("firm.test", {"firm.test": "p=reject; adkim=s"}, "spf pass a.firm.test", "pass"),
        ("firm.test", {"firm.test": "p=reject; aspf=s"}, "spf pass a.firm.test", "fail"),
        ("firm.test", {**REJECT, "a.firm.test": "p=none; psd=n"}, "dkim pass a.firm.test", "fail"),
        ("firm.test", {"test": "p=reject; psd=y"}, "dkim pass other.test", "fail"),
        ("firm.test", {"test": "p=reject; psd=y"}, "dkim pass a.firm.test", "pass"),
        ("firm.test", {"firm.test": FAILS}, "dkim fail firm.test", "temperror"),
        ("firm.test", REJECT, "dkim temperror firm.test", "temperror"),
        ("firm.test", {**REJECT, "forger.test": FAILS}, "spf temperror forger.test", "fail"),
        ("firm.test", {**REJECT, "test": FAILS}, "dkim pass forger.test", "fail"),
        ("firm.test", {**REJECT, "test": FAILS}, "dkim pass a.firm.test", "temperror"),
    ],
)
def test_alignment(domain, records, identity, result):
    dns = zones(records)
    assert dns.run(dmarc.evaluate, domain, dns.run(dmarc.find_policy, domain), [identity.split()]) == result
