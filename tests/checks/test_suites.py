"""The public conformance suites: OpenSPF's for RFC 7208, ValiMail's for ARC, and the DKIM RFCs' examples."""

import yaml

from hamgate.daemon.checks import arc, dkim, spf
from hamgate.daemon.checks.canonical import Canonical
from hamgate.daemon.checks.client import parse_address
from tests.checks.zones import FAILS, Zones
from tests.support import needs

KINDS = ("A", "AAAA", "MX", "PTR", "TXT")


def groups(path):
    return list(yaml.load_all((needs.corpus("suites") / path).read_text(), yaml.CBaseLoader))


def spf_zones(zonedata):
    """As the suite prescribes: SPF records stand in for TXT, and TIMEOUT fails the types not given before."""
    records, aliases = {}, {}
    for name, entries in zonedata.items():
        name, found = name.lower().rstrip("."), {}
        for entry in entries:
            if entry == "TIMEOUT":
                break
            ((kind, value),) = entry.items()
            value = value[1] if kind == "MX" else "".join(value)
            found.setdefault(kind, []).append(value if kind in ("TXT", "SPF") else value.lower().rstrip("."))
        found["TXT"] = [text for text in found.get("TXT", found.get("SPF", [])) if text != "NONE"]
        if "CNAME" in found:
            aliases[name] = found["CNAME"][0]
        for kind in KINDS:
            records[name, kind] = found.get(kind) or (FAILS if "TIMEOUT" in entries else [])
    for name, target in aliases.items():
        records |= {(name, kind): records.get((target, kind), []) for kind in KINDS}
    return Zones(records)


def test_every_spf_case():
    wrong, count = {}, 0
    for group in groups("spf/rfc7208-tests.yml"):
        zones = spf_zones(group["zonedata"])
        for name, case in group["tests"].items():
            local_part, _, domain = case["mailfrom"].rpartition("@")
            domain = (domain or case["helo"]).lower()
            result = zones.run(spf.check, parse_address(case["host"]), local_part, domain, case["helo"])
            count += 1
            if result not in ([case["result"]] if isinstance(case["result"], str) else case["result"]):
                wrong[name] = result, case["result"]
    assert (count, wrong) == (203, {})


def test_every_arc_case():
    wrong, count = {}, 0
    for group in groups("arc/arc-draft-validation-tests.yml"):
        zones = Zones(group["txt-records"])
        for name, case in group["tests"].items():
            chain = zones.run(arc.validate, Canonical(case["message"].encode()))
            count += 1
            if chain.result != (case["cv"].lower() or "fail"):
                wrong[name] = chain.result
    assert (count, wrong) == (171, {})


def test_the_examples_of_the_dkim_rfcs():
    results = []
    for path in sorted((needs.corpus("suites") / "dkim").glob("rfc*.txt")):
        records, _, text = path.read_text().partition("\n\n")
        message = Canonical(text.replace("\n", "\r\n").encode())
        zones = Zones(dict(line.split(" ", 1) for line in records.splitlines()))
        results += [
            each.result for each in zones.run(dkim.verify, message, dkim.read_signatures(message, ""))
        ]
    assert results == ["pass"] * 3
