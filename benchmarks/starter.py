"""Rebuild the starter model in the package from the public corpora: `python -m benchmarks.starter`."""

from benchmarks.accuracy.mail import public_mail
from hamgate.models.model import STARTER
from hamgate.models.training.starter import Sources
from hamgate.models.training.table import Table


def main() -> None:
    table = Table.read(public_mail())
    draft = STARTER.with_suffix(".new")  # A running process may have the old file mapped.
    size = draft.write_bytes(Sources(table).starter().to_bytes())
    draft.replace(STARTER)
    print(f"{STARTER}: {size:,} bytes, from {(~table.spam).sum():,} ham and {table.spam.sum():,} spam")


if __name__ == "__main__":
    main()
