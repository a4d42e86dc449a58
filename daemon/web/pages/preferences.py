"""A person's own choices: their language, and whether their digest is paused."""

import time

from aiohttp import web

from hamgate.daemon.actions import preferences
from hamgate.daemon.core.language import LANGUAGES, Language
from hamgate.daemon.web.notices import Notice
from hamgate.daemon.web.rendering import CATALOGUE
from hamgate.daemon.web.request import PageRequest


def show(request: PageRequest) -> web.Response:
    chosen = preferences.of(request.installation, request.person or "")
    return request.render("preferences", languages=LANGUAGES, paused=chosen.paused_until > time.time())


def change(request: PageRequest) -> web.Response:
    installation, person = request.installation, request.person or ""
    if "language" in request.fields:
        preferences.set_language(installation, person, request.text("language"))
    if digest := request.text("digest"):
        preferences.pause_digest(installation, person, preferences.UNTIL_RESUMED if digest == "pause" else 0)
    _ = Language(preferences.language_of(installation, person).code, CATALOGUE)
    return request.back(Notice(_("Your choice is saved.")))
