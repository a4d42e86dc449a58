"""The spamd listener, as Debian's spamc and plain sockets see it."""

import re
import socket
import subprocess
import sys
import zlib
from contextlib import closing

import pytest

from tests.support import needs
from tests.support.daemon import Daemon, split_stamp
from tests.support.extremes import MESSAGES, of_size
from tests.support.messages import ham, spam
from tests.support.waiting import free_port, until

ONLY_GTUBE = {"tag": 1, "quarantine": 1}


class Spamd(Daemon):
    def __init__(self, folder, open_learning=False, **settings):
        self.spamd_port = free_port()
        usual = {"thresholds": ONLY_GTUBE, "domains": ["example.com"], "listen": None}
        spamd = {"listen": self.spamd_port, "open_learning": open_learning}
        super().__init__(folder, **{**usual, **settings}, spamd=spamd)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.close()

    def spamc(self, raw, *options):
        command = [needs.program("spamc"), "-F", "/dev/null", "-d", "127.0.0.1", "-p", str(self.spamd_port)]
        done = subprocess.run([*command, "-s", "99000000", *options], input=raw, capture_output=True)
        return done.returncode, done.stdout

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.spamd_port), timeout=60)

    def ask(self, head, body=b""):
        with self.connect() as client:
            client.sendall(f"{head}\r\nContent-length: {len(body)}\r\n\r\n".encode() + body)
            return client.makefile("rb").read()


@pytest.fixture(scope="module")
def spamd(tmp_path_factory):
    policy = {"picky@example.com": {"block": ["example.org"]}}
    with Spamd(tmp_path_factory.mktemp("spamd"), policy=policy) as daemon:
        yield daemon


def test_spamc_gets_each_kind_of_verdict(spamd):
    assert spamd.spamc(b"", "-K")[0] == 0
    assert spamd.spamc(spam(), "-c") == (1, b"5.0/5.0\n")
    code, score = spamd.spamc(ham(), "-c")
    assert code == 0 and float(score.split(b"/")[0]) < 5
    assert spamd.spamc(spam(), "-y") == (0, b"GTUBE")
    assert b"GTUBE" in spamd.spamc(spam(), "-r")[1] and spamd.spamc(ham(), "-r") == (0, b"")
    assert re.match(
        rb"\S+/5.0\nprobability=0\.\d+; id=\w+; model=\S+; action=deliver\n", spamd.spamc(ham(), "-R")[1]
    )
    assert [spamd.spamc(raw, "-E")[0] for raw in (ham(), spam())] == [0, 1]


@pytest.mark.parametrize("option", ["-x", "--headers"])
@pytest.mark.parametrize("end", [b"\r\n", b"\n"])
def test_spamc_gets_the_message_back_unchanged(spamd, option, end):
    raw = spam(body=".\nGrüße\n\nFrom here", headers="X-Spam-Flag: NO\n").replace(b"\r\n", end)
    postmark = b"From ann@example.org Mon Jan  4 10:00:00 2027\n"
    code, out = spamd.spamc(postmark + raw, option)
    assert code == 0 and out.startswith(postmark) and (b"\r" in out) == (end == b"\r\n")
    ours, rest = split_stamp(out.removeprefix(postmark))
    assert ours["X-Spam-Flag"] == "YES" and rest == b"X-Original-" + raw


def test_headers_are_cut_where_spamc_joins_the_body(spamd):
    for raw in b"Subject: a\n\r\nfirst\n\nsecond\n", b"\nfirst\n\nsecond\n", b"Subject: only\n":
        assert spamd.spamc(raw, "--headers")[1].endswith(raw)
    assert spamd.ask("HEADERS SPAMC/1.5", ham()).endswith(b"Subject: Lunch on Friday\r\n\r\n")


def test_reports_and_symbols_hold_no_text_from_the_message(spamd):
    raw = ham("Zebra yes", "zebra eyes click here for free money " * 9)
    for option in "-R", "-y":
        assert not re.search(rb"(?i)zebra|eyes|click here", spamd.spamc(raw, option)[1])


