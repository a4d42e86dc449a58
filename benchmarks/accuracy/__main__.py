"""Print the tables of docs/accuracy.md, docs/simulation.md and docs/first-day.md."""

import argparse
from collections.abc import Callable

from benchmarks.accuracy import cold, families, grid, mistaken, month, reports, trained
from benchmarks.starter import public_sources

REPORTS: dict[str, Callable[[bool], None]] = {
    "trained": trained.report,
    "grid": lambda _: grid.report(),
    "reports": lambda _: reports.report(),
    "mistaken": lambda _: mistaken.report(),
    "month": month.report,
    "cold": lambda _: cold.report(public_sources()),
    "families": lambda _: families.report(public_sources()),
}
"""Each takes whether to run the peers too."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=REPORTS, default=REPORTS, help="the tables to print")
    parser.add_argument(
        "--no-peers", action="store_true", help="they need root, and take a quarter of an hour"
    )
    options = parser.parse_args()
    for name in options.only:
        REPORTS[name](not options.no_peers)


if __name__ == "__main__":
    main()
