"""Give the scratch site a past: labels, a model trained on them, some policy, and a week of judged mail.

The week's first day is in shadow mode, beside an old filter that looks for a few words. The scores are
the model's own, and the dates are invented.
"""

import random
import re
import time

from hamgate.daemon.actions import labels, lists, models, rules
from hamgate.daemon.core.disposition import Outcome
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.demo import mail
from hamgate.daemon.demo.scratch import ANN
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.pipeline.rows import event_row, held_row
from hamgate.daemon.store.history import Copy, Event

DAY = 86400
LESSONS, MESSAGES = 240, 1500
SHADOW_DAYS = 1
STAFF = [f"{name}@{mail.DOMAIN}" for name in ("carla", "dev", "elin", "femi", "goran", "hana")]
_OLD_FILTER = re.compile(rb"!!!|FREE|bank details")
_RULE = '{name: pushy subjects, if: {subject: ["last chance*", "*today only*"]}, then: 1.5}'


def teach(installation: Installation, chance: random.Random) -> None:
    lessons = []
    for number in range(LESSONS):
        spam, at = bool(number % 2), time.time() - chance.uniform(8, 30) * DAY
        draft = chance.choice(mail.SPAM if spam else mail.GOOD)
        lessons.append(Lesson(draft.written(chance.choice(STAFF), at, chance), spam, at, draft.sender))
    installation.learn(lessons)
    models.retrain(installation)
    rules.save(installation, _RULE)
    lists.set_entry(installation, ANN, mail.NEWSLETTER.sender, "block")


def live_a_week(installation: Installation, chance: random.Random) -> None:
    arrivals = [(time.time() - 3600 - 60 * number, mail.CAMPAIGN, to) for number, to in enumerate(STAFF)]
    for kind in chance.choices([mail.GOOD, mail.SPAM, [mail.DISK_IMAGE], None], [68, 17, 1, 14], k=MESSAGES):
        draft = chance.choice(kind) if kind else mail.doubtful(chance)
        arrivals.append((_arrival(chance, by_day=kind is not mail.SPAM), draft, chance.choice(STAFF)))
    events = _receive(installation, sorted(arrivals), chance)
    for event in [event for event in events if event.sender == mail.CAMPAIGN.sender][:2]:
        labels.label(installation, event.id, spam=True, owner=event.owner)


def _arrival(chance: random.Random, *, by_day: bool) -> float:
    while True:
        at = time.time() - chance.uniform(60, 7 * DAY)
        if not by_day or chance.random() < 1 / (1 + ((time.localtime(at).tm_hour - 13) / 4) ** 4):
            return at


def _receive(
    installation: Installation, arrivals: list[tuple[float, mail.Draft, str]], chance: random.Random
) -> list[Event]:
    """Store each message as the daemon would have at that time."""
    events, copies, holds, screener = [], [], [], installation.screener
    for at, draft, to in arrivals:
        raw, shadow = draft.written(to, at, chance), at < time.time() - (7 - SHADOW_DAYS) * DAY
        screened = screener.screen(Envelope(draft.sender, [to]), raw)
        [decision] = screened.decisions
        if held := decision.action == "quarantine" and not shadow:
            holds.append((raw, [held_row(screened, decision, at)._replace(shown_at=at)]))
        else:
            copies.append(Copy(screened.id, at, raw))
        event = event_row(screened, decision, Outcome("held" if held else "delivered"), at)
        old_verdict = "spam" if _OLD_FILTER.search(raw) else "ham"
        events.append(event._replace(shadow=True, old_verdict=old_verdict) if shadow else event)
    installation.store.history.record(events, copies)
    installation.store.quarantine.hold(holds)
    return events
