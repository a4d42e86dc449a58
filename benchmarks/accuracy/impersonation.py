"""Score the invented impersonations and near misses: `python -m benchmarks.accuracy.impersonation`."""

from benchmarks.accuracy.impersonation_cases import FRAUDS, NEAR_MISSES
from benchmarks.tables import print_table
from hamgate.models import Model
from hamgate.models.thresholds import DEFAULT_TAG


def main() -> None:
    starter = Model.starter()
    for title, cases in ("Impersonations", FRAUDS), ("Near misses", NEAR_MISSES):
        scores = [starter.score(case.mail()) for case in cases]
        flagged = sum(score.probability >= DEFAULT_TAG for score in scores)
        rows = [(c.name, s.probability, s.reasons[0][0]) for c, s in zip(cases, scores, strict=True)]
        print_table(
            f"{title}: {flagged} of {len(cases)} flagged", ["Case", "Score", "Strongest reason"], rows
        )


if __name__ == "__main__":
    main()
