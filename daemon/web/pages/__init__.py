"""The console's pages, with their addresses and who may see them."""

from aiohttp import web

from hamgate.daemon.web.handlers import for_admin, for_anyone, for_person
from hamgate.daemon.web.pages import (
    buttons,
    campaigns,
    compare,
    handover,
    listings,
    lists,
    message,
    models,
    overview,
    preferences,
    rules,
    signing,
    thresholds,
)

_SHARED = [
    (web.get, "/messages/{id}", message.show),
    (web.post, "/act", buttons.act),
    (web.get, "/lists", lists.show),
    (web.post, "/lists", lists.change),
]
_PERSONAL = [
    (web.get, "", listings.held),
    (web.get, "/", listings.held),
    (web.get, "/preferences", preferences.show),
    (web.post, "/preferences", preferences.change),
    *_SHARED,
]
_ADMIN = [
    (web.get, "/", overview.show),
    (web.get, "/quarantine", listings.held),
    (web.post, "/shown", buttons.shown),
    (web.get, "/hand-over", handover.show),
    (web.post, "/hand-over", handover.hand_over),
    (web.get, "/history", listings.past),
    (web.get, "/campaigns", campaigns.show),
    (web.post, "/campaigns", campaigns.confirm),
    (web.get, "/rules", rules.show),
    (web.post, "/rules", rules.change),
    (web.get, "/thresholds", thresholds.show),
    (web.post, "/thresholds", thresholds.apply),
    (web.get, "/models", models.show),
    (web.post, "/models/retrain", models.retrain),
    (web.post, "/models/rollback", models.rollback),
    (web.get, "/compare", compare.show),
    (web.post, "/compare", compare.judge),
    (web.post, "/sign-out", signing.sign_out),
    *_SHARED,
]
_OPEN = [
    (web.get, "/sign-in/{token}", signing.by_link),
    (web.get, "/sign-in", signing.form),
    (web.post, "/sign-in", signing.by_credential),
    (web.post, "/me/{token}/renew", signing.renew_link),
]


def routes() -> list[web.RouteDef]:
    return [
        *(route(path, for_admin(page)) for route, path, page in _ADMIN),
        *(route("/me/{token}" + path, for_person(page)) for route, path, page in _PERSONAL),
        *(route(path, for_anyone(page)) for route, path, page in _OPEN),
    ]
