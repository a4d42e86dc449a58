import email
import random
import re

import pytest

from hamgate.daemon.core import stamp
from hamgate.daemon.core.disposition import SPAMD
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.pipeline.screener import Screener
from hamgate.daemon.pipeline.settling import settle
from tests.support.daemon import split_stamp
from tests.support.messages import ham, spam

VERDICTS = ["X-Spam", "X-Spam-Status", "X-Spam-Flag", "X-Spam-Score", "X-Spam-Level", "X-Hamgate"]


@pytest.fixture
def stamped(make_daemon):
    def run(raw, **settings):
        screener = Screener(make_daemon(**settings).installation.settings)
        screened = screener.screen(Envelope(), raw)
        [delivery] = settle(screened, screener.settings, SPAMD).deliveries
        return b"".join(delivery.apply(raw))

    return run


def test_incoming_verdicts_are_renamed_and_one_set_is_written(stamped):
    forged = email.message_from_bytes(stamped(spam(headers="x-spam-status: No,\n\tscore=-9\n")))
    assert [value[:4] for value in forged.get_all("X-Spam-Status")] == ["Yes,"]
    assert forged["X-Original-x-spam-status"].startswith("No")
    flagged = email.message_from_bytes(
        stamped(ham(headers="X-Spam-Flag: YES\nX-Spam-Flag: YES\nX-Spam: Yes\n"))
    )
    assert (flagged["X-Spam-Flag"], flagged["X-Spam"]) == (None, None)


def test_no_word_of_the_message_reaches_our_headers(stamped):
    headers, _ = split_stamp(stamped(ham("Your eyes", "eyes " * 50), thresholds={"tag": 0.99}))
    assert re.fullmatch(r"No, score=-?\d+\.\d required=5\.0", headers["X-Spam-Status"])
    assert "yes" not in str(headers).lower()


@pytest.mark.parametrize("action", ["tag", "quarantine", "reject"])
def test_every_spam_band_carries_the_flag(stamped, action):
    thresholds = {"tag": None, "quarantine": None, action: 0}
    headers, rest = split_stamp(stamped(ham("Hi"), thresholds=thresholds, subject_tag="[SPAM]"))
    assert (headers["X-Spam-Flag"], headers["X-Spam"]) == ("YES", "Yes") and float(
        headers["X-Spam-Score"]
    ) >= 5
    assert headers["X-Hamgate"].endswith(f"action={action}") and b"\r\nSubject: [SPAM] Hi\r\n" in rest


def test_our_own_marks_do_not_change_the_score(stamped):
    settings = {"thresholds": {"tag": 0}, "subject_tag": "[SPAM]"}
    once = stamped(ham(), **settings)
    twice = stamped(once, **settings)
    assert split_stamp(once)[0]["X-Hamgate"].split(";")[0] == split_stamp(twice)[0]["X-Hamgate"].split(";")[0]
    assert twice.count(b"[SPAM]") == 1


def test_points_are_five_at_the_threshold_and_agree_with_the_verdict():
    assert stamp.points(0.9, 0.9, True) == 5.0
    assert stamp.points(0.8999999, 0.9, False) == 4.9
    assert (stamp.points(0.0, 0.9, True), stamp.points(1.0, 0.9, False)) == (5.0, 4.9)
    assert stamp.points(0.5, 0.9, False) == 2.8


def test_stamping_changes_only_the_names_of_verdict_headers():
    rng = random.Random(3)
    atoms = [*(name.encode() for name in VERDICTS), b"x-SPAM-flag", b"X-Spam-Report", b"To", b"a", b"\xff"]
    atoms += [b":", b": ", b" :", b"\r\n", b"\r\n", b"\n", b"\r", b" ", b"\t"]
    names = {name.lower().encode() for name in VERDICTS}
    for _ in range(20_000):
        raw = b"".join(rng.choices(atoms, k=rng.randrange(25)))
        ours, *blocks, body = stamp.stamp(raw, "X-Hamgate: ours\r\n")
        head = b"".join(blocks)
        assert ours == b"X-Hamgate: ours\r\n" and head.replace(b"X-Original-", b"") + body == raw
        assert not body or bytes(body).startswith((b"\n", b"\r\n"))
        assert not re.search(rb"(^|\n)\r?\n", head)
        assert not names & {
            line.partition(b":")[0].rstrip().lower() for line in head.splitlines() if b":" in line
        }


def test_a_header_is_edited_the_same_in_blocks_as_whole(monkeypatch):
    rng = random.Random(4)
    lines = [
        b"X-Spam: a",
        b"Subject: b",
        b"Authentication-Results: c",
        b" x-spam: folded",
        b"To: " + b"x-spam:" * 40,
    ]
    for _ in range(1000):
        raw = b"\r\n".join([*rng.choices(lines, k=20), b"", b"X-Spam: body"])
        stamped = stamp.stamp(raw, "X-Hamgate: ours\r\n", "[SPAM]", forged_results=(1, 3))
        whole = b"".join(stamped)
        with monkeypatch.context() as patch:
            patch.setattr(stamp, "_BLOCK_BYTES", rng.randrange(25, 60))
            assert b"".join(stamped) == whole


def test_results_fields_are_renamed_by_number_and_past_the_limit():
    raw = b"".join(b"Authentication-Results: %d\r\n" % number for number in range(1, 203)) + ham()
    renamed = email.message_from_bytes(b"".join(stamp.stamp(raw, "", forged_results=(2,))))
    assert renamed.get_all("X-Original-Authentication-Results") == ["2", "201", "202"]
