"""Text, dates and numbers in a person's language.

A catalogue is a folder with one gettext file for each language but English: de.po, es.po and fr.po. A file
is compiled in memory when it is first needed, so there is no build step. A sentence that it lacks is shown
in English. Babel is slow to import, so only the functions that use it import it.
"""

import gettext
import io
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal

from hamgate.daemon.core.text import percent

LanguageCode = Literal["en", "de", "fr", "es"]
LANGUAGES: dict[LanguageCode, str] = {"en": "English", "de": "Deutsch", "fr": "Français", "es": "Español"}
CATALOGUE = Path(__file__).with_name("locale")


def N_(message: str) -> str:
    """Mark a sentence for the catalogue here, to be translated where it is shown."""
    return message


@cache
def translations(code: str, catalogue: Path = CATALOGUE) -> gettext.NullTranslations:
    """One language of a catalogue, in the form that Jinja's i18n extension takes."""
    if code == "en":
        return gettext.NullTranslations()
    from babel.messages import mofile, pofile

    compiled = io.BytesIO()
    with (catalogue / f"{code}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    return gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


class Language:
    """Translates sentences and fills in their {fields}. By gettext's custom, an instance is named `_`."""

    def __init__(self, code: LanguageCode = "en", catalogue: Path = CATALOGUE) -> None:
        self.code = code
        self.translations = translations(code, catalogue)

    def __call__(self, message: str, /, **fields: object) -> str:
        return self.translations.gettext(message).format(**fields)

    def ngettext(self, singular: str, plural: str, count: int, /, **fields: object) -> str:
        """Choose the form that fits the count, which is also the field {count}."""
        return self.translations.ngettext(singular, plural, count).format(count=count, **fields)

    def moment(self, at: float) -> str:
        """The weekday, date and time, in this machine's time zone."""
        moment = datetime.fromtimestamp(at)
        return f"{_format_day(self.code, moment.toordinal())}, {moment:%H:%M}"

    def percent(self, probability: float) -> str:
        return self.localised(percent(probability))

    def localised(self, percentage: str) -> str:
        """German, French and Spanish all write 99.5% as 99,5 %."""
        return percentage if self.code == "en" else percentage.replace(".", ",").replace("%", "\xa0%")


@cache
def _format_day(code: str, ordinal: int) -> str:
    from babel.dates import format_skeleton

    return format_skeleton("MMMEd", datetime.fromordinal(ordinal), locale=code)
