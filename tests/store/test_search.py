"""A search finds what people mean. Bloom filters make it faster, and never change its result."""

import random

import pytest

from hamgate.daemon.core.decision import Cause
from hamgate.daemon.store import bloom
from hamgate.daemon.store.history import Event
from hamgate.daemon.store.schema import history
from hamgate.daemon.store.schema_console import bloom_cells
from tests.web.client import event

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


def test_names_phrases_addresses_and_fields_in_any_script(store):
    store.history.record(
        [
            event("name", from_name="Jörg Müller (Acme)", subject="Die Rechnung für März"),
            event("march", from_name="Anna März", from_address="am@x.example", subject="Für die Rechnung"),
            event("greek", from_name="Οδυσσεύς Weiß"),
        ]
    )
    for text, expected in {
        "MÜLLER": ["name"],
        "from:acme": ["name"],
        "rechnung für": ["march", "name"],
        '"Rechnung  für"': ["name"],
        "„für die“": ["march"],
        "<am@x.example>": ["march"],
        '"Anna März" <AM@x.example>,': ["march"],
        "from:märz": ["march"],
        "Subject: MÄRZ": ["name"],
        'from:"anna märz" to:bob': ["march"],
        "from:WEISS from:οδυσσεύς": ["greek"],
        "to:märz": [],
        "from:m.rz": [],
    }.items():
        assert [found.id for found in store.history.search(text)] == expected, text


def test_any_typed_text_is_a_valid_search(store):
    record(store, 1, 5)
    chance, pieces = random.Random(1), [*'"“<>\\%_()[*+?\0 ßä', "from:", "to:", "ss"]
    for _ in range(150):
        assert store.history.search("absent " + "".join(chance.choices(pieces, k=8))) == []
