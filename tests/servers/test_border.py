"""What crosses the site's border: forged authentication results, and a Postfix with one outside address."""

import pytest

from tests.support import dkim
from tests.support.messages import ham, spam
from tests.support.opendkim import opendkim_and_opendmarc
from tests.support.postfix import Postfix
from tests.support.unbound import Unbound, txt
from tests.support.waiting import until

OUTSIDE = "198.51.100.7"
FORGED = (
    "Authentication-Results: mx.example.com; dmarc=pass header.from={0}\n"
    "Authentication-Results: mx.example.com; spf=pass smtp.mailfrom={0}\n"
    "Received-SPF: pass (forged) identity=mailfrom; client-ip=198.51.100.7; envelope-from=ann@{0}\n"
)


@pytest.mark.parametrize(
    ("mode", "own_checks"),
    [
        ("--after-queue", False),
        ("--after-queue", True),
        ("--milter", True),
    ],
)
def test_forged_results_fool_neither_the_bot_nor_an_allow_entry(
    private_network, postfix, make_filter, hop, tmp_path, mode, own_checks
):
    keys = {"test._domainkey.example.org": dkim._key()[1].decode()}
    records = {**keys, **{f"_dmarc.{name}": "v=DMARC1; p=none" for name in ("example.org", "example.com")}}
    with (
        Unbound(tmp_path, {name: txt(record) for name, record in records.items()}, port=53) as dns,
        opendkim_and_opendmarc(tmp_path, keys) as both,
    ):
        daemon = make_filter(
            trusted_authserv=["mx.example.com"],
            allow=["example.org"],
            checks={"authentication": own_checks},
            resolver=dns.address,
        ).start()
        postfix.shell(f"postconf -e smtpd_milters={both}")
        postfix.install(daemon, mode)
        postfix.start()

        assert (
            postfix.send(spam(author="ann@example.org", headers=FORGED.format("example.org")), client=OUTSIDE)
            == 250
        )
        until(lambda: daemon.held() or hop.messages, "the forgery")
        assert not hop.messages
        order = ham("delete all", "delete all", "bob@example.com", FORGED.format("example.com"))
        assert postfix.send(order, "hamgate@example.com", "bob@example.com", client=OUTSIDE) == 250
        until(lambda: "mail for the bot from <bob@example.com>: " in daemon.log, "the bot")
        assert len(daemon.held()) == 1

        assert (
            postfix.send(dkim.sign(spam(author="ann@example.org")), "cy@example.com", client=OUTSIDE) == 250
        )
        arrived = hop.wait_for("cy@example.com").data
        assert b"X-Spam-Flag" not in arrived and b"dkim=pass" in arrived


def test_mail_flows_where_postfix_has_one_outside_address(private_network, make_filter, hop):
    def probe():
        findings = daemon.json("doctor", env=postfix.env, check=False)
        return next(finding for finding in findings if finding["check"] == "probe")

    private_network.add_address("192.0.2.25")
    with Postfix(hop.port, usual_ports=True, host="192.0.2.25") as postfix:
        postfix.install(daemon := make_filter().start())
        assert postfix.start().send(ham()) == 250
        assert b"X-Hamgate" in hop.wait_for("bob@example.com").data
        assert probe()["level"] == "ok"

        postfix.shell("postconf -PX hamgate/unix/smtp_bind_address; postfix reload")
        assert "Postfix deferred it" in (broken := probe())["text"] and broken["level"] == "problem"

        postfix.install(daemon)
        postfix.shell(
            "postconf -e 'header_checks = regexp:{ {/^Subject/ FILTER hamgate-discard:} }'; postfix reload"
        )
        assert "without passing through hamgate" in probe()["text"]
