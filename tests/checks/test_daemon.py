"""The checks through the real daemon and its commands, with the shipped model."""

import asyncio
import re
import subprocess

import pytest

from hamgate.daemon.admin.doctor import network
from hamgate.daemon.checks.signing import key_folder
from tests.checks import keys
from tests.checks.conftest import SETTINGS
from tests.checks.test_correspondents import ANSWER, BACKSCATTER, SUE, order
from tests.support import needs
from tests.support.daemon import Daemon
from tests.support.hop import Hop
from tests.support.messages import ham, spam
from tests.support.milter import SENDMAIL, Milter
from tests.support.unbound import Unbound, txt
from tests.support.waiting import free_port, until

OFFER = """Dear customer,

Special offer: we guarantee you the lowest price, and you save 50% if you order now. Click here to pay by
wire transfer: http://192.0.2.80/order

Verify your account now, or it will be suspended. You have won a prize of $1,000,000!"""


class Server:
    """A daemon behind a mail server that uses its milter."""

    def __init__(self, folder, hop, unbound):
        self.port, self.hop = free_port(), hop
        self.daemon = Daemon(
            folder, **SETTINGS, next_hop=hop.url, resolver=unbound.address, milter={"listen": self.port},
            trusted_authserv=["mx.example.com"], allow=["pal@example.org"],
            dns_lists=[{"zone": "list.example", "of": "client", "weight": 9}],
        )  # fmt: skip

    def send(self, raw, **envelope):
        with Milter(self.port) as milter:
            return milter.send(raw, **envelope).data

    def action(self, raw, **envelope):
        data = self.send(raw, **envelope)
        return re.search(rb"action=(\w+)", data)[1].decode() if data else "quarantine"


@pytest.fixture(scope="module")
def server(tmp_path_factory, unbound):
    server = Server(tmp_path_factory.mktemp("daemon"), Hop(), unbound)
    server.daemon.start()
    yield server
    server.daemon.close()
    server.hop.stop()


def test_a_suppliers_reply_and_next_message_are_delivered_and_backscatter_is_not(server):
    def offer(headers=""):
        return server.action(
            keys.sign(ham("SPECIAL OFFER!!!", OFFER, SUE, headers), "supplier.example"), sender=SUE
        )

    assert (offer(ANSWER) != "deliver", server.action(BACKSCATTER, sender="")) == (True, "deliver")
    server.send(order(), to=SUE, sender="bob@example.com", login="bob")
    assert (offer(ANSWER), offer()) == ("deliver", "deliver")
    assert server.action(BACKSCATTER, sender="") != "deliver"
    assert server.action(BACKSCATTER.replace(b"<1@pc9>", b"<order-1@example.com>"), sender="") == "deliver"


def test_made_up_fields_earn_nothing_once_they_are_checked(server):
    claims = (
        "DKIM-Signature: v=1; a=rsa-sha256; d=shop.example; s=s1; h=from:to; bh=AAAA; b=AAAA\n"
        "List-Unsubscribe: <https://shop.example/u>\nList-Unsubscribe-Post: List-Unsubscribe=One-Click\n"
        "Feedback-ID: 1:2:shop\nIn-Reply-To: <invented@example.com>\n"
    )
    for sender, headers in (("plain@shop.example", ""), ("claims@shop.example", claims)):
        server.send(ham(author="a@shop.example", headers=headers), sender=sender)
    history = server.daemon.installation.store.history
    (with_claims,), (plain,) = (
        until(lambda: history.search(sender="claims@")),
        history.search(sender="plain@"),
    )
    assert with_claims.probability >= plain.probability


def test_a_forged_result_does_not_open_an_allow_entry(server):
    forged = "Authentication-Results: mx.example.com; dmarc=pass header.from=example.org\n"
    raw = spam(author="pal@example.org", headers=forged)
    assert server.send(raw, client="198.51.100.1") is None
    delivered = server.send(raw, client="192.0.2.7")
    assert re.findall(rb"(?m)^([\w-]*Authentication-Results): mx.example.com;\s+(\w+)", delivered) == [
        (b"Authentication-Results", b"spf"),
        (b"X-Original-Authentication-Results", b"dmarc"),
    ]


def test_the_proxy_checks_the_client_that_xforward_names(server):
    with server.daemon.smtp() as client:
        client.docmd("XFORWARD NAME=mail.example.org ADDR=192.0.2.7 HELO=mail.example.org")
        client.sendmail("ann@example.org", ["bob@example.com"], raw := keys.sign(ham()))
    data = server.hop.messages[-1].data
    assert data.endswith(raw) and re.findall(rb"(spf|dkim|dmarc)=pass", data) == [b"spf", b"dkim", b"dmarc"]