def test_a_report_adds_up_to_the_score(spamd):
    raw = ham(
        "WIN NOW!!!", "<a href='http://192.0.2.1/'>bank.example.com</a>", headers="Content-Type: text/html\n"
    )
    score, _, *rows = spamd.spamc(raw, "-R")[1].decode().splitlines()
    assert len(rows) > 1
    assert sum(float(row.split()[0]) for row in rows) == pytest.approx(float(score.split("/")[0]))


def test_compressed_and_old_requests(spamd):
    """Debian builds spamc without -z."""
    raw = spam(body="word " * 100_000).replace(b"\r\n\r\n", b"\r\n\r\n" + spam()[-72:], 1)
    reply = spamd.ask("PROCESS SPAMC/1.5\r\nCompress: zlib", zlib.compress(raw, 3))
    assert b"Spam: True ; 5.0 / 5.0\r\n" in reply and reply.endswith(raw)
    with spamd.connect() as client:
        client.sendall(b"CHECK SPAMC/1.0\r\n" + spam())
        client.shutdown(socket.SHUT_WR)
        assert client.makefile("rb").read() == b"SPAMD/1.1 0 EX_OK\r\nSpam: True ; 5.0 / 5.0\r\n\r\n"
    assert spamd.ask("SKIP SPAMC/1.5") == b""


def test_each_user_has_their_own_policy(spamd):
    assert [spamd.spamc(ham(), "-c", "-u", user)[0] for user in ("picky", "Picky+x@example.com", "bob")] == [
        1,
        1,
        0,
    ]
    assert b"on the block list" in spamd.spamc(ham(), "-R", "-u", "picky")[1]
    assert spamd.spamc(b"X-Envelope-To: picky@example.com\n" + ham(), "-c")[0] == 1
    assert spamd.spamc(b"X-Envelope-To: picky@example.com, bob@example.com\n" + ham(), "-c")[0] == 0


def test_spamass_milters_later_recipients_count_and_the_mildest_decides(spamd):
    first = b"X-Envelope-From: <ann@example.org>\r\nX-Envelope-To: <picky@example.com>\r\n"
    received = (
        b"Received: from a (b)\r\n\tby mx (8/8) with SMTP id 1;\r\n\tMon, 04 Jan 2027 10:00:00 +0000\r\n"
    )
    later, raw = b"X-Envelope-To: <easy@example.com>\r\n", ham("To two")
    request = first + received + b"\t(envelope-from <ann@example.org>);\r\n" + later + raw
    assert b"Spam: False" in spamd.ask("CHECK SPAMC/1.5\r\nUser: default@example.com", request)
    events = until(
        lambda: [x for x in spamd.installation.store.history.search() if x.subject == "To two"], "rows"
    )
    assert {event.recipient for event in events} == {"picky@example.com", "easy@example.com"}
    # Under any other Received field, such as Exim's, the sender wrote it.
    assert b"Spam: True" in spamd.ask("CHECK SPAMC/1.5", first + received + later + raw)


def test_tell_needs_the_secret(spamd):
    tell, store = "TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: spam\r\nUser: bob", spamd.installation.store
    raw = ham("Kites", "Kites and string")
    for header in "", "\r\nSecret: guess", "\r\nSecret: é":
        assert spamd.ask(tell + header, raw).startswith(b"SPAMD/1.0 77 EX_NOPERM")
    assert store.labels.recent() == []
    assert b"DidSet: local" in spamd.ask(f"{tell}\r\nSecret: {store.shared.secret('tell')}", raw)
    assert b"EX_NOPERM" in spamd.ask("TELL SPAMC/1.5\r\nRemove: local\r\nUser: bob", raw)
    assert [label.reporter for label in store.labels.recent()] == ["bob@example.com"]


@pytest.mark.parametrize("name", MESSAGES)
def test_extreme_messages_get_a_verdict(spamd, name):
    assert b"\r\nSpam: False ; " in spamd.ask("REPORT SPAMC/1.2", MESSAGES[name]())


