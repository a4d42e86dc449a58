"""Compare a catalogue with the sentences in the source."""

import re

from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po

KEYWORDS = {"_": None, "N_": None, "gettext": None, "ngettext": (1, 2)}
_FIXED = re.compile(r"\{\w+\}|%\(\w+\)s")


def sentences_in(paths):
    """The sentences that Python files and Jinja templates mark. One with a plural is a pair."""
    found = {}
    for path in paths:
        method = "python" if path.suffix == ".py" else "jinja2.ext:babel_extract"
        options = {"trimmed": "true", "silent": "false"}
        for _, message, *_ in extract_from_file(method, path, KEYWORDS, options=options):
            found[message] = None
    return list(found)


def problems(po_file, sentences):
    """Sentences that are missing, unused, untranslated, or translated with other fields."""
    with po_file.open("rb") as source:
        known = {message.id: message.string for message in read_po(source) if message.id}
    found = [("missing", sentence) for sentence in sentences if sentence not in known]
    found += [("unused", sentence) for sentence in known if sentence not in sentences]
    for sentence, translation in known.items():
        pairs = (
            [(sentence, translation)]
            if isinstance(sentence, str)
            else zip(sentence, translation, strict=True)
        )
        if any(not text or set(_FIXED.findall(text)) != set(_FIXED.findall(own)) for own, text in pairs):
            found.append(("wrong", sentence))
    return found
