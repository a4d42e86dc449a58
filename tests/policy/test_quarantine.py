import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from hamgate.daemon.actions import NotFound, quarantine
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.store import quarantine as stored
from hamgate.daemon.store.schema import bodies, held
from hamgate.features import Findings
from tests.policy.office import ANN, BOB, EVE, SALES, arrive, with_file
from tests.support.messages import ham, spam
from tests.support.waiting import until

DAY = 86400


def update(site, table, **values):
    with site.store.database.write() as connection:
        connection.execute(table.update().values(**values))


def test_one_owners_release_shows_for_the_others(make_site, hop, database):
    site = make_site(database=database, aliases={SALES: [ANN, BOB]})
    name = arrive(site, spam(), SALES).id
    assert [len(quarantine.search(site, owner=person)) for person in (ANN, BOB, EVE)] == [1, 1, 0]
    with pytest.raises(NotFound):
        quarantine.release(site, name, owner=EVE)
    assert quarantine.release(site, name, owner=ANN).to == SALES
    with pytest.raises(quarantine.AlreadyReleased) as caught:
        quarantine.release(site, name, owner=BOB)
    assert caught.value.entry.changed_by == ANN and quarantine.search(site, owner=BOB) == []
    assert [row.changed_by for row in quarantine.search(site, owner=BOB, state="released")] == [ANN]
    assert [message.to for message in hop.messages] == [[SALES]]


def test_a_release_of_many_goes_on_and_names_each_failure(make_site, hop):
    site = make_site()
    people = [ANN, "full@example.com", "gone@example.com", BOB]
    names = [arrive(site, spam(), to).id for to in people]
    replies = {b"<full@example.com>": "452 4.2.2 Full", b"<gone@example.com>": "550 5.1.1 Unknown"}
    hop.answer = lambda step, argument: replies.get(argument) if step == "RCPT" else None
    batch = quarantine.release_many(site, ["nonsense", *names])
    assert [one.to for one in batch.released] == [message.to[0] for message in hop.messages] == [ANN, BOB]
    assert [(one.name, type(one.error)) for one in batch.failed] == [
        ("nonsense", NotFound),
        (names[1], quarantine.ReleaseDeferred),
        (names[2], quarantine.ReleaseRefused),
    ]
    assert "later" not in str(batch.failed[2].error)
    assert {row.recipient: bool(row.refusal) for row in quarantine.search(site)} == {
        people[1]: False,
        people[2]: True,
    }


def test_refused_mail_cannot_expire_before_an_admin_has_seen_it(make_site, hop):
    site = make_site()
    name = arrive(site, spam()).id
    update(site, held, at=1.0, shown_at=1.0)
    hop.answer = lambda step, argument: "550 5.1.1 Unknown" if step == "RCPT" else None
    with pytest.raises(quarantine.ReleaseRefused):
        quarantine.release(site, name, owner=BOB)
    assert site.store.quarantine.expire(time.time() - DAY) == 0 and len(quarantine.search(site)) == 1


def test_only_an_admin_releases_dangerous_mail_or_to_another_address(make_site, hop):
    rules = [
        {"name": "programs", "if": {"attachment": "*.exe"}, "then": "quarantine"},
        {"name": "macros", "if": {"attachment": "*.docm"}, "then": "quarantine", "release": "owner"},
        {"name": "words", "if": {"subject": "x"}, "then": "quarantine"},
    ]
    site = make_site(rules=rules)
    virus, program = (
        arrive(site, ham(), findings=Findings(virus="Eicar")).id,
        arrive(site, with_file("a.exe")).id,
    )
    harmless = [arrive(site, raw).id for raw in (with_file("a.docm"), ham("x"))]
    for name, to in (virus, None), (program, None), (harmless[0], EVE):
        with pytest.raises(quarantine.AdminOnly):
            quarantine.release(site, name, owner=BOB, to=to)
    assert site.store.quarantine.claim(quarantine.find(site, virus))
    update(site, held, changed_at=1.0)  # An admin's release of it was killed.
    with pytest.raises(quarantine.AdminOnly):
        quarantine.release(site, virus, owner=BOB)
    assert hop.messages == []
    assert quarantine.release_many(site, harmless, owner=BOB).failed == []
    assert quarantine.release(site, virus).labels == []
    with pytest.raises(HamgateError):
        quarantine.release(site, program, to=f"{EVE}> NOTIFY=SUCCESS")
    assert quarantine.release(site, program, to="Eve <Eve@example.com>").to == hop.messages[-1].to[0] == EVE


