"""Which Authentication-Results fields are believed, and which are renamed."""

import itertools

import pytest

from hamgate.features import Context, parse
from tests.support.messages import ham

TRUSTED = Context(trusted_authserv=frozenset(["mx.example.com"]))
PASS = "Authentication-Results: mx.example.com; dkim=pass header.d=example.org\n"
FORGED = "Authentication-Results: mx.example.com; dmarc=pass header.from=example.org\n"
DMARC_PASS = FORGED
NO_POLICY = "Authentication-Results: mx.example.com; dmarc=none (p=none) header.from=example.org\n"
UNSIGNED = "Authentication-Results: mx.example.com/4ABC12; dkim=none\n"
MICROSOFT = "Authentication-Results: spf=pass smtp.mailfrom=example.org; dmarc=pass header.from=example.org\n"


def received(name="mail.example.net", address="198.51.100.1", helo="mail.example.net"):
    return f"Received: from {helo} ({name} [{address}])\n\tby mx.example.com (Postfix) with ESMTP id 4ABC12\n"


@pytest.mark.parametrize(
    ("header", "authenticated"),
    [
        (PASS, True),
        (PASS + received(), True),
        (received() + FORGED, None),
        (received() + FORGED + received(), None),
        (received("localhost", "127.0.0.1") + FORGED + received(), None),
        (received("mx.example.com", "127.0.0.1") + FORGED + received(), None),
        (received("unknown", helo="mx.example.com") + FORGED + received(), None),
        ("Received: from mx.example.com ([198.51.100.1]) by mx.example.com\n" + FORGED, None),
        (received("mx.example.com", "10.0.0.2") + PASS + received(), True),
        (received("mx.example.com", "10.0.0.2") + received() + FORGED, None),
        (NO_POLICY + PASS + received(), True),
        (NO_POLICY + PASS, True),
        (NO_POLICY + received() + PASS, False),
        (DMARC_PASS + received(), True),
        (DMARC_PASS + UNSIGNED + received() + "Received-SPF: pass\n", None),
        (DMARC_PASS + received() + PASS, None),
        (DMARC_PASS + PASS + received() + PASS, True),
        (UNSIGNED + FORGED, False),
        (UNSIGNED + PASS, False),
        (PASS.replace(".com;", ".com/4ABC12;"), True),
        (PASS.replace(".com;", ".com.example.net;"), None),
        (FORGED.replace("pass", "fail") + PASS + received(), False),
        (PASS.replace("pass", "temperror"), None),
        (MICROSOFT, None),
    ],
    ids=itertools.count(),
)
def test_a_field_counts_only_above_the_border(header, authenticated):
    assert parse(ham(headers=header), TRUSTED).authenticated is authenticated


@pytest.fixture
def site(make_site):
    return make_site(trusted_authserv=["mx.example.com"], hostname="filter.example.com")


def test_a_forged_field_is_renamed_and_stays_unbelieved(site):
    others = "Authentication-Results: other.example; none\n"
    others += 'authentication-results : (x) "Filter.Example.com"; none\n'
    for header, envelope in [
        (received() + FORGED + others, {}),
        (FORGED + others, {}),
        (FORGED + received() + others, {"received_hidden": True}),
    ]:
        findings = site.receive(raw := ham(headers=header), client="198.51.100.1", **envelope)
        assert (findings.aligned, site.checked.forged) == (False, (1, 3))
        assert parse(raw, TRUSTED._replace(findings=findings)).authenticated is False


def test_only_a_reported_spf_or_dkim_pass_overturns_our_own_failure(site):
    headers = DMARC_PASS + received(), PASS + received()
    assert [site.receive(ham(headers=each), client="198.51.100.1").aligned for each in headers] == [
        False,
        True,
    ]


def test_padding_cannot_hide_an_outsiders_results(site):
    header = DMARC_PASS + received() + f"X-Padding: {'x' * 200_000}\nReceived-SPF: pass\n"
    assert site.receive(ham(headers=header), client="").aligned is None


def test_a_field_that_hides_its_name_is_renamed(site):
    site.receive(ham(headers=received() + FORGED.replace(": ", f": ({'x' * 900}) ")))
    assert site.checked.forged == (1,)


def test_our_own_name_is_renamed_when_nothing_marks_the_border(site):
    findings = site.receive(ham(headers=PASS + FORGED.replace("mx.", "filter.")), client="")
    assert (findings.aligned, site.checked.forged) == (True, (2,))


def test_a_site_that_checks_elsewhere(make_site):
    site = make_site(trusted_authserv=["mx.example.com"], checks={"authentication": False})
    findings = site.receive(ham(headers=NO_POLICY + PASS + received() + FORGED), client="198.51.100.1")
    assert (findings.aligned, findings.signers, site.checked[1:]) == (True, ("example.org",), ("", (3,)))


@pytest.mark.parametrize("hidden", [True, False])
def test_behind_a_gateway_its_client_is_checked(make_site, hidden):
    site = make_site(checks={"gateways": "10.0.0.2", "timeout": 30})
    top = "" if hidden else received("unknown", "10.0.0.2")
    exim = "Received: from [198.51.100.1] (helo=[192.0.2.7]) by gateway.example.com\n"
    found = [
        site.receive(ham(headers=top + border), client="10.0.0.2", received_hidden=hidden)
        for border in (received(address="192.0.2.7"), received() + received(address="192.0.2.7"), exim)
    ]
    assert [(each.spf, each.local) for each in found] == [("pass", False), ("fail", False), ("fail", False)]
