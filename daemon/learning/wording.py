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


def reason(result: "Refit") -> str:
    from hamgate.models.training.trial import MOST_CATCH_LOST, does_worse  # This imports scikit-learn.

    labels, traffic, ours, theirs, lost, _ = result.trial
    sentences = [f"In cross-validation it caught {labels.caught} of {labels.spam} spam."]
    if labels.ham:
        sentences.append(f"It flagged {labels.flagged} of {labels.ham} labelled ham.")
    if traffic.ham:
        sentences.append(
            f"It flagged {traffic.flagged} of {traffic.ham} delivered messages, which may include spam."
        )
    if ours.ham or ours.spam:
        if does_worse(ours, theirs):
            judgement = "That is worse."
        elif ours.flagged <= theirs.flagged and ours.caught >= theirs.caught:
            judgement = "That is no worse."
        else:
            judgement = "That is within the trial's limits."
        sentences.append(
            f"Of the {ours.ham} ham and {ours.spam} spam labels that are new, it flags {ours.flagged} and "
            f"catches {ours.caught}; the model before flags {theirs.flagged} and catches {theirs.caught}. "
            f"{judgement}"
        )
    else:
        sentences.append("There are no new labels on which to compare it with the model before.")
    if lost > MOST_CATCH_LOST:
        sentences.append(f"Of the older spam it catches {lost:.0%} less than the model before did.")
    if result.set_aside:
        sentences.append(f"{result.set_aside} labels have no support, and act only for their reporters.")
    return " ".join(sentences)
