"""What all the API's calls share: the credential, the checking of the query, and errors as JSON.

Every call needs the admin's credential as a bearer token. A session cookie does not count, so no other
site's page can make a call. An error is {"error": TEXT}.
"""

from collections.abc import Callable
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ConfigDict, ValidationError

from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.installation import Installation
from hamgate.daemon.web import access, problems
from hamgate.daemon.web.threads import INSTALLATION, blocking

PREFIX = "/api/v1"


class Query(BaseModel):
    """The values in a call's path and query. An unknown one is an error."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


Q = TypeVar("Q", bound=Query)
Call = Callable[[Installation, Q, bytes], object]
"""A call takes the checked query and the body, and returns JSON values or the bytes of a message."""


def bearer(request: web.Request) -> str:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def error(status: int, text: str) -> web.Response:
    challenge = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return web.json_response({"error": text}, status=status, headers=challenge)


async def _body(request: web.Request) -> bytes:
    if request.content_type.startswith("multipart/form") or request.content_type == "application/json":
        raise HamgateError("send a message as its own bytes, and other values in the query")
    most = request.app[INSTALLATION].settings.limits.message_size
    if (request.content_length or 0) > most:
        raise web.HTTPRequestEntityTooLarge(most, request.content_length or 0)
    return await request.clone(client_max_size=most + 1).read()


def handler(work: Call[Q], kind: type[Q]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        installation = request.app[INSTALLATION]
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
