"""Every condition, through a running daemon's SMTP listener and its milter."""

import itertools

import pytest

from hamgate.daemon.actions import rules
from hamgate.daemon.config.rules import CONDITIONS, Conditions
from hamgate.daemon.core.decision import Cause
from tests.policy.office import BOB, PROGRAM, with_file, zipped
from tests.support import dkim
from tests.support.daemon import Daemon, send
from tests.support.hop import Hop
from tests.support.messages import ham
from tests.support.milter import Milter
from tests.support.unbound import Unbound, txt
from tests.support.waiting import free_port, until

_numbers = itertools.count()


def signed():
    return {"raw": dkim.sign(ham("Signed", author="pal@example.org"))}


# Each condition's value, a message that it holds for, and a near miss.
CASES = {
    "sender": ("*@*.pest.example", {"sender": "a@mx.pest.example"}, {"sender": "a@mxpest.example"}),
    "recipient": ("trap@example.com", {"to": "Trap+x@example.com"}, {"to": "strap@example.com"}),
    "display_name": (
        "*müller",
        {"raw": ham(author="=?utf-8?q?Jo_M=C3=9CLLER?= <jo@example.org>")},
        {"raw": ham(author="Jo Muller <jo@example.org>")},
    ),
    "subject": ("fire drill*", {"raw": ham("=?utf-8?b?RklSRSBkcmlsbCE=?=")}, {"raw": ham("No fire drill")}),
    "header": (
        {"X-Mailer": "bulk*"},
        {"raw": ham(headers="X-Mailer: Mutt\nx-mailer: Bulker 2\n")},
        {"raw": ham(headers="X-Other: Bulker 2\n")},
    ),
    "text": ("gift cards", {"raw": ham(body="Buy some GIFT\ncards today")}, {"raw": ham(body="A gift card")}),
    "link_domain": (
        "lure.example",
        {"raw": ham(body="See https://www.Lure.example/a")},
        {"raw": ham(body="See https://allure.example/lure.example")},
    ),
    "attachment": ("*.iso", {"raw": with_file("a.zip", zipped("b/C.ISO"))}, {"raw": with_file("a.iso.txt")}),
    "attachment_type": (
        "application/x-msdownload",
        {"raw": with_file("a.zip", zipped("report.pdf", PROGRAM))},
        {"raw": with_file("report.pdf", b"%PDF-1.4")},
    ),
    "size": ("over 20 kB", {"raw": ham(body="a line\n" * 3000)}, {"raw": ham(body="a line\n" * 2000)}),
    "client": ("198.51.100.0/25", {"client": "198.51.100.127"}, {"client": "198.51.100.128"}),
    "direction": ("outgoing", {"outgoing": True}, {}),
    "authentication": ("pass", signed, {"raw": ham("Signed", author="pal@example.org")}),
    "authenticated_by": ("example.org", signed, {"raw": ham("Signed", author="pal@example.org")}),
    "signal": (
        "priority_high",
        {"raw": ham(headers="X-Priority: 1\n")},
        {"raw": ham(headers="X-Priority: 3\n")},
    ),
    "dns_list": ("*", {"client": "203.0.113.66"}, {"client": "203.0.113.67"}),
}


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    """Each rule is for one recipient domain, so that only one can apply to a message."""
    hop, port = Hop(), free_port()
    given = [
        {"name": name, "if": {"recipient": f"{number}.example", name: case[0]}, "then": "quarantine"}
        for number, (name, case) in enumerate(CASES.items())
    ]
    listed = dict.fromkeys(["2.0.0.127.list.example", "66.113.0.203.list.example"], "A 127.0.0.2")
    records = {"test._domainkey.example.org": txt(dkim._key()[1].decode()), **listed}
    with Unbound(tmp_path_factory.mktemp("dns"), records) as resolver:
        daemon = Daemon(
            tmp_path_factory.mktemp("conditions"),
            next_hop=hop.url,
            milter={"listen": port},
            resolver=resolver.address,
            checks={"authentication": True},
            dns_lists=[{"zone": "list.example", "of": "client", "weight": 0.1}],
            thresholds={"tag": None, "quarantine": None},
            rules=given,
        ).start()
        daemon.hop, daemon.milter_port = hop, port
        yield daemon
        daemon.close()
    hop.stop()


def by_smtp(daemon, raw, to, sender, client, outgoing):
    with daemon.smtp() as session:
        assert session.docmd("XFORWARD", "SOURCE=LOCAL" if outgoing else f"ADDR={client}")[0] == 250
        before = len(daemon.hop.messages)
        assert send(session, raw, to, sender) == 250
    return len(daemon.hop.messages) > before


def by_milter(daemon, raw, to, sender, client, outgoing):
    with Milter(daemon.milter_port) as milter:
        result = milter.send(raw, to, sender, login="ann" if outgoing else "", client=client)
    assert result.code == 250
    return result.data is not None and bool(result.recipients)


def test_every_condition_has_a_case_and_help():
    assert set(CASES) == set(CONDITIONS) == set(Conditions.model_fields)


@pytest.mark.parametrize("way", [by_smtp, by_milter])
@pytest.mark.parametrize("name", CASES)
def test_a_condition_holds_its_mail_and_no_other(daemon, name, way):
    def is_delivered(case):
        to = f"p{next(_numbers)}@{list(CASES).index(name)}.example"
        usual = {
            "raw": ham(),
            "to": to,
            "sender": "ann@example.org",
            "client": "203.0.113.7",
            "outgoing": False,
        }
        return way(daemon, **usual | (case() if callable(case) else case))

    def held():
        return sum(row.cause == Cause("rule", "*", name) for row in daemon.held())

    before = held()
    assert not is_delivered(CASES[name][1])
    assert is_delivered(CASES[name][2])
    assert held() == before + 1


def test_a_wrong_edit_is_named_and_the_last_good_rules_stay(make_daemon, hop, tmp_path):
    (words := tmp_path / "words.txt").write_text("*lottery*\n")
    rule = {"name": "words", "if": {"subject": {"file": str(words)}}, "then": "reject"}
    daemon = make_daemon(rules=[rule]).start()
    assert [daemon.send(ham(subject)) for subject in ("The lottery", "A casino")] == [550, 250]

    words.write_bytes(b"\xef\xbb\xbf# Gambling\r\n\r\n*LOTTERY*\r\n  *casino*  # since May\r\n")
    until(lambda: daemon.send(ham("A casino")) == 550, "the file to be reloaded")
    words.write_text("*lottery*\n\n/(?<=a)b/\n")
    until(lambda: f"{words}, line 3" in daemon.log, "the error in the file")
    good = daemon.config.read_text()
    daemon.config.write_text(good.replace("then: reject", "then: rejekt"))
    line = good[: good.index("then: reject")].count("\n") + 1
    until(lambda: f"line {line}: rules.then" in daemon.log, "the error in the config")
    assert daemon.send(ham("A casino")) == 550

    words.write_text("*lottery*\n")
    daemon.config.write_text(good)
    until(lambda: daemon.send(ham("A casino")) == 250, "the mended files")
    rules.save(daemon.installation, f"{{name: stored, if: {{recipient: {BOB}}}, then: reject}}")
    until(lambda: daemon.send(ham()) == 550, "the stored rule")
