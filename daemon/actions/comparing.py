"""Compare hamgate with the site's old filter, on the mail that came in shadow mode.

A message counts as spam for hamgate if it would have been tagged, held or refused for any recipient. Only
disagreements are judged, so the mistakes that both filters make are not counted.
"""

from typing import NamedTuple

from hamgate.daemon.actions import labels, messages
from hamgate.daemon.installation import Installation
from hamgate.daemon.store.history import Event


class Disagreement(NamedTuple):
    """A message that exactly one of the two filters called spam."""

    event: Event
    spam: bool | None
    """What it really is, or None until an admin has said."""

    @property
    def we_flagged(self) -> bool:
        return self.event.action != "deliver"


class Mistakes(NamedTuple):
    """One filter's mistakes among the disagreements that have been judged."""

    false_positives: int
    misses: int


class Comparison(NamedTuple):
    """The score so far."""

    both_spam: int
    both_ham: int
    unmarked: int
    """Messages that bore no verdict of the old filter, and so are left out."""
    disagreements: list[Disagreement]
    """Newest first."""

    def _count(self, we_flagged: bool, *truths: bool | None) -> int:
        return sum(one.we_flagged == we_flagged and one.spam in truths for one in self.disagreements)

    @property
    def only_ours(self) -> int:
        return self._count(True, True, False, None)

    @property
    def only_old(self) -> int:
        return self._count(False, True, False, None)

    @property
    def undecided(self) -> int:
        return self._count(True, None) + self._count(False, None)

    @property
    def ours(self) -> Mistakes:
        return Mistakes(self._count(True, False), self._count(False, True))

    @property
    def old(self) -> Mistakes:
        return Mistakes(self._count(False, False), self._count(True, True))


def compare(installation: Installation, since: float = 0.0, unmarked_is_ham: bool = False) -> Comparison:
    """`unmarked_is_ham` is for an old filter that marks only spam, as Rspamd does by default."""
    store, passed = installation.store.comparing, ["ham", ""] if unmarked_is_ham else ["ham"]
    counts, rows = store.verdicts(since, passed)
    judged = store.judged()
    return Comparison(
        both_spam=counts["spam", True],
        both_ham=sum(counts[verdict, False] for verdict in passed),
        unmarked=0 if unmarked_is_ham else counts["", True] + counts["", False],
        disagreements=[Disagreement(event, judged.get(event.id)) for event in store.events(rows)],
    )


def judge(installation: Installation, name: str, spam: bool) -> bool:
    """Say what a message really is. Returns whether it was also labelled, which needs its kept copy."""
    message = messages.find(installation, name)
    installation.store.comparing.judge(message.id, spam)
    if message.raw is not None:
        labels.label(installation, message.id, spam)
    return message.raw is not None
