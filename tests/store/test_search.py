"""Bloom filters make a search of the history faster, and never change its result."""

import random

import pytest

from hamgate.daemon.core.decision import Cause
from hamgate.daemon.store import bloom
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.schema import history
from hamgate.daemon.store.schema_console import bloom_cells

WORDS = ["invoice", "Grüße", "請求書", "50%_off", "ab", *(f"word{number}x" for number in range(300))]


@pytest.fixture
def store(make_daemon, database, monkeypatch):
    monkeypatch.setattr(bloom, "GROUP", 4)
    monkeypatch.setattr(bloom, "SPAN", 128)
    return make_daemon(database=database).installation.store


def record(store, seed, count=600):
    chance = random.Random(seed)
    subjects = [" ".join(chance.choices(WORDS, k=3)) for _ in range(count)]
    rest = ("", 0.1, "deliver", Cause(), "delivered", "", "0.0", 1)
    store.history.record(
        [Event(f"{seed}-{n}", n, *["a@b"] * 4, text, *rest) for n, text in enumerate(subjects)]
    )
    return subjects[::-1]


def assert_finds_all(store, subjects):
    for text in [*WORDS[:20], "GRÜSSE", "nvoic", "word1 word2", "word", "absent", "%", "_o", "ß", "v"]:
        expected = [s for s in subjects if all(word in s.casefold() for word in text.casefold().split())]
        assert [event.subject for event in store.history.search(text, limit=None)] == expected
        assert [event.subject for event in store.history.search(text, limit=3, offset=2)] == expected[2:5]


def test_filters_skip_rows_and_lose_no_match(store):
    subjects = record(store, 1)
    store.history.blooms.update()
    assert_finds_all(store, subjects)
    with store.database.read() as connection:
        assert len(list(store.history.blooms.narrowed(connection, history.select(), ["absent"]))) == 1


def test_row_numbers_that_are_used_again_are_searched(store):
    record(store, 1)
    store.history.blooms.update()
    store.history.expire(10**6, 0)
    subjects = record(store, 2)
    assert_finds_all(store, subjects)
    store.history.blooms.update()
    assert_finds_all(store, subjects)


def test_filters_go_when_their_rows_do(store):
    record(store, 1)
    store.history.blooms.update()
    store.history.expire(10**6, 0)
    store.history.blooms.update()
    with store.database.read() as connection:
        assert not connection.execute(bloom_cells.select()).first()
