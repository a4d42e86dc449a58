"""A firm with three domains, behind a real Postfix and Dovecot. No alias is repeated in hamgate's config."""

import email
import email.policy

from tests.bot.office import letter
from tests.support import needs
from tests.support.dovecot import dovecot
from tests.support.messages import spam
from tests.support.postfix import Postfix
from tests.support.waiting import free_port, until

DOMAINS = ["example.com", "example.net", "example.org"]
ANN, BOB, EVE, OUTSIDER = "ann@example.com", "bob@example.net", "eve@example.org", "friend@outside.example"
VIRTUAL = f"""
sales@example.com  {ANN}, {BOB}
team@example.net   {BOB}, {OUTSIDER}
@example.org       {EVE}
{EVE}              {EVE}
"""
HELD = {
    ANN: "Only for Ann",
    "sales@example.com": "For the sellers",
    "team@example.net": "For the team",
    "one@example.org": "First invented",
    "two@example.org": "Second invented",
}
READS = {
    ANN: {"Only for Ann", "For the sellers"},
    BOB: {"For the sellers", "For the team"},
    EVE: {"First invented", "Second invented"},
}


def inbox(server, person):
    with server.client(person) as imap:
        imap.select_folder("INBOX")
        found = imap.fetch(imap.search(), ["RFC822"])
    return [
        email.message_from_bytes(found[uid][b"RFC822"], policy=email.policy.default) for uid in sorted(found)
    ]


def set_up(postfix, lmtp_port):
    folder = postfix.folder / "etc"
    (folder / "virtual").write_text(VIRTUAL)
    (folder / "mailboxes").write_text("".join(f"{person} ok\n" for person in READS))
    postfix.shell(
        f"""set -e
        postconf -e relay_domains= 'virtual_mailbox_domains={" ".join(DOMAINS)}' \
          virtual_alias_maps=hash:{folder}/virtual virtual_mailbox_maps=hash:{folder}/mailboxes \
          virtual_transport=lmtp:inet:127.0.0.1:{lmtp_port} smtp_host_lookup=native lmtp_host_lookup=native
        postconf -M 'lmtp/unix=lmtp unix - - n - - lmtp'
        postmap {folder}/virtual {folder}/mailboxes"""
    )


def test_each_person_gets_one_digest_and_can_act_on_it_and_the_outsider_gets_none(make_daemon, hop):
    needs.root()
    port = free_port()
    lmtp = f"protocols = imap lmtp\nservice lmtp {{\n inet_listener {{\n port = {port}\n }}\n}}\n"
    with (
        dovecot(lmtp + "postmaster_address = postmaster@example.com") as server,
        Postfix(hop.port) as postfix,
    ):
        set_up(postfix, port)
        daemon = make_daemon(
            domains=DOMAINS,
            next_hop=f"smtp://127.0.0.1:{free_port()}",
            people={"postfix": str(postfix.folder / "etc")},
            thresholds={"tag": 1, "quarantine": 1},
        ).start()
        postfix.install(daemon)
        postfix.start()
        assert {postfix.send(spam(subject), to) for to, subject in HELD.items()} == {250}
        until(lambda: len(daemon.held()) == len(HELD), "the mail to be held")
        daemon.run("digest")
        postfix.drain()

        digests = {}
        for person, subjects in READS.items():
            [digests[person]] = inbox(server, person)
            text = digests[person].get_body(["plain"]).get_content()
            assert {subject for subject in HELD.values() if subject in text} == subjects
        assert hop.messages == []

        for person, digest in digests.items():
            bot = digest["From"].addresses[0].addr_spec
            assert postfix.send(letter("release 1 2", person, bot, answering=digest), bot, person) == 250
            until(lambda person=person: len(daemon.held(owner=person)) == 0, f"the releases of {person}")
        postfix.drain()
        for person, subjects in READS.items():
            released = [one["Subject"] for one in inbox(server, person) if one["Subject"] in HELD.values()]
            assert sorted(released) == sorted(subjects)
        [to_outsider] = hop.messages
        assert to_outsider.to == [OUTSIDER] and b"Subject: For the team" in to_outsider.data
