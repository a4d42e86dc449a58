"""Recognising near copies, within bounds."""

import random

import numpy as np

from hamgate.models import memory
from hamgate.models.columns import SIGNAL_COLUMN
from hamgate.models.memory import BINS, SITE, LabelMemory, Remembered, signature
from tests.models.invented import example
from tests.support.messages import ham


def words(draw, count):
    return ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(count)]


def row(text, author="ann@example.org"):
    return example(ham("", text, author), True).row


def test_signatures_estimate_the_share_of_common_grams():
    draw, errors = random.Random(0), []
    for _ in range(100):
        common = words(draw, draw.randrange(1, 100))
        first, second = (row(" ".join(common + words(draw, 100 - len(common)))) for _ in range(2))
        share = len(np.intersect1d(first.text, second.text)) / len(np.union1d(first.text, second.text))
        errors.append((signature(first) == signature(second))[:BINS].mean() - share)
    assert abs(np.mean(errors)) < 0.02 and np.abs(errors).max() < 0.25


def test_a_short_text_is_a_copy_only_from_the_same_author():
    known = LabelMemory.of([Remembered(SITE, 7, True, signature(row("Thanks")))])
    assert [
        known.recall(row("Thanks", author), SITE) for author in ("ann@example.org", "bob@example.org")
    ] == [(7, True), None]


def test_each_scope_and_the_whole_keep_their_newest_labels(monkeypatch):
    monkeypatch.setattr(memory, "MAX_OWN_LABELS", 2)
    monkeypatch.setattr(memory, "MAX_LABELS", 4)
    scopes = ["cy", "bob", SITE, "ann", "ann", "ann"]
    entries = [Remembered(scope, n, n % 2 == 0, signature(row("Hello"))) for n, scope in enumerate(scopes)]
    grown = LabelMemory.of()
    for entry in entries:
        grown = grown.adding(entry)
    for found in grown, LabelMemory.of(entries):
        assert list(zip(found.scopes, found.labels, strict=True)) == [
            (SITE, 2),
            ("ann", 4),
            ("ann", 5),
            ("bob", 1),
        ]
        assert (found.recall(row("Hello"), "ann"), found.recall(row("Hello"), "cy")) == ((5, False), None)


def test_a_forgery_is_no_copy_of_the_good_mail_that_it_imitates():
    genuine = row(" ".join(words(random.Random(0), 50)))
    known = LabelMemory.of([Remembered(SITE, 7, False, signature(genuine))])
    forged = genuine._replace(signals=[SIGNAL_COLUMN["DMARC_FAIL"]])
    assert [known.recall(each, SITE) for each in (genuine, forged)] == [(7, False), None]
