"""Other ways to word a search, for when a person's own words find nothing."""

from hamgate.daemon.bot.understanding.classifier import classifier
from hamgate.daemon.bot.understanding.lexicon import lexicon
from hamgate.daemon.bot.understanding.tokens import Token, tokenize

_MOST_WORDS, _SHORTEST_WORD = 3, 4


def searches_for(text: str) -> list[list[str]]:
    """Groups of searches, from the closest to the loosest. A group is one wording and its translations.

    The text as it stands comes first, then its telling words together, then each of them alone.
    """
    tokens = tokenize(text.lower())
    telling = [token for token in tokens if classifier().is_telling(token)][:_MOST_WORDS]
    groups = [] if [token.text for token in telling] == text.lower().split() else [[text]]
    groups += [_translations(telling)] if telling else []
    alone = [token for token in telling if len(telling) > 1 and len(token.text) >= _SHORTEST_WORD]
    return groups + [_translations([token]) for token in sorted(alone, key=lambda t: t.symbol == "<topic>")]


def _translations(tokens: list[Token]) -> list[str]:
    """A search matches parts of words, so a plural is left out, and so is a word too short to tell."""
    typed = " ".join(token.text for token in tokens)
    if not (topic := next((token for token in tokens if token.symbol == "<topic>"), None)):
        return [typed]
    words = {word for word in lexicon().topics[topic.value] if len(word) >= _SHORTEST_WORD}
    stems = sorted(word for word in words if not any(other in word for other in words - {word}))
    return list(dict.fromkeys([typed, *(typed.replace(topic.text, stem) for stem in stems)]))
