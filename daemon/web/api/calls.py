"""The API's calls. Each translates a query into one action, and the action's result into JSON values."""

from collections.abc import Callable
from typing import Annotated, Literal

from aiohttp import web
from pydantic import AfterValidator, Field

from hamgate.daemon.actions import history, labels, messages, quarantine
from hamgate.daemon.actions.records import record_of
from hamgate.daemon.actions.status import status as site_status
from hamgate.daemon.core.decision import Action
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.web.api.transport import PREFIX, Call, Q, Query, handler

Text = Annotated[str, Field(max_length=320), AfterValidator(one_line)]
_ROUTES: list[web.RouteDef] = []


class _ById(Query):
    id: Text


class _Scoring(Query):
    sender: Text | None = None
    recipient: Text = ""
    reasons: int = Field(default=0, ge=0, le=100)


class _Labelling(Query):
    label: Literal["spam", "ham"]


class _LabellingById(_Labelling, _ById):
    pass


class _Unlabelling(Query):
    id: int = Field(ge=1, lt=2**63)


class _Releasing(_ById):
    learn: bool = True
    to: Text | None = None


class _Search(Query):
    q: Text = ""
    sender: Text = ""
    recipient: Text = ""
    subject: Text = ""
    limit: int = Field(default=50, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=100_000)


class _HistorySearch(_Search):
    action: Action | Literal[""] = ""
    since: float | None = Field(default=None, allow_inf_nan=False)


class _QuarantineSearch(_Search):
    state: Literal["held", "deleted", "released"] = "held"


def routes() -> list[web.RouteDef]:
    return _ROUTES


def _route(method: str, path: str, kind: type[Q]) -> Callable[[Call[Q]], None]:
    return lambda call: _ROUTES.append(web.route(method, PREFIX + path, handler(call, kind)))


def _message(body: bytes) -> bytes:
    if not body or body.isspace():
        raise HamgateError("the body is empty; send the message's own bytes")
    return body


@_route("POST", "/score", _Scoring)
def score(installation: Installation, query: _Scoring, body: bytes) -> object:
    trial = messages.try_message(installation, query.sender, query.recipient, _message(body), query.reasons)
    return {
        "probability": trial.decision.probability,
        "action": trial.decision.action,
        "outcome": trial.outcome,
        "points": trial.points,
        "rule": describe_cause(trial.decision.cause),
        "cause": trial.decision.cause._asdict(),
        "model": trial.decision.model,
        "reasons": [reason._asdict() for reason in trial.reasons],
    }


@_route("POST", "/labels", _Labelling)
def learn(installation: Installation, query: _Labelling, body: bytes) -> object:
    return {"labels": installation.learn([Lesson(_message(body), query.label == "spam")]).ids}


@_route("POST", "/messages/{id}/label", _LabellingById)
def label(installation: Installation, query: _LabellingById, _: bytes) -> object:
    return {"labels": labels.label(installation, query.id, query.label == "spam")}


@_route("DELETE", "/labels/{id}", _Unlabelling)
def unlabel(installation: Installation, query: _Unlabelling, _: bytes) -> object:
    return {"undone": labels.undo(installation, [query.id])}


@_route("GET", "/messages", _HistorySearch)
def search_history(installation: Installation, query: _HistorySearch, _: bytes) -> object:
    events = history.search(installation, query.q, **query.model_dump(exclude={"q"}))
    return {"messages": [record_of(event) for event in events]}


@_route("GET", "/messages/{id}", _ById)
def message(installation: Installation, query: _ById, _: bytes) -> object:
    found = messages.find(installation, query.id)
    today = messages.explain(installation, found)
    return {
        "id": found.id,
        "events": [record_of(event) for event in found.events],
        "held": [record_of(entry) for entry in found.held],
        "probability_today": today and today.probability,
        "reasons": today and [reason._asdict() for reason in today.reasons],
        "text": today and today.text,
    }


@_route("GET", "/quarantine", _QuarantineSearch)
def search_quarantine(installation: Installation, query: _QuarantineSearch, _: bytes) -> object:
    entries = quarantine.search(installation, query.q, **query.model_dump(exclude={"q"}))
    return {"messages": [record_of(entry) for entry in entries]}


@_route("GET", "/quarantine/{id}/raw", _ById)
def original(installation: Installation, query: _ById, _: bytes) -> object:
    return quarantine.raw(installation, quarantine.waiting(installation, query.id))


@_route("POST", "/quarantine/{id}/shown", _ById)
def shown(installation: Installation, query: _ById, _: bytes) -> object:
    entry = quarantine.waiting(installation, query.id)
    quarantine.mark_shown(installation, [entry.id])
    return record_of(quarantine.find(installation, entry.id))


@_route("POST", "/quarantine/{id}/release", _Releasing)
def release(installation: Installation, query: _Releasing, _: bytes) -> object:
    released = quarantine.release(installation, query.id, learn=query.learn, to=query.to)
    return {**record_of(released.entry), "state": "released", "labels": released.labels}


@_route("DELETE", "/quarantine/{id}", _ById)
def delete(installation: Installation, query: _ById, _: bytes) -> object:
    return {**record_of(quarantine.delete(installation, [query.id])[0]), "state": "deleted"}


@_route("POST", "/quarantine/{id}/undelete", _ById)
def undelete(installation: Installation, query: _ById, _: bytes) -> object:
    return {**record_of(quarantine.undelete(installation, [query.id])[0]), "state": "held"}


@_route("GET", "/status", Query)
def status(installation: Installation, query: Query, _: bytes) -> object:
    return site_status(installation)._asdict()
