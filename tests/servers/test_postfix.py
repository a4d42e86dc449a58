"""Postfix -> hamgate -> Postfix, set up by exactly what `hamgate setup postfix` prints."""

import re
from email import message_from_bytes

import pytest

from tests.support import dkim
from tests.support.extremes import of_size
from tests.support.messages import ham, spam
from tests.support.postfix import SIZE_LIMIT
from tests.support.waiting import until

AWKWARD = f".profile\n..x\n.\n{'a' * 1500}\ntrailing space \nGrüße"
TAG_ONLY = {"tag": 1, "quarantine": None}


def test_mail_flows_and_signatures_survive_relay_and_release(postfix, make_filter, hop, mode):
    daemon = make_filter(policy={"tagged@example.com": {"thresholds": TAG_ONLY}}).start()
    postfix.shell("postconf -e 'virtual_alias_maps = inline:{ team@example.com=cy@example.com }'")
    postfix.install(daemon, mode)
    postfix.start()
    good, bad = dkim.sign(ham(body=AWKWARD)), dkim.sign(spam(body=AWKWARD), "example.net")

    assert postfix.send(good, ["bob@example.com", "team@example.com"]) == 250
    arrived = hop.wait_for("bob@example.com").data
    assert arrived.endswith(good) and dkim.verifies(arrived)
    assert message_from_bytes(arrived)["X-Spam-Status"].startswith("No")
    assert hop.wait_for("cy@example.com").data == arrived
    assert re.search(r"from-hamgate/smtpd.*orig_client=unknown\[127.0.0.1\]", postfix.log), "no XFORWARD"

    assert postfix.send(bad, ["held@example.com", "tagged@example.com"]) == 250
    tagged = hop.wait_for("tagged@example.com").data
    assert message_from_bytes(tagged)["X-Spam-Flag"] == "YES" and dkim.verifies(tagged)
    [row] = daemon.json("quarantine", "list")
    assert not hop.to("held@example.com")
    daemon.run("quarantine", "release", row["id"])
    released = hop.wait_for("held@example.com").data
    assert released.endswith(bad) and dkim.verifies(released) and b"X-Spam-Flag" not in released
    assert not dkim.verifies(released.replace(b"..x", b".x"))

    with postfix.smtp() as client:
        options = ["NOTIFY=SUCCESS,FAILURE", "ORCPT=rfc822;old@example.com"]
        client.sendmail("ann@example.org", "dsn@example.com", ham(), ["RET=HDRS", "ENVID=e1"], options)
    notified = hop.wait_for("dsn@example.com")
    assert {b"RET=HDRS", b"ENVID=e1"} <= set(notified.mail.split())
    assert {option.encode() for option in options} <= set(notified.rcpts[0].split())

    assert "warning" not in postfix.log

    largest = _largest_that_postfix_takes(postfix)
    assert hop.wait_for("large@example.com").data.endswith(largest[largest.index(b"\r\n\r\n") :])
    postfix.drain()
    assert not hop.to("ann@example.org")
    findings = daemon.json("doctor", env=postfix.env)
    assert f"{SIZE_LIMIT} bytes" in next(f["text"] for f in findings if f["check"] == "size")


def _largest_that_postfix_takes(postfix):
    """To within less than our headers add."""
    for size in range(SIZE_LIMIT, 0, -100):
        if postfix.send(raw := of_size(size), "large@example.com") == 250:
            return raw
    raise AssertionError("it takes nothing")


def test_one_line_backs_it_out_even_with_mail_waiting(postfix, make_filter, hop, mode):
    back_out = postfix.install(make_filter(domains=["example.com"]), mode)
    postfix.start()
    if mode == "--after-queue":
        assert postfix.send(ham(), "waiting@example.com") == 250
        until(lambda: "status=deferred" in postfix.log, "the deferral")
    else:
        assert postfix.send(ham(), "waiting@example.com") == 451
    postfix.shell(back_out)
    if mode == "--before-queue":
        until(lambda: postfix.send(ham(), "waiting@example.com") == 250, "the reload")
    assert b"X-Hamgate" not in hop.wait_for("waiting@example.com").data


def test_before_the_queue_spam_is_refused_and_submission_is_left_alone(postfix, make_filter, hop):
    daemon = make_filter(thresholds={"tag": 1, "quarantine": 1, "reject": 1}).start()
    postfix.install(daemon, "--before-queue")
    postfix.start()
    assert postfix.send(spam()) == 550
    assert postfix.send(spam(), port=postfix.submission_port) == 250
    assert b"X-Hamgate" not in hop.wait_for("bob@example.com").data
    postfix.drain()
    assert len(hop.messages) == 1


def test_the_bot_is_reached_from_every_port(postfix, make_filter, mode):
    daemon = make_filter(domains=["example.com"]).start()
    postfix.shell("postconf -e 'relay_recipient_maps = inline:{ bob@example.com=ok }'")
    postfix.install(daemon, mode)
    postfix.start()
    assert postfix.send(ham(), "nobody@example.com") == 550
    for port in postfix.port, postfix.submission_port:
        assert postfix.send(ham(body="help"), "hamgate@example.com", port=port) == 250
    until(lambda: daemon.log.count("mail for the bot") == 2, "both letters")


def test_the_script_finds_port_25_and_can_be_run_again(postfix, make_filter):
    """Postfix is not started here."""
    daemon = make_filter(domains=["example.com"])
    after, before = (
        daemon.run("setup", "postfix", mode).stdout for mode in ("--after-queue", "--before-queue")
    )
    assert "--service" in postfix.shell(after, check=False).stderr
    postfix.shell(
        "postconf -M 'smtp/inet=smtp inet n - n - 1 postscreen' 'smtpd/pass=smtpd pass - - n - - smtpd'"
    )
    postfix.shell(after)
    first = postfix.shell("postconf -n; postconf -M").stdout
    assert postfix.shell("postconf -Ph smtpd/pass/content_filter").stdout.startswith("hamgate:")
    postfix.shell(before)
    assert "content_filter" not in postfix.shell("postconf -M smtpd/pass").stdout
    postfix.shell(after)
    assert postfix.shell("postconf -n; postconf -M").stdout == first


@pytest.mark.parametrize(
    ("setting", "option", "cause"),
    [
        ("content_filter = amavis:[127.0.0.1]:10024", "--after-queue", "Remove content_filter"),
        ("smtpd_milters = unix:/run/opendkim.sock", "--before-queue", "smtpd_milters would see no message"),
    ],
)
def test_another_filter_is_never_switched_off(postfix, make_filter, setting, option, cause):
    before = postfix.shell(f"postconf -e '{setting}'; postconf -M").stdout
    script = make_filter().run("setup", "postfix", option, "--service", postfix.service).stdout
    done = postfix.shell(script, check=False)
    assert done.returncode == 1 and cause in done.stderr
    assert postfix.shell("postconf -M").stdout == before
