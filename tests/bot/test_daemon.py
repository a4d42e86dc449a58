"""The bot in a running daemon, with all mail going over SMTP."""

from hamgate.daemon.learning.samples import Lesson
from tests.bot.office import ADMIN, BOB, BOT, SETTINGS, SPAM_BOX, from_bot, letter, listed, text_of
from tests.support.daemon import send, split_stamp
from tests.support.messages import ham, spam
from tests.support.waiting import until

OFTEN = {"digest_schedule": "@every 1s"}


def nth_from_bot(hop, address, number):
    return until(lambda: from_bot(hop, address)[number - 1 :], f"the bot's mail to {address}")[0]


def test_held_digested_released_once_and_learned(make_daemon, hop):
    daemon = make_daemon(**SETTINGS, bot=OFTEN, block=["example.org"]).start()
    raw = ham("Minutes of the turnip committee", "We resolved to plant more.")
    assert daemon.send(raw) == 250
    digest = nth_from_bot(hop, BOB, 1)
    assert listed(digest) == ["Minutes of the turnip committee"]
    assert daemon.send(letter("release 1", answering=digest), BOT, BOB) == 250
    answer = nth_from_bot(hop, BOB, 2)
    assert daemon.installation.store.labels.counts() == (1, 0)
    assert daemon.send(letter("release 1", answering=digest), BOT, "") == 250
    assert daemon.send(letter("release 1", answering=answer), BOT, BOB) == 250
    nth_from_bot(hop, BOB, 3)
    assert [message.to for message in hop.messages] == [[BOB]] * 4
    assert [split_stamp(m.data)[1] for m in hop.messages if not m.mail.startswith(b"<>")] == [raw]


def test_owners_odd_subjects_and_a_digest_full_of_spam(make_daemon, hop):
    aliases = {"sales@example.com": BOB, "example.info": "example.com"}
    daemon = make_daemon(**SETTINGS, aliases=aliases).start()
    recipients = ["sales@example.com", "bob@example.info", "bob+shop@example.com", "BOB@Example.com"]
    odd = {
        "=?utf-8?b?8J+OiSBQYXJ0eQ==?=": "🎉 Party",
        "=?x-unknown?q?Caf=E9_open?=": "Caf\ufffd open",
        "<b>x</b> & https://evil.example": "<b>x</b> & https[:]//evil.example",
        "=?utf-8?q?a=0D=0ABcc:_x@example.net=00?=": "a Bcc: x@example.net",
        "": "(no subject)",
    }
    subjects = [*odd, *(f"FREE VIAGRA!!! You WON ${number},000,000" for number in range(25))]
    with daemon.smtp() as client:
        for number, subject in enumerate(subjects):
            assert send(client, spam(subject), recipients[number % 4]) == 250
        assert send(client, spam(headers="Message-ID: <[x]@\nFrom: a@\n"), "nobody@example.net") == 250
    assert daemon.json("digest") == [{"digests": 2, "messages": 31, "deferred": 0, "unowned": 0}]
    assert [message.to for message in hop.messages] == [[BOB], [ADMIN]]
    [digest], raw = from_bot(hop, BOB), hop.messages[0].data
    assert listed(digest) == [*odd.values(), *subjects[len(odd) :]]
    assert "&lt;b&gt;x&lt;/b&gt; &amp;" in text_of(digest, "html")
    assert "🎉 Party" in text_of(digest, "html")
    assert raw.isascii()
    assert max(map(len, raw.split(b"\r\n"))) < 998
    assert not digest.defects

    assert daemon.send(letter("", to=SPAM_BOX, attached=[raw]), SPAM_BOX, BOB) == 250
    assert daemon.send(letter("yes", answering=nth_from_bot(hop, BOB, 2)), BOT, BOB) == 250
    nth_from_bot(hop, BOB, 3)
    daemon.installation.learn([Lesson(raw, True), Lesson(raw, False)])
    assert daemon.installation.store.labels.counts() == (0, 0)


def test_with_two_nodes_each_person_gets_one_digest_and_one_answer(make_daemon, postgres, hop):
    url = postgres.new_database()
    nodes = [make_daemon(**SETTINGS, database=url, bot=OFTEN).start() for _ in range(2)]
    people = [f"person{number}@example.com" for number in range(20)]
    assert (nodes[0].send(spam(), people[:10]), nodes[1].send(spam(), people[10:])) == (250, 250)
    digests = [nth_from_bot(hop, person, 1) for person in people]
    for node, person, digest in zip(nodes, people, digests, strict=False):
        assert node.send(letter("why 1", person, answering=digest), BOT, person) == 250
        nth_from_bot(hop, person, 2)
    assert nodes[1].send(spam(), BOB) == 250
    nth_from_bot(hop, BOB, 1)  # A later run has served Bob alone.
    assert sorted(message.to[0] for message in hop.messages) == sorted([*people, *people[:2], BOB])
