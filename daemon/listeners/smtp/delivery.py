"""Carry out the verdicts on one message, and give a reply for each recipient.

Mail is held first, which can be repeated safely, and then relayed in one transaction for each set
of headers. SMTP has a single reply for all recipients, so there:

- if any recipient must be tried again, all are, and those already served are remembered and skipped;
- if some are served and others refused for good, the message is held for the refused ones.
"""

import asyncio
import logging
import time
from dataclasses import dataclass, field

from hamgate.daemon.core.stamp import passes
from hamgate.daemon.core.text import one_line
from hamgate.daemon.pipeline.gate import Gate, Outcome
from hamgate.daemon.pipeline.holding import Holder, content_key, copy_id, held_row
from hamgate.daemon.pipeline.screener import Screened
from hamgate.daemon.policy.decide import Decision
from hamgate.daemon.relay.channel import UNAVAILABLE, Channel
from hamgate.daemon.relay.connection import HopError
from hamgate.daemon.relay.hop import NextHop
from hamgate.daemon.relay.wire import Path, Reply
from hamgate.daemon.store.inbox import Letter

log = logging.getLogger(__name__)

FEW_CLIENTS = 4  # with no more, waiting to share a sync would only slow them
MAX_PASSES = 10
MAX_REMEMBERED = 50_000
LOCAL_FAULT = Reply.of("451 4.3.0 Local problem; try again later")
_LOOP = Reply.of("451 4.4.6 This message is in a mail loop")
_SPAM = Reply.of("550 5.7.1 Refused as spam")
_TAKEN = Reply.of("250 2.0.0 Ok")


@dataclass(slots=True)
class Target:
    path: Path
    for_bot: bool = False
    decision: Decision = field(init=False)
    reply: Reply = LOCAL_FAULT
    outcome: str = "deferred"
    detail: str = ""

    def settle(self, reply: Reply, outcome: str, detail: str = "") -> None:
        self.reply, self.outcome, self.detail = reply, outcome, detail


@dataclass(slots=True)
class Transaction:
    sender: Path
    forwarded: list[bytes]
    channel: Channel | None
    """Where MAIL, and RCPT for each target that is not the bot, have been accepted."""
    targets: list[Target] = field(default_factory=list)
    key: str = ""


def combined(replies: list[Reply]) -> Reply:
    """SMTP's one reply: a temporary failure if there is any, else a refusal if there is any."""
    if len(replies) == 1:
        return replies[0]
    return max(replies, key=lambda reply: (400 <= reply.code < 500, reply.code >= 500))


