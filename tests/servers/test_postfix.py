"""Postfix -> hamgate -> Postfix, set up by exactly what `hamgate setup postfix` prints."""

import re
from email import message_from_bytes

import pytest

from hamgate.daemon.admin.doctor import probe
from hamgate.daemon.config.values import Endpoint
from tests.support import dkim
from tests.support.extremes import of_size
from tests.support.messages import ham, spam
from tests.support.postfix import SIZE_LIMIT
from tests.support.waiting import free_port, until

AWKWARD = f".profile\n..x\n.\n{'a' * 1500}\ntrailing space \nGrüße"
TAG_ONLY = {"tag": 1, "quarantine": None}
PROXY_AND_MILTER = pytest.mark.parametrize("mode", ["--after-queue", "--milter"])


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
    assert arrived.count(b"X-Hamgate:") == 1
    if mode != "--milter":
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
    assert not hop.to("ann@example.org"), "something bounced"

    delivered = len(hop.messages)
    findings = {finding["check"]: finding for finding in daemon.json("doctor", env=postfix.env)}
    assert f"{SIZE_LIMIT} bytes" in findings["size"]["text"]
    assert findings["probe"]["level"] == "ok" and len(hop.messages) == delivered
    assert findings.keys().isdisjoint(["twice", "outgoing", "bounces"])

    daemon.run("setup", "dkim", "example.com", "--ed25519")
    letter = ham(author="bob@example.com")
    until(lambda: postfix.submit(letter) and b"DKIM-Signature" in hop.messages[-1].data, "the new key", 20)
    postfix.sendmail(letter, "local@example.org")
    assert postfix.submit(letter, "user@example.org") == 250
    for recipient in "local@example.org", "user@example.org":
        assert hop.wait_for(recipient).data.count(b"DKIM-Signature:") == 1

    if mode == "--milter":
        postfix.shell("postconf -e milter_macro_daemon_name=ORIGINATING; postfix reload")
        config, front = daemon.installation.config, Endpoint("127.0.0.1", postfix.port)
        until(lambda: "counted as outgoing" in probe.check(config, front, None).text, "the reload")


def _largest_that_postfix_takes(postfix):
    """To within less than our headers add."""
    for size in range(SIZE_LIMIT, 0, -100):
        if postfix.send(raw := of_size(size), "large@example.com") == 250:
            return raw
    raise AssertionError("it takes nothing")


@PROXY_AND_MILTER
def test_one_line_removes_all_that_was_added_and_names_the_mail_still_held(postfix, make_filter, hop, mode):
    postfix.shell(
        f"postconf -P {postfix.service}/smtpd_milters=; postconf -e 'transport_maps = inline:{{ a=b: }}'"
    )
    before, daemon = postfix.configuration, make_filter().start()
    back_out = postfix.install(daemon, mode)
    assert postfix.start().send(spam()) == 250
    [held] = until(daemon.held, "the spam")
    postfix.drain()
    daemon.kill()
    if mode == "--after-queue":
        assert postfix.send(ham(), "waiting@example.com") == 250
        until(lambda: "status=deferred" in postfix.log, "the deferral")
    else:
        assert postfix.send(ham(), "waiting@example.com") == 451
    assert held.id in postfix.shell(back_out).stdout
    assert postfix.configuration == before and not list(postfix.folder.glob("etc/*hamgate*"))
    if mode != "--after-queue":
        until(lambda: postfix.send(ham(), "waiting@example.com") == 250, "the reload")
    assert b"X-Hamgate" not in hop.wait_for("waiting@example.com").data


@pytest.mark.parametrize("mode", ["--before-queue", "--milter"])
def test_spam_is_refused_but_never_that_of_sendmail(postfix, make_filter, hop, mode):
    daemon = make_filter(thresholds={"tag": 1, "quarantine": 1, "reject": 1}).start()
    postfix.install(daemon, mode)
    assert postfix.start().send(spam()) == 550
    postfix.sendmail(spam(), "cy@example.com")
    postfix.drain()
    assert (
        "status=bounced" not in postfix.log
        and "milter-reject: END-OF-MESSAGE from localhost" not in postfix.log
    )
    assert not hop.to("bob@example.com") and (hop.to("cy@example.com") or daemon.held())


@PROXY_AND_MILTER
def test_mail_for_a_removed_mailbox_stays_held_and_goes_to_the_admins_digest(postfix, make_filter, hop, mode):
    def mailboxes(*names):
        table = ", ".join(f"{name}@example.com=ok" for name in names)
        postfix.shell(f"postconf -e 'relay_recipient_maps = inline:{{ {table} }}'")

    mailboxes("postmaster", "anna", "carl")
    postfix.install(daemon := make_filter().start(), mode)
    assert postfix.start().send(spam("For two leavers"), ["anna@example.com", "carl@example.com"]) == 250
    until(lambda: len(daemon.held()) == 2, "the spam")
    mailboxes("postmaster")
    postfix.shell("postfix reload")
    until(lambda: postfix.send(ham(), "anna@example.com") == 550, "the reload")
    postfix.drain()
    hop.messages.clear()

    assert daemon.run("quarantine", "release", daemon.held()[0].id, check=False).returncode == 1
    daemon.run("digest", check=False)
    assert b"For two leavers" in hop.wait_for("postmaster@example.com").data
    postfix.drain()
    assert len(daemon.held()) == 2 and [message.to for message in hop.messages] == [
        ["postmaster@example.com"]
    ]


