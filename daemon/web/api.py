"""The JSON API, as docs/api.md describes it. Every call needs the admin's credential as a bearer token.

A session cookie does not count, so no other site's page can make a call. Errors are {"error": TEXT}.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from hamgate.daemon.actions import labels, messages, quarantine
from hamgate.daemon.actions.records import record_of
from hamgate.daemon.actions.status import status as site_status
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line
from hamgate.daemon.core.wording import describe_cause
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.pipeline.settling import points_of
from hamgate.daemon.web import access, problems
from hamgate.daemon.web.threads import SITE, blocking

PREFIX = "/api/v1"
Text = Annotated[str, Field(max_length=320), AfterValidator(one_line)]


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class ById(Query):
    id: Text


class Scoring(Query):
    sender: Text | None = None
    recipient: Text = ""
    reasons: int = Field(default=0, ge=0, le=100)


class Labelling(Query):
    label: Literal["spam", "ham"]


class LabellingById(Labelling, ById):
    pass


class Unlabelling(Query):
    id: int = Field(ge=1, lt=2**63)


class Releasing(ById):
    learn: bool = True


class Search(Query):
    q: Text = ""
    sender: Text = ""
    recipient: Text = ""
    subject: Text = ""
    limit: int = Field(default=50, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=100_000)

    def run(self, search: Callable[..., list[Any]]) -> list[Any]:
        return search(self.q, **self.model_dump(exclude={"q"}))


def bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def error(status: int, text: str) -> web.Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return web.json_response({"error": text}, status=status, headers=challenge)


async def _body(request: web.Request) -> bytes:
    if request.content_type.startswith("multipart/form") or request.content_type == "application/json":
        raise HamgateError("send a message as its own bytes, and other values in the query")
    most = request.app[SITE].settings.limits.message_size
    if (request.content_length or 0) > most:
        raise web.HTTPRequestEntityTooLarge(most, request.content_length or 0)
    return await request.clone(client_max_size=most + 1).read()


Q = TypeVar("Q", bound=Query)


def _handler(work: Callable[[Installation, Q, bytes], object], kind: type[Q]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        installation = request.app[SITE]
        try:
            if not access.same(
                bearer(request), await blocking(request, lambda: access.credential(installation))
            ):
                return error(401, "send the credential that `hamgate console` prints, as a bearer token")
            query = kind.model_validate({**request.query, **request.match_info})
            body = await _body(request) if request.body_exists else b""
            result = await blocking(request, lambda: work(installation, query, body))
        except ValidationError as invalid:
            return error(
                400, "; ".join(f"{''.join(map(str, p['loc']))}: {p['msg']}" for p in invalid.errors())
            )
        except HamgateError as failure:
            return error(problems.status_of(failure), str(failure))
        if isinstance(result, bytes):
            return web.Response(body=result, content_type="message/rfc822")
        return web.json_response(result)

    return handle


_ROUTES: list[web.RouteDef] = []


def routes() -> list[web.RouteDef]:
    return _ROUTES


def _call(
    method: str, path: str, kind: type[Q]
) -> Callable[[Callable[[Installation, Q, bytes], object]], None]:
    """Serve a function of the site, the checked query and the body. It returns JSON values, or a message."""
    return lambda work: _ROUTES.append(web.route(method, PREFIX + path, _handler(work, kind)))


def _message(body: bytes) -> bytes:
    if not body or body.isspace():
        raise HamgateError("the body is empty; send the message's own bytes")
    return body


@_call("POST", "/score", Scoring)
def score(installation: Installation, query: Scoring, body: bytes) -> object:
    screener = installation.screener
    screened = screener.screen(Envelope(query.sender, [query.recipient]), _message(body))
    [decision] = screened.decisions
    reasons = screener.model.explain(screened.mail, query.reasons) if query.reasons and screened.score else []
    return {
        "probability": decision.probability,
        "action": decision.action,
        "points": points_of(decision),
        "rule": describe_cause(decision.cause),
        "model": decision.model,
        "reasons": [reason._asdict() for reason in reasons],
    }


@_call("POST", "/labels", Labelling)
def learn(installation: Installation, query: Labelling, body: bytes) -> object:
    return {"labels": installation.learn([Lesson(_message(body), query.label == "spam")]).ids}


@_call("POST", "/messages/{id}/label", LabellingById)
def label(installation: Installation, query: LabellingById, _: bytes) -> object:
    return {"labels": labels.label(installation, query.id, query.label == "spam")}


@_call("DELETE", "/labels/{id}", Unlabelling)
def unlabel(installation: Installation, query: Unlabelling, _: bytes) -> object:
    return {"undone": labels.undo(installation, [query.id])}


@_call("GET", "/messages", Search)
def history(installation: Installation, query: Search, _: bytes) -> object:
    return {"messages": [record_of(event) for event in query.run(installation.store.history.search)]}


@_call("GET", "/messages/{id}", ById)
def message(installation: Installation, query: ById, _: bytes) -> object:
    found = messages.find(installation, query.id)
    explanation = messages.explain(installation, found)
    return {
        "id": found.id,
        "events": [record_of(event) for event in found.events],
        "held": [record_of(entry) for entry in found.held],
        "reasons": [reason._asdict() for reason in explanation.reasons] if explanation else None,
        "text": explanation.text if explanation else None,
    }


@_call("GET", "/quarantine", Search)
def held(installation: Installation, query: Search, _: bytes) -> object:
    return {"messages": [record_of(entry) for entry in query.run(installation.store.quarantine.search)]}


@_call("GET", "/quarantine/{id}/raw", ById)
def original(installation: Installation, query: ById, _: bytes) -> object:
    return installation.store.quarantine.raw(quarantine.waiting(installation, query.id))


@_call("POST", "/quarantine/{id}/shown", ById)
def shown(installation: Installation, query: ById, _: bytes) -> object:
    installation.store.quarantine.mark_shown([quarantine.waiting(installation, query.id).id])
    return record_of(quarantine.find(installation, query.id))


@_call("POST", "/quarantine/{id}/release", Releasing)
def release(installation: Installation, query: Releasing, _: bytes) -> object:
    entry, given = quarantine.release(installation, query.id, learn=query.learn)
    return {**record_of(entry), "state": "released", "labels": given}


@_call("DELETE", "/quarantine/{id}", ById)
def delete(installation: Installation, query: ById, _: bytes) -> object:
    return {**record_of(quarantine.delete(installation, [query.id])[0]), "state": "deleted"}


@_call("GET", "/status", Query)
def status(installation: Installation, query: Query, _: bytes) -> object:
    return site_status(installation)._asdict()
