"""What the milter does with a message, seen from the mail server's side."""

import email

import pytest

from tests.support.daemon import split_stamp
from tests.support.messages import ham, spam
from tests.support.milter import SENDMAIL, Milter, Result, strings
from tests.support.waiting import until

LOCAL = {"client": "127.0.0.1"}


def held(site):
    return sorted(row.recipient for row in site.held())


@pytest.mark.parametrize("version", [2, 6])
def test_good_mail_gains_only_our_fields(site, version):
    raw = ham(headers="X-Folded: one\n\ttwo\nX-Empty: \n", body=".\n" + "long " * 30_000)
    with Milter(site.milter_port, version) as milter:
        result = milter.send(raw, **LOCAL)
    ours, rest = split_stamp(result.data)
    assert (result.code, result.recipients, rest) == (250, ["bob@example.com"], raw)
    assert ours["X-Spam-Status"].startswith("No") and ours["X-Hamgate"].endswith("action=deliver")


def test_tagged_mail_has_its_subject_marked_and_forged_verdicts_renamed(milter):
    raw = spam("Offer", headers="X-Spam-Flag: NO\nX-A: 1\nx-spam-flag: no,\n really\nX-Hamgate: fine\n")
    tagged = email.message_from_bytes(milter.send(raw, "tom@tagged.example", **LOCAL).data)
    assert (tagged["Subject"], tagged.get_all("X-Spam-Flag")) == ("[SPAM] Offer", ["YES"])
    assert tagged.get_all("X-Original-X-Spam-Flag") == ["NO", "no,\r\n really"]
    assert len(tagged.get_all("X-Hamgate")) == 1


def test_mail_held_for_everyone_is_discarded_and_a_retry_holds_no_second_copy(site, milter):
    raw = spam()
    assert [milter.send(raw, **LOCAL) for _ in range(2)] == [Result(250)] * 2
    [row] = site.held()
    assert site.installation.store.quarantine.raw(row) == raw


def test_mail_held_for_some_goes_on_to_the_others(site, milter):
    result = milter.send(spam(), ["bob@example.com", "tom@tagged.example", "rex@rejected.example"], **LOCAL)
    assert result.recipients == ["tom@tagged.example"]
    assert held(site) == ["bob@example.com", "rex@rejected.example"]


def test_one_copy_takes_the_mildest_verdict(milter):
    result = milter.send(spam(), ["tom@tagged.example", "len@lenient.example"], **LOCAL)
    assert len(result.recipients) == 2 and "X-Spam-Flag" not in split_stamp(result.data)[0]


def test_mail_is_rejected_only_if_it_is_rejected_for_everyone(site, milter):
    assert milter.send(spam(), "rex@rejected.example", **LOCAL) == Result(550)
    assert held(site) == []
    assert milter.send(spam(), ["rex@rejected.example", "hamgate@example.com"], **LOCAL) == Result(250)
    assert held(site) == ["rex@rejected.example"]


def test_mail_from_the_sendmail_command_is_never_refused(milter):
    everyone = [f"rex{number}@rejected.example" for number in range(8)]
    result = milter.send(spam(), everyone, **SENDMAIL)
    assert (result.code, result.refused) == (250, {})


def test_the_bot_takes_its_mail_and_the_others_keep_theirs(site, milter):
    raw, to = ham("help", "help", author="eve@example.com"), ["hamgate@example.com", "bob@example.com"]
    result = milter.send(raw, to, "eve@example.com", login="eve@example.com", **LOCAL)
    assert result.recipients == ["bob@example.com"]
    site.hop.wait_for("eve@example.com")


def test_a_release_repeats_the_envelope_even_of_an_odd_address(site, milter):
    milter.connect(**LOCAL)
    milter.event(b"M", strings("<seller@example.net>", "ENVID=7"))
    milter.event(b"R", strings("<odd (Odd)>", "NOTIFY=NEVER"), rcpt_addr="odd@example.com")
    assert milter.content(raw := spam(), ["odd (Odd)"]) == Result(250)
    site.run("quarantine", "release", site.held()[0].id)
    got = site.hop.wait_for("odd@example.com")
    assert (got.mail, got.rcpts) == (b"<seller@example.net> ENVID=7", [b"<odd@example.com> NOTIFY=NEVER"])
    assert split_stamp(got.data)[1] == raw


def test_a_recipient_whom_postfix_could_not_delete_is_refused(milter):
    odd = ["<bob@example.com>", "team: bob@example.com;", "bob@example.com,", '(")<bob@example.com>(")']
    result = milter.send(ham(), ['"a<b"@example.com', *odd], **LOCAL)
    assert (result.recipients, result.refused) == (['"a<b"@example.com'], dict.fromkeys(odd, 501))


def test_the_history_has_each_recipients_outcome(site, milter):
    milter.send(spam(), ["h1@example.com", "h2@tagged.example"], **LOCAL)
    until(lambda: "h2@tagged.example" in site.log, "the log line")
    assert "to=<h1@example.com> action=quarantine outcome=held" in site.log
    assert "to=<h2@tagged.example> action=tag outcome=delivered" in site.log


def test_past_a_limit_the_reply_is_that_of_smtp_and_the_connection_goes_on(milter):
    everyone = [f"user{number}@example.com" for number in range(6)]
    result = milter.send(ham(), everyone, **LOCAL)
    assert (result.recipients, result.refused) == (everyone[:5], {everyone[5]: 452})
    assert milter.send(ham(body="a" * (1 << 20)), **LOCAL) == Result(552)
    assert milter.send(ham(headers="X-Spam: a\n" * 1001), **LOCAL) == Result(552)
    assert milter.send(ham(headers="X-Spam: a\n" * 1000), **LOCAL).data.count(b"X-Original-X-Spam:") == 1000
