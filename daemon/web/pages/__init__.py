"""The console's pages, and their addresses."""

from aiohttp import web

from hamgate.daemon.web.pages import buttons, lists, mail, models, overview, signing, thresholds
from hamgate.daemon.web.visit import for_admin, for_anyone, for_person

_SHARED = [
    (web.get, "/messages/{id}", mail.message),
    (web.post, "/act", buttons.act),
    (web.post, "/undo", buttons.undo),
    (web.get, "/lists", lists.show),
    (web.post, "/lists", lists.change),
]
_PERSONAL = [(web.get, "", mail.quarantine), (web.get, "/", mail.quarantine), *_SHARED]
_ADMIN = [
    (web.get, "/", overview.show),
    (web.get, "/quarantine", mail.quarantine),
    (web.post, "/shown", buttons.shown),
    (web.get, "/history", mail.history),
    (web.get, "/thresholds", thresholds.show),
    (web.post, "/thresholds", thresholds.apply),
    (web.get, "/models", models.show),
    (web.post, "/models/retrain", models.retrain),
    (web.post, "/models/rollback", models.rollback),
    (web.post, "/sign-out", signing.sign_out),
    *_SHARED,
]
_OPEN = [
    (web.get, "/sign-in/{token}", signing.by_link),
    (web.get, "/sign-in", signing.form),
    (web.post, "/sign-in", signing.by_credential),
]


def routes() -> list[web.RouteDef]:
    return [
        *(route(path, for_admin(page)) for route, path, page in _ADMIN),
        *(route("/me/{token}" + path, for_person(page)) for route, path, page in _PERSONAL),
        *(route(path, for_anyone(page)) for route, path, page in _OPEN),
    ]
