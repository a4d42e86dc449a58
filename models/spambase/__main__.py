"""Rebuild the shipped 57-feature model from Spambase's training rows. The test rows are left out."""

import argparse
from pathlib import Path

from hamgate.features import SPAMBASE_NAMES
from hamgate.models.spambase import read_split, read_table
from hamgate.models.spambase.fitting import fit
from hamgate.models.spambase.scorer import SHIPPED


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hamgate.models.spambase", description=__doc__)
    parser.add_argument("table", type=Path, help="spambase.data")
    parser.add_argument("split", type=Path, help="spam.traintest")
    parser.add_argument("--output", type=Path, default=SHIPPED, help="default: the file in the package")
    arguments = parser.parse_args()
    try:
        table = read_table(arguments.table.read_text("utf-8", "replace"), SPAMBASE_NAMES)
        train = ~read_split(arguments.split.read_text("utf-8", "replace"), len(table.spam))
        fitted = fit(table.values[train], table.spam[train])
        arguments.output.write_bytes(fitted.scorer(SPAMBASE_NAMES).to_bytes())
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    print(f"Wrote {arguments.output}: {train.sum():,} rows, {fitted.penalty}.")


if __name__ == "__main__":
    main()
