"""A person's own choices: their language, and when their digest comes."""

import time

from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.language import LANGUAGES, Language
from hamgate.daemon.core.text import one_line
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.bot_preferences import Preferences

UNTIL_RESUMED = 1e11
"""The end of a pause that has no date. It is thousands of years away."""


def of(installation: Installation, person: str) -> Preferences:
    return installation.store.bot.preferences.get(person)


def language_of(installation: Installation, person: str) -> Language:
    """The language that this person chose, or else the site's."""
    return language_in(installation, of(installation, person))


def language_in(installation: Installation, chosen: Preferences) -> Language:
    site = installation.settings.bot.language
    return Language(next((code for code in LANGUAGES if code == chosen.language), site))


def set_language(installation: Installation, person: str, code: str) -> None:
    """The code "" goes back to the site's language."""
    if code and code not in LANGUAGES:
        raise HamgateError(f"there is no language {one_line(code, 20)}; choose from {', '.join(LANGUAGES)}")
    installation.store.bot.preferences.change(person, language=code)


def restore(installation: Installation, person: str, before: Preferences) -> None:
    installation.store.bot.preferences.change(person, **before._asdict())


def pause_digest(installation: Installation, person: str, until: float = UNTIL_RESUMED) -> None:
    """Send no digest before that moment; 0 resumes. Mail that nobody has been shown does not expire."""
    installation.store.bot.preferences.change(person, paused_until=until)


def schedule_digest(installation: Installation, person: str, schedule: str) -> None:
    """Give the person a cron schedule of their own, or with "" the site's."""
    installation.store.bot.preferences.change(person, digest_schedule=schedule, last_due=time.time())
