"""Relay a message as its disposition says, and give a reply for each recipient.

The pipeline has already held what is to be held, which is safe to repeat. Each delivery is then one
transaction with the next hop. SMTP has a single reply for all recipients, so there:

- if any recipient must be tried again, all are, and those already served are remembered and skipped;
- if some are served and the next hop refuses others for good, the message is held for the refused ones.
"""

import logging
from dataclasses import dataclass, field

from hamgate.daemon.core.disposition import Abilities, Delivery, Outcome
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.core.text import one_line
from hamgate.daemon.listeners.smtp import xforward
from hamgate.daemon.pipeline.pipeline import Pipeline
from hamgate.daemon.pipeline.screened import Screened
from hamgate.daemon.relay.channel import UNAVAILABLE, Channel
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.hop import NextHop
from hamgate.daemon.relay.wire import Path, Reply

log = logging.getLogger(__name__)

MAX_REMEMBERED = 50_000


@dataclass(slots=True)
class Transaction:
    """One message, from MAIL to the end of DATA."""

    sender: Path
    forwarded: list[bytes]
    """The XFORWARD attributes, as they were typed."""
    channel: Channel | None
    """The next hop has accepted MAIL on this channel, and RCPT for each of `relayed`."""
    recipients: list[Path] = field(default_factory=list)
    relayed: list[Path] = field(default_factory=list)
    """The recipients other than the bot."""

    def envelope(self, *, queued: bool) -> Envelope:
        envelope = Envelope(
            self.sender.address,
            [path.address for path in self.recipients],
            queued=queued,
            mail_argument=self.sender.argument,
            rcpt_arguments={path.address: path.argument for path in self.recipients},
        )
        return xforward.with_client(envelope, self.forwarded) if self.forwarded else envelope


def combined(replies: list[Reply]) -> Reply:
    """Return SMTP's one reply: a temporary failure if there is any, else a refusal if there is any."""
    if len(replies) == 1:
        return replies[0]
    return max(replies, key=lambda reply: (400 <= reply.code < 500, reply.code >= 500))


class Courier:
    """Takes the messages of a worker's SMTP and LMTP sessions through the pipeline and to the next hop."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.hop = pipeline, NextHop(pipeline.settings)
        self._served: dict[str, Outcome] = {}

    def hop_failed(self, error: HopError) -> Reply:
        """Report the cause to the log and the admin, and return the reply, which does not give it."""
        text = f"The next hop, {self.pipeline.settings.hop}, is unavailable"
        log.warning("%s: %s", text, one_line(str(error)))
        self.pipeline.fault("next_hop", f"{text}; mail is being deferred.")
        return UNAVAILABLE

    def end(self, transaction: Transaction) -> None:
        if transaction.channel:
            self.hop.put_back(transaction.channel)
            transaction.channel = None

    async def deliver(self, transaction: Transaction, raw: bytes, abilities: Abilities) -> list[Reply]:
        envelope = transaction.envelope(queued=not abilities.one_reply)  # LMTP always follows a queue.
        screened, (deliveries, outcomes) = await self.pipeline.process(envelope, raw, abilities)
        for delivery in deliveries:
            outcomes |= await self._relay(transaction, screened, delivery)
        if abilities.one_reply and (len(outcomes) > 1 or self._served):
            await self._reconcile(screened, outcomes)
        self.pipeline.record(screened, outcomes)
        return [Reply.of(outcomes[path.address].reply) for path in transaction.recipients]

    async def _relay(
        self, transaction: Transaction, screened: Screened, delivery: Delivery
    ) -> dict[str, Outcome]:
        outcomes = {
            recipient: earlier._replace(detail="at an earlier attempt")
            for recipient in (delivery.recipients if self._served else ())
            if (earlier := self._served.get(screened.copy_id(recipient)))
        }
        wanted = set(delivery.recipients).difference(outcomes)
        if not (paths := [path for path in transaction.relayed if path.address in wanted]):
            return outcomes
        pieces = delivery.apply(screened.raw)
        try:
            if len(paths) == len(transaction.relayed) and transaction.channel and transaction.channel.alive:
                replies = await transaction.channel.data(pieces)
            else:
                self.end(transaction)
                replies = await self.hop.send(transaction.sender, paths, pieces, transaction.forwarded)
        except HopError as error:
            replies = [self.hop_failed(error)] * len(paths)
        return outcomes | {path.address: _outcome(reply) for path, reply in zip(paths, replies, strict=True)}

    async def _reconcile(self, screened: Screened, outcomes: dict[str, Outcome]) -> None:
        """Make one reply true for every recipient."""
        if {outcome.reply[0] for outcome in outcomes.values()} == {"2", "5"}:
            refused = [recipient for recipient, outcome in outcomes.items() if outcome.reply[0] == "5"]
            for recipient, held in (await self.pipeline.hold(screened, refused)).items():
                outcomes[recipient] = held._replace(detail=held.detail or outcomes[recipient].detail)
        again = any(outcome.kind == "deferred" for outcome in outcomes.values())
        for recipient, outcome in outcomes.items() if again or self._served else ():
            if not again:
                self._served.pop(screened.copy_id(recipient), None)
            elif outcome.kind == "delivered":
                self._served[screened.copy_id(recipient)] = outcome
        while len(self._served) > MAX_REMEMBERED:
            del self._served[next(iter(self._served))]


def _outcome(reply: Reply) -> Outcome:
    line = reply.wire.decode(errors="replace").removesuffix("\r\n")
    if reply.code < 300:
        return Outcome("delivered", line, reply.text)
    return Outcome("deferred" if reply.code < 500 else "refused", line, reply.text)
