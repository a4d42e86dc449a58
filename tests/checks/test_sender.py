"""Authentication as a whole, through a real resolver."""

import asyncio
import socket

import pytest

from hamgate.daemon.checks.lookups import Lookups
from hamgate.daemon.checks.report import for_release
from hamgate.features import Findings
from hamgate.features.authentication import read_results
from tests.checks import keys
from tests.support.messages import ham
from tests.support.waiting import until

STRANGER = {"client": "198.51.100.1", "client_name": "mail.example.net"}


def clauses(field):
    server, results = read_results(field.partition(":")[2])
    assert server == "mx.example.com"
    return [" ".join(result).strip() for result in results]


def test_signed_mail_from_its_own_server(site):
    raw = keys.sign(keys.sign(ham(), "esp.example", "ed25519"))
    findings = site.receive(raw)
    assert (findings.aligned, findings.domains) == (True, ("example.org", "esp.example"))
    assert site.signals == {"AUTH_ALIGNED"}
    expected = [
        "spf pass example.org",
        "dkim pass example.org",
        "dkim pass esp.example",
        "dmarc pass example.org",
    ]
    assert clauses(site.checked.fields) == expected
    stored = Findings.from_json(findings.to_json())
    assert stored == findings
    assert (
        clauses(for_release(stored, raw, "ann@example.org", "ann@example.org", site.settings)[0]) == expected
    )


def test_who_is_proved_and_who_is_not(site):
    small = "ann@supplier.example"
    forwarded = keys.seal(ham(), "forwarder.example", "spf=pass smtp.mailfrom=example.org")
    cases = [
        (ham(), {}, True, "AUTH_ALIGNED"),
        (ham(), {"sender": "", "helo": "example.org"}, True, "AUTH_ALIGNED"),
        (ham(author="a@bücher.example"), {"sender": "a@bücher.example"}, True, "AUTH_ALIGNED"),
        (ham(author="a@long.example"), {"sender": "a@long.example"}, True, "AUTH_ALIGNED"),
        (keys.sign(ham()), STRANGER, True, "AUTH_ALIGNED"),
        (ham(), STRANGER, False, "DMARC_DISOWNED"),
        (ham(), {**STRANGER, "sender": "x@refusing.example"}, False, "DMARC_DISOWNED"),
        (keys.sign(ham(), "refusing.example"), STRANGER, False, "DMARC_DISOWNED"),
        (b"From: ceo@supplier.example\r\n" + keys.sign(ham()), {}, False, "DKIM_FAIL"),
        (ham(author=small), {"sender": small}, False, "AUTH_UNALIGNED"),
        (keys.sign(ham(author=small), "esp.example"), {}, False, "AUTH_UNALIGNED"),
        (ham(author=small), STRANGER, False, "SPF_FAIL"),
        (
            keys.sign(ham(author=small, headers="List-Post: x\n"), "esp.example"),
            STRANGER,
            False,
            "AUTH_UNALIGNED",
        ),
        (ham(author="a@refusing.example"), STRANGER, None, None),
        (ham(), {"client": "10.1.2.3"}, None, None),
        (ham(), {"client": ""}, None, None),
        (forwarded, STRANGER, False, None),
        (forwarded.replace(b"d=forwarder.", b"d=refusing."), STRANGER, None, None),
        (forwarded + b"Buy pills.\r\n", STRANGER, False, "DMARC_DISOWNED"),
        (
            keys.seal(ham(), "forwarder.example", "spf=fail smtp.mailfrom=example.org"),
            STRANGER,
            False,
            "DMARC_DISOWNED",
        ),
    ]
    found = [
        (site.receive(raw, **envelope).aligned, min(site.signals, default=None))
        for raw, envelope, _, _ in cases
    ]
    assert found == [case[2:] for case in cases]


def test_the_clients_name_and_greeting(site):
    names = [site.receive(ham(), client=f"192.0.2.{last}").reverse_dns for last in (7, 8, 9, 10)]
    assert names == ["pass", "unconfirmed", "dynamic", "none"]
    servers = ["mail-192-0-2-10.esp.example", "a2-10.esp.example", "pool-17.isp.example"]
    names = [site.receive(ham(), client="192.0.2.10", client_name=name).reverse_dns for name in servers]
    assert names == ["pass", "pass", "dynamic"]
    greetings = [
        site.receive(ham(), helo=helo).helo for helo in ("[192.0.2.7]", "pc9", "MX.example.com", "a.example")
    ]
    assert greetings == ["address", "unqualified", "ours", "pass"]
    assert site.receive(ham(), client="127.0.0.1", helo="localhost").helo == ""


def test_a_sender_cannot_write_into_our_field(site):
    site.receive(
        ham(author="<a@x;dmarc=pass>"), sender="a@x; dkim=pass header.d=example.org", helo="\r\nX: y"
    )
    assert clauses(site.checked.fields) == ["spf none", "dkim none", "dmarc none"]


def test_cached_answers_need_no_query_and_no_waiting(site, unbound, monkeypatch):
    raw = keys.sign(ham())
    first, asked = site.receive(raw), len(unbound.queries)
    monkeypatch.delattr(Lookups, "_wait")
    assert (site.receive(raw), len(unbound.queries)) == (first, asked)


def test_the_first_queries_of_all_checks_are_under_way_together(make_site, monkeypatch):
    site, wait, rounds = make_site(dns_lists=[{"zone": "list.example"}]), Lookups._wait, []
    monkeypatch.setattr(
        Lookups, "_wait", lambda dns, futures: rounds.append(len(futures)) or wait(dns, futures)
    )
    site.receive(keys.seal(keys.sign(ham()), "forwarder.example", "spf=none"))
    assert rounds[0] == len(["spf", "dkim", "arc", "dmarc", "reverse dns", "list"])


def test_mail_whose_client_is_unknown_is_not_looked_up(site, unbound):
    asked = len(unbound.queries)
    assert (site.receive(keys.sign(ham()), client=""), len(unbound.queries)) == (Findings(), asked)


@pytest.fixture
def silent_resolver():
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{silent.getsockname()[1]}"


def test_dead_dns_is_no_evidence_and_raises_an_alert(make_site, silent_resolver):
    site = make_site(resolver=silent_resolver, checks={"timeout": 0.1}, dns_lists=["spamhaus-zen"])
    for raw in (ham(), keys.sign(ham()) + b"A list's footer.\r\n", ham(headers="DKIM-Signature: junk\n")):
        findings = site.receive(raw, helo="pc9", **STRANGER)
        assert (findings.aligned, findings.spf, findings.listings, site.signals) == (
            None,
            "temperror",
            (),
            set(),
        )
    site.runner.run(asyncio.sleep(1.1))
    # Now that the resolver is known to be down, a message does not wait out its deadline.
    site.checks.refresh(
        site.settings.model_copy(update={"checks": site.settings.checks.model_copy(update={"timeout": 3600})})
    )
    assert site.receive(ham(author="a@example.net")).dmarc == "temperror"
    assert "dns" in site.alerts


def test_one_silent_domain_does_not_switch_the_checks_off(make_site):
    site = make_site(checks={"timeout": 1})
    assert site.receive(ham(author="a@silent.example"), "a@silent.example").aligned is None
    site.runner.run(asyncio.sleep(1.1))
    until(lambda: site.runner.run(asyncio.sleep(0.01)) or not site.checks._network._resolver.is_down)
    assert site.alerts == {}