@PROXY_AND_MILTER
def test_the_bot_is_reached_from_every_port(postfix, make_filter, mode):
    daemon = make_filter().start()
    postfix.shell("postconf -e 'relay_recipient_maps = inline:{ bob@example.com=ok }'")
    postfix.install(daemon, mode)
    postfix.start()
    assert postfix.send(ham(), "nobody@example.com") == 550
    for port in postfix.port, postfix.submission_port:
        assert postfix.send(ham(body="help"), "hamgate@example.com", port=port) == 250
    postfix.sendmail(ham(body="help"), "hamgate-ham@example.com")
    until(lambda: len(re.findall("mail for the bot from <[^>]*>\n", daemon.log)) == 3, "the letters")


def test_the_script_finds_port_25_and_can_be_run_again_in_any_mode(postfix, make_filter):
    """Postfix is not started here."""
    daemon = make_filter()
    after, before, milter = (
        daemon.run("setup", "postfix", mode).stdout
        for mode in ("--after-queue", "--before-queue", "--milter")
    )
    assert "--service" in postfix.shell(after, check=False).stderr
    postfix.shell(
        "postconf -M 'smtp/inet=smtp inet n - n - 1 postscreen' 'smtpd/pass=smtpd pass - - n - - smtpd'"
        " 'submission/inet=submission inet n - n - - smtpd -o smtpd_milters='"
        "; postconf -P submission/inet/milter_macro_daemon_name=ORIGINATING"
    )
    postfix.shell(after)
    first = postfix.configuration
    assert postfix.shell("postconf -Ph smtpd/pass/content_filter").stdout.startswith("hamgate:")
    assert "inet:" in postfix.shell("postconf -Pxh submission/inet/smtpd_milters").stdout
    postfix.shell(before)
    assert "content_filter" not in postfix.shell("postconf -M smtpd/pass").stdout
    postfix.shell(after)
    assert postfix.configuration == first
    postfix.shell(milter)
    assert "-o" not in postfix.shell("postconf -M smtpd/pass").stdout


def test_the_script_stops_and_changes_nothing_where_it_would_break_something(postfix, make_filter):
    daemon, etc = make_filter(next_hop=f"smtp://127.0.0.1:{(back := free_port())}"), postfix.folder / "etc"
    (etc / "harmless").write_text("# a.example HOLD\nb.example REJECT the filter will discard this\n")
    (etc / "access").write_text("b.example OK\r\nc.example\tdiscard silently\r\n")
    (etc / "patterns").write_text("/^a b@/ HOLD\n")
    postfix.shell(f"postmap {etc}/access {etc}/harmless")
    scripts = {
        mode: daemon.run("setup", "postfix", f"--{mode}", "--service", postfix.service).stdout
        for mode in ("after-queue", "before-queue", "milter")
    }
    on_a_socket = make_filter(milter={"listen": "unix:/run/hamgate/milter"})
    scripts["socket"] = on_a_socket.run("setup", "postfix", "--service", postfix.service).stdout
    check = "postconf -e 'smtpd_sender_restrictions = check_sender_access"
    original = {file: file.read_text() for file in etc.glob("*.cf")}
    for mode, change, cause in (
        ("after-queue", "postconf -e content_filter=amavis:[127.0.0.1]:10024", "Remove content_filter"),
        ("milter", "postconf -e milter_macro_daemon_name=ORIGINATING", "outgoing"),
        ("milter", f"postconf -P {postfix.service}/milter_macro_daemon_name=ORIGINATING", "outgoing"),
        ("socket", "postconf -F cleanup/unix/chroot=y", "chroot"),
        ("milter", "postconf -e receive_override_options=no_milters", "Remove receive_override_options"),
        ("before-queue", "postconf -e smtpd_milters=unix:/run/opendkim.sock", "would see no message"),
        ("before-queue", f"{check} hash:$config_directory/access'", "c.example"),
        ("before-queue", f"{check} regexp:{etc}/patterns'", "HOLD"),
        ("before-queue", f"{check} inline:{{ a.example=DISCARD }}'", "DISCARD"),
        ("after-queue", f"postconf -M 'localhost:{back}/inet=localhost:{back} inet n - n - - smtpd'", "port"),
        ("milter", f"postconf -M '{daemon.port}/inet={daemon.port} inet n - n - - smtpd'", "port"),
    ):
        postfix.shell(change)
        before = [file.read_text() for file in original]
        done = postfix.shell(scripts[mode], check=False)
        assert done.returncode == 1 and cause in done.stderr, change
        assert [file.read_text() for file in original] == before
        for file, text in original.items():
            file.write_text(text)
    postfix.shell(f"{check} hash:{etc}/harmless'")
    postfix.shell(scripts["before-queue"])
