"""Which mail a candidate model is tried on, and the grounds for refusing it.

A candidate goes live unless it is shown to be worse. Each function of judgement returns its objection as a
sentence for the admin, or None.
"""

import math
from collections import Counter

import numpy as np

from hamgate.models.thresholds import TAG_LOG_ODDS
from hamgate.models.training.blend import log_loss
from hamgate.models.training.table import Indices, Mask, Table, Vector

LEAST_LABELS = 5
_SPAM_PER_HAM, _AMPLE_HAM = 20, 100
_HELD_SHARE, _MAX_HELD = 5, 2000
_HAM_COST = 3
_MANY_REPORTS, _CLEARLY_HAM = 50, -2.0


def lacking(ham: int, spam: int) -> str | None:
    needed = max(LEAST_LABELS, min(math.ceil(spam / _SPAM_PER_HAM), _AMPLE_HAM))
    if ham >= needed and spam >= LEAST_LABELS:
        return None
    return f"Training needs {needed} ham and {LEAST_LABELS} spam labels; there are {ham} and {spam}."


def later_mail(table: Table) -> Indices:
    """Of each class, the later half of what the live model was not fitted on, up to a fifth of all."""
    held = []
    for members in table.spam, ~table.spam:
        new = np.flatnonzero(members & ~table.fitted)
        held.append(new[len(new) - min(len(new) // 2, members.sum() // _HELD_SHARE, _MAX_HELD) :])
    return np.sort(np.concatenate(held))


def known_ham(table: Table) -> Indices:
    """A spread of the older ham, on which to see what the new labels do. They may hold no ham at all."""
    old = np.flatnonzero(~table.spam & table.fitted)
    if table.fitted.all() or len(old) < 2 * LEAST_LABELS or not (table.spam & table.fitted).any():
        return old[:0]
    return old[:: max(_HELD_SHARE, len(old) // _MAX_HELD)]


def mass_reports(table: Table) -> Mask:
    """The new spam labels of each person who has given very many."""
    reporters = np.array(table.reporters)
    new: Mask = table.spam & ~table.fitted & (reporters != "")
    counts = Counter(reporters[new])
    return new & np.isin(reporters, [name for name, count in counts.items() if count > _MANY_REPORTS])


def disputed(reporters: list[str], by_others: Vector) -> str | None:
    """Whether most of someone's reports are clearly good mail to a model of everyone else's labels.

    No weight is low enough to stop those: if no other label is of mail like them, a fit follows them freely.
    """
    clear = Counter(name for name, score in zip(reporters, by_others, strict=True) if score < _CLEARLY_HAM)
    for name, count in Counter(reporters).items():
        if clear[name] > count / 2:
            return (
                f"{name} reported {count} messages as spam, and by everyone else's labels {clear[name]} of "
                "them are good mail. `hamgate labels undo --reporter` takes one person's labels back."
            )
    return None


def worse(candidate: Vector, live: Vector, spam: Mask, weight: Vector, slack: float) -> str | None:
    """Whether the log loss is higher by more than `slack` and its standard error. Ham counts threefold."""
    if len(spam) < 2:
        return None
    share = weight * np.where(spam, 1, _HAM_COST)
    share /= share.sum()
    ours, theirs = log_loss(candidate, spam), log_loss(live, spam)
    excess = share @ (ours - theirs)
    if excess <= slack + np.linalg.norm(share * (ours - theirs - excess)):
        return None
    return (
        f"On {len(spam)} later messages its log loss is {share @ ours:.3f}, "
        f"and the live model's is {share @ theirs:.3f}."
    )


def flags_ham(candidate: Vector, other: Vector, tolerance: float, other_name: str) -> str | None:
    """`tolerance` is the share of the ham that it may flag beyond the other. Two more are always allowed."""
    ours, theirs = (candidate >= TAG_LOG_ODDS).sum(), (other >= TAG_LOG_ODDS).sum()
    if ours - theirs <= max(2, tolerance * len(candidate)):
        return None
    return f"It flags {ours} of {len(candidate)} good messages; {other_name} flags {theirs}."
