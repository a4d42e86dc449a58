"""Requests to retrain outside the schedule. They are kept in the store, so a restart does not lose one."""

from typing import NamedTuple

from hamgate.daemon.store import Store

WANTED, ANSWERED, PROBLEM = "retrain:wanted", "job:retrain-wanted", "retrain:problem"


class Retraining(NamedTuple):
    """The state of the requests."""

    pending: bool
    """Whether a request is waiting, or being worked on."""
    problem: str
    """Why the last retraining failed, or "" if it did not."""


def request(store: Store) -> None:
    with store.database.write() as connection:
        store.shared.add(connection, WANTED)


def latest(store: Store) -> int:
    """The number of the newest request, to be given to `answer` when a run that starts now has ended."""
    return store.shared.numbers(WANTED)[0]


def answer(store: Store, through: int, problem: str = "") -> None:
    store.shared.set_text(PROBLEM, problem)
    store.shared.claim(ANSWERED, through)


def state(store: Store) -> Retraining:
    wanted, answered = store.shared.numbers(WANTED, ANSWERED)
    return Retraining(wanted > answered, store.shared.texts(PROBLEM).get("", ""))
