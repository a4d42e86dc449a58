"""A message on its way through the pipeline."""

import hashlib
import re
from dataclasses import dataclass, field

from hamgate.daemon.core.decision import Decision
from hamgate.daemon.core.envelope import Envelope
from hamgate.features import Mail
from hamgate.models import Score

_TOP_RECEIVED = re.compile(rb"Received:[^\n]*+\n(?>[ \t][^\n]*+\n)*+")


@dataclass(slots=True)
class Screened:
    """One message, with what the pipeline has found out and decided so far."""

    id: str
    envelope: Envelope
    raw: bytes
    mail: Mail
    """If the message could not be parsed, this holds as much of its header as could be."""
    failure: BaseException | None = None
    """What stopped parsing or scoring, if anything did."""
    fields: str = ""
    """The header fields that the checks want on top of the message."""
    forged_results: tuple[int, ...] = ()
    """Which of its Authentication-Results fields the checks found to be forged."""
    score: Score | None = None
    decisions: list[Decision] = field(default_factory=list)
    """One for each different recipient, apart from the bot."""
    _content_key: str = ""

    @property
    def content_key(self) -> str:
        """A hash that is the same at each attempt to send this message.

        It leaves out the top Received field, which a before-queue filter sees anew at each attempt.
        """
        if not self._content_key:
            top = _TOP_RECEIVED.match(self.raw, 0, 4096)
            digest = hashlib.sha256(f"<{self.envelope.sender or ''}>\n".encode())
            digest.update(memoryview(self.raw)[top.end() if top else 0 :])
            self._content_key = digest.hexdigest()
        return self._content_key

    def copy_id(self, recipient: str) -> str:
        """The id of one recipient's copy, which is also the same at each attempt."""
        return hashlib.sha256(f"{self.content_key}<{recipient}>".encode()).hexdigest()[:16]
