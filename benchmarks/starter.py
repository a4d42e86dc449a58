"""Rebuild the starter model in the package from the public corpora: `python -m benchmarks.starter`.

Other benchmarks get their starters here, with the sources that they measure left out. No test split is read.
"""

import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.corpora import cache_folder, corpus
from hamgate.models import Model, Sample
from hamgate.models.model import STARTER
from hamgate.models.training.starter import INVENTED, Sources
from hamgate.models.training.table import Table

_INVENTED_HAM = STARTER.parent / "training" / "starter_ham.txt"


@cache
def public_sources() -> Sources:
    """All the mail that the starter learns from."""
    return Sources(Table.read(_public_mail()))


def starter_without(*prefixes: str) -> Model:
    """A starter that has not seen the sources whose names begin so. It is kept until the starter changes."""
    key = hashlib.sha256(STARTER.read_bytes() + repr(sorted(prefixes)).encode()).hexdigest()[:16]
    if not (path := cache_folder() / f"starter-{key}.model").exists():
        sources = public_sources()
        _save(sources.starter(frozenset(name for name in sources.names if name.startswith(prefixes))), path)
    return Model.load(path)


def main() -> None:
    sources = public_sources()
    _save(sources.starter(), STARTER)
    spam = sources.table.spam
    print(f"{STARTER}: {STARTER.stat().st_size:,} bytes, from {(~spam).sum():,} ham and {spam.sum():,} spam")


def _public_mail() -> Iterator[Sample]:
    """The reporter of each sample is its source."""
    for name in "spamassassin", "lists":
        for path in sorted(corpus(name).glob("train/*/*")):
            yield _sample(path, name)
    for name in "recent", "more":
        for path in sorted(corpus(name).glob("*am/*")):
            yield _sample(path, path.name.partition("-")[0])
    for line in _INVENTED_HAM.read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            subject, text = line.split(" | ")
            yield Sample(f"Subject: {subject}\n\n{text}\n".encode(), False, reporter=INVENTED)


def _sample(path: Path, source: str) -> Sample:
    return Sample(path.read_bytes(), path.parent.name == "spam", reporter=source)


def _save(model: Model, path: Path) -> None:
    draft = path.with_suffix(".new")  # A running process may have the old file mapped.
    draft.write_bytes(model.to_bytes())
    draft.replace(path)


if __name__ == "__main__":
    main()
