from pathlib import Path

import pytest

from hamgate.daemon.actions import lists, thresholds
from hamgate.daemon.config.loader import parse_settings
from hamgate.daemon.core.decision import Cause
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.policy.case import Case
from hamgate.daemon.policy.decide import Policy
from hamgate.features import Context, Findings, parse
from tests.support import dkim
from tests.support.daemon import split_stamp
from tests.support.messages import ham, spam

CONFIG = b"""
thresholds: {tag: 0.7, quarantine: 0.9}
aliases: {example.net: example.com, sales@example.com: ann@example.com}
allow: [pal@bad.example]
block: [bad.example]
policy:
  example.com: {thresholds: {tag: 0.5}, allow: [news.bad.example], block: [shop.example]}
  ann@example.com: {thresholds: {tag: 0.95}, allow: [shop.example], block: [pal@bad.example]}
  bob@example.com: {thresholds: {quarantine: off}}
"""


def policy(stored=None):
    return Policy(parse_settings(CONFIG, Path("config.yaml")), stored)


def action_for(recipient, probability, author, sender="", stored=None):
    mail = parse(b"From: %b\n\n" % author.encode(), Context(findings=Findings(aligned=True)))
    return policy(stored).decide(Case(Envelope(sender), mail, b"", probability), [recipient])[0].action


@pytest.mark.parametrize(
    "recipient",
    [
        "Ann@Example.COM",
        "ann+shop@example.com",
        "sales@example.com",
        "Sales+x@example.net",
        '"ann"@example.net',
    ],
)
def test_addresses_match_across_case_plus_tags_and_aliases(recipient):
    assert policy().owner(recipient) == "ann@example.com"


@pytest.mark.parametrize(
    ("recipient", "probability", "author", "action"),
    [
        ("x@example.org", 0.6, "a@b.example", "deliver"),
        ("x@example.com", 0.6, "a@b.example", "tag"),
        ("ann@example.com", 0.92, "a@b.example", "deliver"),  # her tag lifts the inherited quarantine
        ("bob@example.com", 1.0, "a@b.example", "tag"),
        ("x@example.org", 0.0, "a@mail.bad.example", "quarantine"),
        ("x@example.org", 0.0, "a@notbad.example", "deliver"),
        ("x@example.org", 1.0, "pal+1@bad.example", "deliver"),
        ("x@example.com", 1.0, "a@news.bad.example", "deliver"),
        ("x@example.com", 0.0, "a@shop.example", "quarantine"),
        ("ann@example.com", 1.0, "a@shop.example", "deliver"),
        ("ann@example.com", 0.0, "pal@bad.example", "quarantine"),
        ("x@example.org", None, "a@bad.example", "quarantine"),
    ],
)
def test_precedence(recipient, probability, author, action):
    assert action_for(recipient, probability, author, "") == action


def test_the_envelope_sender_can_be_blocked_but_not_allowed():
    assert action_for("x@example.org", 0, "a@b.example", "a@bad.example") == "quarantine"
    assert action_for("ann@example.com", 1, "a@b.example", "a@shop.example") == "quarantine"


def test_a_stored_entry_overrides_the_same_one_in_the_config():
    stored = {"lists": {"ann@example.com": {"shop.example": "block"}}}
    assert action_for("ann@example.com", 0, "a@shop.example", "", stored) == "quarantine"


def test_an_allow_entry_needs_proof_and_says_so(make_daemon, hop):
    passed = (
        "Authentication-Results: {}; dmarc=pass header.from=example.org; dkim=pass header.d=example.org\n"
    )
    failed = "Authentication-Results: mx.example.com; dkim=none; dmarc=fail header.from=example.org\n"

    def pal(headers=""):
        return spam(author="pal@example.org", headers=headers)

    with dkim.Resolver() as resolver:
        settings = {"allow": ["pal@example.org"], "trusted_authserv": ["mx.example.com"]}
        daemon = make_daemon(resolver=resolver.address, **settings).start()
        for raw in pal(passed.format("mx.example.com")), dkim.sign(ham(author="pal@example.org")):
            assert daemon.send(raw) == 250
        assert daemon.send(dkim.sign(spam(author="other@example.org"))) == 250
        assert (len(hop.messages), resolver.queries) == (2, [])  # no decision hung on DKIM

        assert daemon.send(dkim.sign(pal(), "mail.example.org")) == 250
        assert len(hop.messages) == 3 and "X-Spam-Flag" not in split_stamp(hop.messages[2].data)[0]

        forgeries = [
            pal(),
            pal(passed.format("evil.example")),
            pal(failed + passed.format("mx.example.com")),
            dkim.sign(pal(), "example.net"),
            dkim.sign(pal()) + b"More text\r\n",
            dkim.sign(pal(), length=True) + b"More text\r\n",
            b"DKIM-Signature: d=example.org; h=from; ;;=\r\n" + pal(),
        ]
        assert {daemon.send(raw) for raw in forgeries} == {250}
    assert len(hop.messages) == 3
    causes = [row.cause for row in daemon.held(sender="pal@")]
    assert causes == [Cause(ignored_scope="*", ignored_entry="pal@example.org")] * 7


def test_lists_and_thresholds_from_the_command_line(make_daemon):
    daemon = make_daemon()
    daemon.run("policy", "block", "Example.NET", "--for", "Bob+x@example.com")
    [shown] = daemon.json("policy", "thresholds", "--for", "bob@example.com", "--tag", "0,3")
    assert (shown["entries"], shown["thresholds"]["tag"]) == ({"example.net": "block"}, 0.3)
    daemon.run("policy", "thresholds", "--tag", "0.6")
    assert "tag: 0.6" in daemon.config.read_text()
    with pytest.raises(HamgateError, match="out of order"):
        thresholds.set_site(daemon.installation, {"tag": 0.9, "quarantine": 0.1})
    with pytest.raises(HamgateError, match="expected an address or a domain"):
        lists.set_entry(daemon.installation, "*", "<>", "allow")