def test_with_no_client_a_signature_still_opens_an_allow_entry(server):
    before, raw = len(server.hop.messages), spam(author="pal@example.org")
    assert server.daemon.send(raw) == server.daemon.send(signed := keys.sign(raw)) == 250
    assert [message.data.endswith(signed) for message in server.hop.messages[before:]] == [True]


def test_a_list_hit_is_a_reason_and_score_looks_nothing_up(server, unbound):
    assert server.action(ham(), client="192.0.2.66", sender="listed@example.org") != "deliver"
    (event,) = until(lambda: server.daemon.installation.store.history.search(sender="listed@"))
    assert "list.example" in server.daemon.run("why", event.id).stdout
    asked = len(unbound.queries)
    server.daemon.run("score", stdin=keys.sign(ham(author="pal@example.org")), check=False)
    assert len(unbound.queries) == asked


def test_signing_from_setup_to_doctor(server, tmp_path):
    daemon, ours = server.daemon, {"to": SUE, "sender": "bob@example.com"}
    records = [*daemon.json("setup", "dkim"), *daemon.json("setup", "dkim", "example.com", "--ed25519")]
    published = {record["name"]: record["value"] for record in records}
    folder = key_folder(daemon.installation.settings)
    assert [path.stat().st_mode & 0o777 for path in (folder, *folder.iterdir())] == [0o700, 0o600, 0o600]
    until(lambda: server.send(order(), login="bob", **ours).count(b"DKIM-Signature") == 2)
    for signed in (server.send(order(), login="bob", **ours), server.send(order(), **ours, **SENDMAIL)):
        assert [keys.dkimpy_verifies(signed, published, index) for index in (0, 1)] == [True, True]

    # Neither an outsider who uses our domain is signed, nor their mail when a Sieve rule forwards it.
    arrived = server.send(order(), sender="bob@example.com", client="10.0.0.9")
    assert b"DKIM-Signature" not in arrived + server.send(arrived, **ours, **SENDMAIL)
    posted = server.send(ham()).replace(b"From: ann@example.org", b"From: list@example.com")
    assert b"DKIM-Signature" in server.send(posted, **ours, **SENDMAIL)

    # The printed zone lines are what is published, apart from one key that is not ours.
    lines = [
        line.split(". IN ") for line in daemon.run("setup", "dkim").stdout.splitlines() if line[0] != ";"
    ]
    zone = dict(lines) | {
        records[1]["name"]: txt(keys.record("ed25519")),
        "2.0.0.127.list.example": "A 127.0.0.2",
    }
    with Unbound(tmp_path, zone) as dns:
        changes = {"resolver": type(daemon.installation.settings)(resolver=dns.address).resolver}
        found = asyncio.run(network.check(daemon.installation.settings.model_copy(update=changes)))
    assert [finding[:2] for finding in found] == [
        ("dns", "ok"),
        ("dns lists", "ok"),
        ("dkim", "problem"),
        ("dkim", "ok"),
    ]


def test_opendkim_accepts_what_we_sign(make_site, tmp_path):
    program, site = needs.program("opendkim"), make_site()
    (tmp_path / "old.pem").write_bytes(keys.pem())
    (record,) = site.daemon.json("setup", "dkim", "--selector", "Old", "--key", tmp_path / "old.pem")
    assert record["value"].endswith(keys.record().partition("p=")[2])
    (tmp_path / "dns").write_text(f"{record['name']} {record['value']}\n")
    (tmp_path / "conf").write_text(f"Mode v\nTestPublicKeys {tmp_path}/dns\n")
    site.send(raw := order("Cc:  a@example.net,\n\t b@example.net \n") + b" tabs\t and  spaces \r\n\r\n", SUE)
    verified = []
    for text in (raw, raw + b"more\r\n"):
        (tmp_path / "mail").write_bytes(site.checked.fields.encode() + text)
        done = subprocess.run(
            [program, "-x", tmp_path / "conf", "-t", tmp_path / "mail"], capture_output=True
        )
        verified.append(b"succeeded" in done.stdout)
    assert verified == [True, False]


def test_an_unusable_key_stops_no_mail(site):
    (folder := key_folder(site.settings)).mkdir()
    (folder / "example.com.broken.key").write_text("not a key")
    site.send(order(), SUE)
    assert (site.checked.fields, list(site.alerts)) == ("", ["dkim"])
    assert site.daemon.run("setup", "dkim", "../example.com", check=False).returncode == 1
