"""Print the tables of docs/accuracy.md."""

import argparse

from benchmarks.accuracy import cold, families, trained, validation
from benchmarks.accuracy.mail import public_mail
from hamgate.models.training.starter import Sources
from hamgate.models.training.table import Table

FROM_SOURCES = {
    "cold": cold.report,
    "labels": validation.report_first_labels,
    "thresholds": validation.report_thresholds,
    "families": families.report,
}


def main() -> None:
    names = ["trained", *FROM_SOURCES]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="the tables to print")
    parser.add_argument(
        "--no-peers", action="store_true", help="they need root, and take a quarter of an hour"
    )
    options = parser.parse_args()
    if "trained" in options.only:
        trained.report(with_peers=not options.no_peers)
    if reports := [report for name, report in FROM_SOURCES.items() if name in options.only]:
        sources = Sources(Table.read(public_mail()))
        for report in reports:
            report(sources)


if __name__ == "__main__":
    main()
