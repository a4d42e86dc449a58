"""Rebuild the background in the package from the public corpora: `python -m benchmarks.background`.

Each source's good mail is cut into groups of 20 to 39 similar messages, so that a stand-in drawn from a group
resembles a real message. The two corpora on which accuracy is tested are not used.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.corpora import corpus
from hamgate.features import parse
from hamgate.models import background
from hamgate.models.background import LEAST_GROUP, Group
from hamgate.models.columns import Indices, Row, Vector, encode
from hamgate.models.guard import gram_matrix

MOST_OF_A_SOURCE = 400
MOST_OF = {"account_notices_i18n": 800, "owasp_intl": 1000, "enron": 800}
"""These sources are more varied than the rest."""


def sources() -> dict[str, list[Path]]:
    """The files of each source. The four Enron mailboxes are one source."""
    found = defaultdict(list)
    for name in "recent", "more":
        for path in sorted((corpus(name) / "ham").iterdir()):
            source = path.name.partition("-")[0]
            found["enron" if source.startswith("enron") else source].append(path)
    return {source: paths for source, paths in found.items() if len(paths) >= LEAST_GROUP}


def halves(points: Vector, members: Indices) -> Iterator[Indices]:
    """Cut the members in two along their main axis, until no part is large enough to cut again."""
    if len(members) < 2 * LEAST_GROUP:
        yield members
        return
    centred = points[members] - points[members].mean(0)
    order = members[np.argsort(centred @ np.linalg.svd(centred, full_matrices=False)[2][0])]
    middle = len(members) // LEAST_GROUP // 2 * LEAST_GROUP
    yield from halves(points, order[:middle])
    yield from halves(points, order[middle:])


def groups(source: str, rows: list[Row]) -> Iterator[Group]:
    matrix = gram_matrix(rows)
    values, vectors = np.linalg.eigh((matrix @ matrix.T).toarray())
    points = vectors[:, -20:] * np.sqrt(values[-20:])
    for members in halves(points, np.arange(len(rows))):
        yield Group.of(source, [rows[member] for member in members])


def main() -> None:
    found: list[Group] = []
    for source, paths in sources().items():
        chosen = random.Random(0).sample(paths, min(len(paths), MOST_OF.get(source, MOST_OF_A_SOURCE)))
        found += groups(source, [encode(parse(path.read_bytes()), "full") for path in chosen])
    background.save(found, background.SHIPPED)
    size, messages = background.SHIPPED.stat().st_size, sum(group.size for group in found)
    print(f"{background.SHIPPED}: {size:,} bytes, from {messages:,} messages in {len(found)} groups")


if __name__ == "__main__":
    main()