class Courier:
    def __init__(self, gate: Gate) -> None:
        self.gate, self.hop = gate, NextHop(gate.settings)
        self._holder = Holder(gate.installation.store.quarantine, lambda: len(gate.clients) > FEW_CLIENTS)
        self._served: dict[str, Reply] = {}

    def hop_failed(self, error: HopError) -> Reply:
        """The cause goes to the log and the admin, not to the client."""
        text = f"The next hop, {self.gate.settings.hop}, is unavailable"
        log.warning("%s: %s", text, one_line(str(error)))
        self.gate.fault("next_hop", f"{text}; mail is being deferred.")
        return UNAVAILABLE

    def end(self, transaction: Transaction) -> None:
        if transaction.channel:
            self.hop.put_back(transaction.channel)
            transaction.channel = None

    async def deliver(self, transaction: Transaction, raw: bytes, *, one_reply: bool) -> list[Reply]:
        targets = [target for target in transaction.targets if not target.for_bot]
        if passes(raw) >= MAX_PASSES:
            self.gate.fault("loop", "Mail is looping through hamgate; the next hop must not send it back.")
            return [_LOOP] * len(transaction.targets)
        screened = None
        if targets:
            screened = await self.gate.screen(
                raw, transaction.sender.address, [t.path.address for t in targets]
            )
            if screened.probability is None and self.gate.settings.scoring.on_failure == "defer":
                for target, decision in zip(targets, screened.decisions, strict=True):
                    target.decision, target.detail = decision, "scoring failed"
            else:
                await self._carry_out(transaction, targets, screened)
        if len(targets) < len(transaction.targets):
            await self._pass_to_bot(transaction, raw)
        if screened:
            if one_reply and (len(transaction.targets) > 1 or self._served):
                await self._reconcile(transaction, targets, screened)
            self.gate.record(screened, [Outcome(t.decision, t.outcome, t.detail) for t in targets])
        return [target.reply for target in transaction.targets]

    async def _key(self, transaction: Transaction, raw: bytes) -> str:
        transaction.key = transaction.key or await content_key(raw, transaction.sender)
        return transaction.key

    async def _carry_out(self, transaction: Transaction, targets: list[Target], screened: Screened) -> None:
        settings = self.gate.settings
        to_hold: list[Target] = []
        groups: dict[tuple[str, float], list[Target]] = {}
        key = self._served and await self._key(transaction, screened.raw)
        for target, decision in zip(targets, screened.decisions, strict=True):
            target.decision = decision
            if key and (earlier := self._served.get(copy_id(key, target.path))):
                target.settle(earlier, "delivered", "at an earlier attempt")
            elif settings.shadow or decision.action in ("deliver", "tag"):
                groups.setdefault((decision.action, decision.spam_from), []).append(target)
            elif decision.action == "quarantine":
                to_hold.append(target)
            else:
                target.settle(_SPAM, "rejected")
        if to_hold:
            screened.id = (await self._key(transaction, screened.raw))[:20]  # as at any earlier attempt
            await self._hold(transaction, to_hold, screened)
        for group in groups.values():
            pieces = screened.stamped(group[0].decision, settings)
            try:
                if len(group) == len(targets) and transaction.channel and transaction.channel.alive:
                    replies = await transaction.channel.data(pieces)
                else:
                    self.end(transaction)
                    paths = [target.path for target in group]
                    replies = await self.hop.send(transaction.sender, paths, pieces, transaction.forwarded)
            except HopError as error:
                replies = [self.hop_failed(error)] * len(group)
            for target, reply in zip(group, replies, strict=True):
                outcome = "delivered" if reply.code < 300 else "deferred" if reply.code < 500 else "refused"
                target.settle(reply, outcome, reply.text)

    async def _hold(self, transaction: Transaction, targets: list[Target], screened: Screened) -> None:
        key = await self._key(transaction, screened.raw)
        rows = [held_row(screened, key, transaction.sender, t.path, t.decision) for t in targets]
        try:
            await self._holder.hold(screened.raw, rows)
        except Exception as error:
            log.error("cannot hold %s: %s", screened.id, error)
            self.gate.fault("store", "The quarantine cannot be written; mail for it is being deferred.")
            for target in targets:
                target.settle(LOCAL_FAULT, "deferred", "the quarantine could not be written")
        else:
            for target in targets:
                target.settle(Reply.of(f"250 2.0.0 Ok: taken as {screened.id}"), "held", target.detail)

    async def _pass_to_bot(self, transaction: Transaction, raw: bytes) -> None:
        key, sender = await self._key(transaction, raw), one_line(transaction.sender.address)
        for target in transaction.targets:
            if target.for_bot:
                letter = Letter(
                    copy_id(key, target.path), time.time(), sender, one_line(target.path.address), raw
                )
                try:
                    await asyncio.to_thread(self.gate.installation.store.inbox.add, letter)
                    target.reply = _TAKEN
                    log.info("mail for the bot from <%s>", sender)
                except Exception as error:
                    log.error("cannot keep mail for the bot: %s", error)

    async def _reconcile(self, transaction: Transaction, targets: list[Target], screened: Screened) -> None:
        """Make one reply true for every recipient."""
        kinds = {target.reply.code // 100 for target in transaction.targets}
        if kinds == {2, 5}:
            await self._hold(
                transaction, [target for target in targets if target.reply.code >= 500], screened
            )
        again = any(target.reply.code // 100 == 4 for target in transaction.targets)
        if again or self._served:
            key = await self._key(transaction, screened.raw)
            for target in targets:
                if not again:
                    self._served.pop(copy_id(key, target.path), None)
                elif target.outcome == "delivered":
                    self._served[copy_id(key, target.path)] = target.reply
            while len(self._served) > MAX_REMEMBERED:
                del self._served[next(iter(self._served))]
