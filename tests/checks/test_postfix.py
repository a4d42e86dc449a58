"""A conversation with a supplier through Debian's Postfix, set up as `hamgate setup postfix` prints it."""

import re

import pytest

from tests.checks import keys
from tests.checks.conftest import SETTINGS
from tests.checks.test_correspondents import ANSWER, SUE, order
from tests.support.messages import ham
from tests.support.postfix import Postfix
from tests.support.waiting import free_port, until

ODD = "X-Odd:no space\nCc:  cat@example.com,\n\t dan@example.com \n"


@pytest.mark.parametrize("mode", ["--after-queue", "--milter"])
def test_our_mail_is_signed_and_the_answer_is_checked(make_daemon, hop, unbound, mode):
    ports = {"next_hop": f"smtp://127.0.0.1:{free_port()}", "milter": {"listen": free_port()}}
    daemon = make_daemon(**SETTINGS, **ports, resolver=unbound.address)
    (folder := daemon.folder / "state" / "dkim").mkdir(parents=True)
    (folder / "example.com.rsa.key").write_bytes(keys.pem())
    with Postfix(hop.port) as postfix:
        postfix.install(daemon.start(), mode)
        postfix.start()
        assert postfix.submit(order(ODD) + b".a dot\r\n", SUE) == 250
        postfix.sendmail(b"From: cron@example.com\nSubject: No date\n\nDone.\n", "ann@example.org")
        for recipient in (SUE, "ann@example.org"):
            assert keys.dkimpy_verifies(hop.wait_for(recipient).data, keys.records("example.com"))

        answer = ham(author=SUE, headers=ANSWER + ODD, body=".a dot")
        names = [b"from", b"cc", b"x-odd"]
        answer = keys.sign(answer, "supplier.example", canonicalize=(b"simple",) * 2, include_headers=names)
        assert postfix.send(answer, client="192.0.2.7") == 250
        delivered = hop.wait_for("bob@example.com").data
    assert re.findall(rb"(spf|dkim|dmarc)=(\w+)", delivered) == [
        (b"spf", b"pass"),
        (b"dkim", b"pass"),
        (b"dmarc", b"none"),
    ]
    (event,) = until(lambda: daemon.installation.store.history.search(recipient="bob@example.com"))
    assert (event.findings.reply, event.findings.correspondent, event.reasons[0][0]) == (
        True,
        True,
        "CORRESPONDENT_REPLY",
    )
