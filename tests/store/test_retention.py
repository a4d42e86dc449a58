import time

from hamgate.daemon.core.decision import Cause
from hamgate.daemon.runtime.upkeep import expire
from hamgate.daemon.store import schema
from hamgate.daemon.store.history import Copy, Event
from hamgate.daemon.store.quarantine import Held

DAY = 86400


def event(name, at, subject="Hello", probability=0.5):
    fields = (
        "bounce@mail.example",
        "bob@example.com",
        "bob@example.com",
        "Shop@example.org",
        subject,
        f"<{name}@x>",
    )
    return Event(name, at, *fields, probability, "deliver", Cause(), "delivered", "", "0.0", 10)


def held(name, at):
    return Held(name, name, "body", at, "a@b", name, b"<a@b>", b"<c@d>", name, "a@b", "Hi", 1.0, Cause(), 3)


def test_expiry_spares_mail_that_nobody_has_been_shown(make_daemon, database):
    installation, old = make_daemon(database=database).installation, time.time() - 40 * DAY
    quarantine = installation.store.quarantine
    quarantine.hold([(b"raw", [held(name, old) for name in ("unseen", "seen", "just seen")])])
    quarantine.mark_shown(["seen", "just seen"])
    with installation.store.database.write() as connection:
        connection.execute(schema.held.update().where(schema.held.c.id == "seen").values(shown_at=old))
    expire(installation)
    left = quarantine.search()
    assert sorted(row.id for row in left) == ["just seen", "unseen"] and quarantine.raw(left[0]) == b"raw"
    assert quarantine.counts()["unseen"] == 1
    quarantine.finish(left, "expired")
    with installation.store.database.read() as connection:
        assert connection.execute(schema.bodies.select()).all() == []


def test_history_and_copies_expire_at_their_own_ages(make_daemon, database):
    installation, now = make_daemon(database=database).installation, time.time()
    ages = {"ancient": 100, "old": 10, "new": 1}
    history = installation.store.history
    history.record(
        [event(name, now - days * DAY) for name, days in ages.items()],
        [Copy(name, now - days * DAY, b"raw") for name, days in ages.items()],
    )
    expire(installation)
    assert [row.id for row in history.search()] == ["new", "old"]
    assert [history.copy(name) for name in ages] == [None, None, b"raw"]


def test_where_is_my_invoice(make_daemon, database):
    history = make_daemon(database=database).installation.store.history
    history.record([event("a1", 1, "Your INVOICE, 100% paid"), event("b2", 2, "Grüße aus KÖLN")])

    def found(text="", **fields):
        return [row.id for row in history.search(text, **fields)]

    assert found("invoice shop@") == found("a1") == found("<a1@x>") == found(subject="100%") == ["a1"]
    assert found("köln") == found(subject="GRÜSSE") == found(subject="köln") == ["b2"]
    assert (
        found(sender="SHOP@example.org") == found(sender="bounce@") == found(recipient="bob") == ["b2", "a1"]
    )
    assert found("_") == found("' OR 1=1 --") == found(sender="bob") == found(owner="eve@example.com") == []
