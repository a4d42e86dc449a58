"""SPF on everyday records and on noise. The conformance suite is in test_suites.py."""

import random

import pytest

from hamgate.daemon.checks import spf
from hamgate.daemon.checks.client import parse_address
from tests.checks.zones import FAILS, Zones

RECORDS = {
    "relay.test": "v=spf1 ip4:192.0.2.0/28 ip6:2001:db8::/32 ~all",
    "loop.test": "v=spf1 include:loop.test",
    "lame.test": FAILS,
    ("firm.test", "MX"): "mx.firm.test",
    ("mx.firm.test", "A"): "192.0.2.25",
    ("25.2.0.192.ann.firm.test", "A"): "127.0.0.2",
}


def check(record, client="192.0.2.25"):
    dns = Zones({**RECORDS, "firm.test": ["site-verification=1", f"v=spf1 {record}"]})
    return dns.run(spf.check, parse_address(client), "ann", "firm.test", "mx.firm.test"), len(dns.asked)


@pytest.mark.parametrize(
    ("record", "client", "result"),
    [
        ("include:relay.test -all", "192.0.2.15", "pass"),
        ("include:relay.test -all", "192.0.2.16", "fail"),
        ("include:relay.test -all", "::ffff:192.0.2.1", "pass"),
        ("redirect=relay.test", "2001:db8::1", "pass"),
        ("redirect=relay.test", "2001:db9::1", "softfail"),
        ("MX/24 -all", "192.0.2.99", "pass"),
        ("exists:%{ir}.%{l}.%{d} -all", "192.0.2.25", "pass"),
        ("include:lame.test -all", "192.0.2.25", "temperror"),
        ("include:loop.test -all", "192.0.2.25", "permerror"),
        ("mx ip4:192.0.2.999 -all", "192.0.2.25", "permerror"),
        ("", "192.0.2.25", "neutral"),
    ],
)
def test_everyday_records(record, client, result):
    assert check(record, client)[0] == result


def test_any_record_gives_a_result_in_few_queries():
    rng, seen = random.Random(1), set()
    terms = [
        " a",
        " mx",
        " ptr",
        " include:relay.test",
        " include:firm.test",
        " exists:",
        " ip4:",
        " -all",
        " ~all",
        " redirect=",
    ]
    noise = [
        "%{",
        "}",
        "%{i}",
        "%{L2r+-}",
        "%{p}",
        "%",
        ".test",
        ":",
        "/",
        "//64",
        "192.0.2.25",
        "\0",
        "é",
        "a" * 70,
    ]
    for _ in range(1000):
        result, queries = check("".join(rng.choices(terms * 3 + noise, k=rng.randrange(6))))
        seen.add(result)
        assert queries < 20
    assert seen == {"pass", "fail", "softfail", "neutral", "permerror"}
