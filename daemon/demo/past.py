"""Give the scratch site a past: labels, a model trained on them, and a week of mail that it has judged.

The scores are the model's own. Only the dates are invented.
"""

import random
import time

from hamgate.daemon.actions import models
from hamgate.daemon.core.disposition import Outcome
from hamgate.daemon.core.envelope import Envelope
from hamgate.daemon.demo import mail
from hamgate.daemon.installation import Installation
from hamgate.daemon.learning.samples import Lesson
from hamgate.daemon.pipeline.rows import event_row, held_row
from hamgate.daemon.store.history import Copy

DAY = 86400
LESSONS, MESSAGES = 240, 1500
STAFF = [f"{name}@{mail.DOMAIN}" for name in ("carla", "dev", "elin", "femi", "goran", "hana")]


def teach(installation: Installation, chance: random.Random) -> None:
    lessons = []
    for number in range(LESSONS):
        spam, at = bool(number % 2), time.time() - chance.uniform(8, 30) * DAY
        draft = chance.choice(mail.SPAM if spam else mail.GOOD)
        lessons.append(Lesson(draft.written(chance.choice(STAFF), at, chance), spam, at, draft.sender))
    installation.learn(lessons)
    models.retrain(installation)


def _arrival(chance: random.Random, *, by_day: bool) -> float:
    while True:
        at = time.time() - chance.uniform(60, 7 * DAY)
        if not by_day or chance.random() < 1 / (1 + ((time.localtime(at).tm_hour - 13) / 4) ** 4):
            return at


def live_a_week(installation: Installation, chance: random.Random) -> None:
    arrivals = []
    for kind in chance.choices([mail.GOOD, mail.SPAM, None], [66, 16, 18], k=MESSAGES):
        draft = chance.choice(kind) if kind else mail.doubtful(chance)
        arrivals.append((_arrival(chance, by_day=kind is not mail.SPAM), draft))
    events, copies, holds, screener = [], [], [], installation.screener
    for at, draft in sorted(arrivals):
        to, sender = chance.choice(STAFF), draft.sender
        raw = draft.written(to, at, chance)
        screened = screener.screen(Envelope(sender, [to]), raw)
        [decision] = screened.decisions
        if held := decision.action == "quarantine":
            holds.append((raw, [held_row(screened, decision, at)._replace(shown_at=at)]))
        else:
            copies.append(Copy(screened.id, at, raw))
        events.append(event_row(screened, decision, Outcome("held" if held else "delivered"), at))
    installation.store.history.record(events, copies)
    installation.store.quarantine.hold(holds)