def test_a_release_labels_with_the_findings_of_arrival(make_site):
    site, findings = make_site(), Findings(checked=True, aligned=True, signers=("example.net",))
    released = quarantine.release(site, arrive(site, ham(), findings=findings, probability=1.0).id, owner=BOB)
    [(label, sample)] = site.store.labels.current(0, released.labels[0])
    assert (label.spam, label.reporter, sample.findings) == (False, BOB, findings)


def test_a_slow_release_keeps_its_claim_and_cannot_be_deleted_or_repeated(make_site, hop, monkeypatch):
    site, reached, go_on = make_site(), threading.Event(), threading.Event()
    name = arrive(site, spam()).id
    monkeypatch.setattr("hamgate.daemon.actions.releasing.CLAIM_SECONDS", 0.06)
    hop.answer = lambda step, argument: (reached.set(), go_on.wait(60), None)[2] if step == "END" else None
    with ThreadPoolExecutor(1) as pool:
        release = pool.submit(quarantine.release, site, name)
        try:
            assert reached.wait(60)
            update(site, held, changed_at=1.0)
            until(lambda: changed_at(site) > 1, "the claim to be renewed")
            with pytest.raises(HamgateError, match="being released"):
                quarantine.delete(site, [name])
            with pytest.raises(quarantine.AlreadyReleased):
                quarantine.release(site, name)
        finally:
            go_on.set()
    assert release.result().to == BOB and len(hop.messages) == 1


def changed_at(site):
    with site.store.database.read() as connection:
        return connection.execute(held.select()).one().changed_at


@pytest.mark.parametrize("seconds", [-stored.CLAIM_SECONDS - 1, 365 * DAY], ids=["past", "wrong clock"])
def test_the_row_of_a_killed_release_is_held_again(make_site, seconds):
    site = make_site()
    entry = quarantine.find(site, arrive(site, spam()).id)
    assert site.store.quarantine.claim(entry)
    site.store.quarantine.recover()
    assert quarantine.find(site, entry.id).state == "releasing"
    update(site, held, changed_at=time.time() + seconds)
    site.store.quarantine.recover()
    assert quarantine.find(site, entry.id).state == "held"


def test_altered_bytes_are_never_released(make_site, hop):
    site, raw = make_site(), spam()
    name = arrive(site, raw).id
    update(site, bodies, raw=raw.replace(b"offer", b"offal"))
    for _ in range(2):
        with pytest.raises(stored.DamagedMessage):
            quarantine.release(site, name)
    assert (hop.messages, site.store.quarantine.counts()["damaged"]) == ([], 1)


def test_a_delete_can_be_undone_until_the_mail_would_have_expired(make_site, hop, database):
    site, raw = make_site(database=database), spam()
    name, month_ago = arrive(site, raw).id, time.time() - 30 * DAY
    update(site, held, at=month_ago - DAY)
    quarantine.delete(site, [name], owner=BOB)
    site.store.quarantine.expire(month_ago)  # Old mail that was only just seen has its days of grace.
    with pytest.raises(NotFound):
        quarantine.undelete(site, [name], owner=EVE)
    [entry] = quarantine.undelete(site, [name], owner=BOB)
    assert quarantine.raw(site, entry) == raw and site.store.history.get(name)[0].outcome == "held"
    quarantine.delete(site, [name])
    update(site, held, shown_at=month_ago)
    site.store.quarantine.expire(month_ago)
    with pytest.raises(NotFound):
        quarantine.undelete(site, [name])


def test_undelete_and_release_to_from_the_command_line(make_daemon, hop):
    daemon = make_daemon()
    name = arrive(daemon.installation, spam()).id
    quarantine.delete(daemon.installation, [name])
    [deleted] = daemon.json("quarantine", "list", "--deleted")
    daemon.run("quarantine", "undelete", deleted["id"])
    done = daemon.run(
        "quarantine", "release", "nonsense", deleted["id"], "--to", EVE, "--no-learn", check=False
    )
    assert done.returncode == 1 and "nonsense" in done.stderr and hop.messages[0].to == [EVE]
    assert EVE in daemon.installation.store.history.get(name)[0].detail