def test_tell_changes_the_next_verdict_and_can_be_taken_back(tmp_path):
    raw = ham("Lamps", "Lamps and rugs at half price")
    with Spamd(tmp_path, open_learning=True) as spamd:

        def probability():
            return float(re.search(rb"probability=([\d.]+)", spamd.spamc(raw, "-R", "-u", "bob")[1])[1])

        before = probability()
        assert b"successfully" in spamd.spamc(raw, "-L", "spam", "-u", "bob")[1]
        assert probability() > before
        assert b"already" in spamd.spamc(raw, "-L", "spam", "-u", "bob")[1]
        assert [label.reporter for label in spamd.installation.store.labels.recent()] == ["bob@example.com"]
        assert b"already" in spamd.spamc(raw, "-L", "forget", "-u", "eve")[1]
        assert b"successfully" in spamd.spamc(raw, "-L", "forget", "-u", "bob")[1]
        assert probability() == before
        assert b"must be spam or ham" in spamd.ask("TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: x", raw)
        assert b"DidSet: local" in spamd.ask("TELL SPAMC/1.5\r\nSet: local\r\nMessage-class: ham", raw)
        assert spamd.installation.store.labels.recent()[0].reporter == "spamd", "never the admin"


def test_shadow_mode_records_and_changes_nothing(tmp_path):
    raw = spam(headers="X-Spam-Status: No\n")
    with Spamd(tmp_path, shadow=True, subject_tag="[SPAM]") as spamd:
        assert spamd.spamc(raw, "-c") == (0, b"0.0/5.0\n")
        assert spamd.spamc(raw, "-y") == spamd.spamc(raw, "-r") == (0, b"")
        ours, rest = split_stamp(spamd.spamc(raw)[1])
        assert list(ours) == ["X-Hamgate"] and rest == raw
        assert until(spamd.installation.store.history.search, "the history")[0].action == "quarantine"


@pytest.mark.parametrize(
    ("choice", "expected"), [("deliver", b"probability=unscored"), ("defer", b"75 EX_TEMPFAIL")]
)
def test_when_scoring_fails(tmp_path, choice, expected):
    broken = (
        "from hamgate import models; from hamgate.daemon.cli import main\n"
        "models.Model.score = lambda self, mail: models.Score(1 / (mail.subject != 'Trap'), ())\nmain()"
    )
    with closing(Spamd(tmp_path, scoring={"on_failure": choice})) as spamd:
        spamd.start([sys.executable, "-P", "-c", broken])
        assert expected in spamd.ask("PROCESS SPAMC/1.5", ham("Trap"))
        assert spamd.spamc(spam(), "-c")[0] == 1


def test_limits(tmp_path):
    limits = {"message_size": "1 MB", "memory": "1 MB", "idle_seconds": 3, "connections": 3}
    with Spamd(tmp_path, limits=limits) as spamd:
        large = of_size(8 << 20)
        assert spamd.spamc(large) == (0, large), "spamc passes it on unscanned"
        assert b"65 EX_DATAERR The message is over the size limit" in spamd.ask("CHECK SPAMC/1.5", large)
        with spamd.connect() as slow:
            slow.sendall(b"CHECK SPAMC/1.5\r\n\r\n" + of_size(900_000))
            for _ in range(5):  # by the last answer, all of it has been read
                spamd.ask("PING SPAMC/1.5")
            assert b"Too much mail" in spamd.ask("CHECK SPAMC/1.5", of_size(500_000))
            assert spamd.spamc(spam(), "-c")[0] == 1
            assert b"75 EX_TEMPFAIL The request took too long" in slow.makefile("rb").read()
        assert b"EX_OK" in spamd.ask("CHECK SPAMC/1.5", of_size(1 << 20))
        with spamd.connect(), spamd.connect(), spamd.connect(), spamd.connect() as extra:
            assert b"Too many connections" in extra.recv(200)
        with spamd.connect():
            assert spamd.stop() == 0
        assert "Traceback" not in spamd.log
