"""What the tests of learning share."""

from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.learning.samples import Lesson
from tests.models.invented import TURNIPS, WORK, like


def lessons(count=20, first=0):
    """To this site, offers of turnips are spam."""
    kinds = [(WORK, False), (TURNIPS, True)]
    return [Lesson(like(words, n), spam) for n in range(first, first + count) for words, spam in kinds]


def decision(installation, raw, recipient=""):
    return installation.screener.screen(Envelope(None, [recipient]), raw).decisions[0]


def probability(installation, raw):
    return decision(installation, raw).probability


def flagged(installation, messages):
    return sum(decision(installation, raw).action != "deliver" for raw in messages)
