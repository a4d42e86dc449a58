"""The pipeline of one worker process, which all of its listeners share.

A listener calls `process`, passes on the deliveries that it gets back, and then calls `record`. When
`process` returns, mail that is held or is for the bot is already on disk. Every fault of ours is a
"deferred" outcome, so the client keeps the message and tries again.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping, Sequence

from hamgate.daemon.checks.service import Checks
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core import logs
from hamgate.daemon.core.addresses import plain
from hamgate.daemon.core.counters import Counters
from hamgate.daemon.core.disposition import Abilities, Disposition, Outcome
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.pipeline import rows
from hamgate.daemon.pipeline.deadline import Deadline
from hamgate.daemon.pipeline.holding import Holder
from hamgate.daemon.pipeline.ids import is_looping
from hamgate.daemon.pipeline.recorder import Recorder
from hamgate.daemon.pipeline.screened import Screened
from hamgate.daemon.pipeline.screener import Screener
from hamgate.daemon.pipeline.settling import settle
from hamgate.daemon.store import Store
from hamgate.daemon.store.history import Copy

log = logging.getLogger(__name__)

_LOOPING = Outcome("deferred", "451 4.4.6 This message is in a mail loop")
_SETTLED = {"delivered", "held", "rejected", "scored"}
_LARGE = 1 << 20


class Pipeline:
    """Make it in the main thread, with the event loop running."""

    def __init__(
        self, screener: Screener, store: Store, counters: Counters, busy: Callable[[], bool]
    ) -> None:
        """`busy` says whether so much mail is coming in that held messages should share a sync to disk."""
        self.screener, self.counters, self._store = screener, counters, store
        self._recorder = Recorder(store)
        self._checks = Checks(screener.settings, store, self._recorder.alert)
        self._holder = Holder(store.quarantine, busy)
        screener.deadline = self._deadline = Deadline(screener.settings.scoring.timeout)
        self.refresh(screener.settings)

    def refresh(self, settings: Settings) -> None:
        """Take up changes to the settings, the model and the lists."""
        self.settings, self._deadline.seconds = settings, settings.scoring.timeout
        self._bot_addresses = settings.bot.addresses(settings.domains)
        self.screener.refresh(settings)
        self._checks.refresh(settings)

    def is_for_bot(self, recipient: str) -> bool:
        return plain(recipient) in self._bot_addresses

    async def process(
        self, envelope: Envelope, raw: bytes, abilities: Abilities
    ) -> tuple[Screened, Disposition]:
        everyone = list(dict.fromkeys(envelope.recipients))
        for_bot = [name for name in everyone if abilities.can_hold and self.is_for_bot(name)]
        screened = await self._screen(envelope, raw, [name for name in everyone if name not in for_bot])
        if is_looping(raw):
            self.fault("loop", "Mail is looping through hamgate; the next hop must not send it back.")
            return screened, Disposition([], dict.fromkeys(everyone, _LOOPING))
        if len(raw) > _LARGE:  # Hash a large message where it does not hold up other mail.
            await asyncio.to_thread(lambda: screened.content_key)
        disposition = settle(screened, self.settings, abilities)
        if outcomes := disposition.outcomes:
            if any(decision.cause.softened == "after_queue" for decision in screened.decisions):
                text = "Mail is held instead of rejected, since a refusal after the queue becomes a bounce."
                self._recorder.alert("reject after the queue", text)
            outcomes |= await self.hold(
                screened, [name for name in outcomes if outcomes[name].kind == "held"]
            )
        for recipient in for_bot:
            outcomes[recipient] = await self._pass_to_bot(screened, recipient)
        return screened, disposition

    async def _screen(self, envelope: Envelope, raw: bytes, recipients: Sequence[str]) -> Screened:
        screener, began = self.screener, time.monotonic()
        screened = screener.parse(envelope, raw)
        mail, seconds = screened.mail, time.monotonic() - began
        findings, screened.fields, screened.forged_results = await self._checks.incoming(envelope, raw, mail)
        mail.add_findings(findings)
        began = time.monotonic()
        screener.score(screened)
        screener.decide(screened, recipients)
        self.counters.add("scoring_seconds", seconds + time.monotonic() - began)
        self.counters.add("screened")
        if screened.failure:
            self.fault("unscored", "Scoring failed for a message; the log has the details.")
        if mail.authenticated is None and any(one.cause.ignored_entry for one in screened.decisions):
            mail.add_findings(await self._checks.prove(raw, mail))
            screener.decide(screened, recipients)
        return screened

    async def hold(self, screened: Screened, recipients: Sequence[str]) -> dict[str, Outcome]:
        """Put the message in the quarantine for these recipients, and say whether that worked."""
        now, chosen = time.time(), set(recipients)
        held = [rows.held_row(screened, one, now) for one in screened.decisions if one.recipient in chosen]
        if not held:
            return {}
        try:
            await self._holder.hold(screened.raw, held)
        except Exception as error:
            log.error("cannot hold %s: %s", screened.id, error)
            self.fault("store", "The quarantine cannot be written; mail for it is being deferred.")
            return dict.fromkeys(recipients, Outcome.local_fault("the quarantine could not be written"))
        return dict.fromkeys(recipients, Outcome("held", f"250 2.0.0 Ok: taken as {screened.id}"))

    async def _pass_to_bot(self, screened: Screened, recipient: str) -> Outcome:
        letter = rows.letter_row(screened, recipient, time.time())
        try:
            await asyncio.to_thread(self._store.inbox.add, letter)
        except Exception as error:
            log.error("cannot keep mail for the bot: %s", error)
            self.fault("store", "Mail for the bot cannot be stored, and is being deferred.")
            return Outcome.local_fault()
        log.info("mail for the bot from <%s>", letter.sender)
        return Outcome("for_bot")

    def record(self, screened: Screened, outcomes: Mapping[str, Outcome]) -> None:
        """Write one log line, and queue the history's rows. This never waits for the database."""
        now, shadow = time.time(), self.settings.shadow
        events = [
            rows.event_row(screened, one, outcomes[one.recipient], now, shadow=shadow)
            for one in screened.decisions
        ]
        if not events:
            return
        shown, kinds = "", set()
        for event in events:
            shown += f" to=<{event.recipient}> action={event.action} outcome={event.outcome}"
            kinds.add(event.outcome)
            self.counters.add(f"outcome:{event.outcome}")
            if event.outcome != "deferred":
                self.counters.add(f"action:{event.action}")
        self._recorder.add(events, self._copy(screened, now) if kinds - {"held", "deferred"} else None)
        if kinds & ({"delivered"} if screened.envelope.outgoing else _SETTLED):
            self._remember(screened)
        score = f"{screened.score.probability:.4f}" if screened.score else "unscored"
        logs.line(now, f"id={screened.id} probability={score} size={event.size} from=<{event.sender}>{shown}")

    def _remember(self, screened: Screened) -> None:
        """Let the checks and the learner know of a message that will not come again."""
        envelope, mail, score = screened.envelope, screened.mail, screened.score
        self._checks.remember(envelope, mail, score and score.probability)
        ordinary = [
            one.owner for one in screened.decisions if one.cause.kind not in ("block", "rule", "virus")
        ]
        if score and ordinary and not envelope.outgoing:
            flagged = self.screener.policy.site_bands.action(score.probability) != "deliver"
            model = self.screener.model
            self._recorder.traffic.offer(self.settings, model, screened.id, mail, score, ordinary, flagged)

    def _copy(self, screened: Screened, now: float) -> Copy | None:
        """The scored part of incoming mail, which is kept so that it can be explained and labelled."""
        if not self.settings.retention.copy_days or screened.failure or screened.envelope.outgoing:
            return None
        return Copy(screened.id, now, screened.mail.excerpt())

    def fault(self, kind: str, text: str) -> None:
        """Count one of `counters.FAULTS`, and alert the admin."""
        self.counters.add(f"fault:{kind}")
        self._recorder.alert(kind.replace("_", " "), text)

    def close(self) -> None:
        self._deadline.close()
        self._checks.close()
        self._recorder.close()
