"""The sentences that tell an admin why a refit was promoted or refused."""

from typing import TYPE_CHECKING

from hamgate.models.sufficiency import LEAST_OF_A_CLASS, Lack

if TYPE_CHECKING:
    from hamgate.models.training import Refit

ADVICE = {
    Lack.SPAM: f"Training needs at least {LEAST_OF_A_CLASS} spam labels that it can believe: "
    "report spam, or let `hamgate import` read Junk folders.",
    Lack.HAM: f"Training needs at least {LEAST_OF_A_CLASS} incoming ham: let mail flow through the daemon, "
    "or let `hamgate import` read Inbox and Archive folders.",
}


def reason(result: "Refit | Lack") -> str:
    if isinstance(result, Lack):
        return ADVICE[result]
    tried, (ours, theirs) = result.cross_validated, result.tallies
    sentences = [
        f"In cross-validation it flagged {tried.flagged} of {tried.ham} good messages "
        f"and caught {tried.caught} of {tried.spam} spam."
    ]
    if ours.ham or ours.spam:
        sentences.append(
            f"It does {'no worse' if result.passed else 'worse'} than the model before on the {ours.ham} good "
            f"messages and {ours.spam} spam that are new to both: it flags {ours.flagged} against "
            f"{theirs.flagged}, and catches {ours.caught} against {theirs.caught}."
        )
    else:
        sentences.append("It learned from no mail that the model before had not.")
    if result.set_aside:
        sentences.append(
            f"{result.set_aside} labels act only for their reporters, since nothing supports them."
        )
    return " ".join(sentences)
