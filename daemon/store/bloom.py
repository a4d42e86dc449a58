"""Bloom filters that let a search of the history skip the rows in which a word cannot occur.

Rows are numbered, and each GROUP of them has a filter of the pieces, 1 to 4 bytes long, of their text.
Filters are built for a SPAN of rows at a time, away from the mail path, and stored by cell, so that
a search reads only the cells that its own pieces fall in. They hold no text. They only narrow a
query: rows without a filter are read in full, so the result is the same with or without them.

SQLite's FTS5 and PostgreSQL's pg_trgm would do this too, but cost several times the CPU and the space for
each message, and cannot find words of one or two characters. docs/performance.md has the figures.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from hamgate.daemon.store.database import Database
from hamgate.daemon.store.schema import history
from hamgate.daemon.store.schema_console import bloom_cells, bloom_spans

GROUP = 64
SPAN = 480 * GROUP  # With this many groups, two cells fill a page of the database.
CELL_BITS = 11
MOST_PIECES = 200
Cells = NDArray[np.integer[Any]]

# SQLite gives a number out again once every later row is deleted. So a span's filters count only
# while a later row, its witness, is still there.
_WITNESSED = sa.exists().where(history.c.row == bloom_spans.c.witness, history.c.id == bloom_spans.c.message)


def _hashed(values: Cells, span: int) -> tuple[Cells, Cells]:
    """Return a cell and two bits for each value. Each span has its own hash, so collisions do not repeat."""
    hashed = (values * np.uint64(pow(0x9E3779B97F4A7C15, span + 1, 2**64)) >> np.uint64(32)).astype(np.uint32)
    return hashed >> (32 - CELL_BITS), np.uint32(1) << (hashed >> 10 & 31) | np.uint32(1) << (
        hashed >> 15 & 31
    )


def _pieces(text: str, span: int) -> tuple[Cells, Cells]:
    """Return each piece's cell and bits. A piece of four bytes uses the cell of its first three."""
    data = text.encode()
    fours: Cells = np.ndarray(len(data), "<u4", data + bytes(3), strides=[1]).copy()
    pairs = np.flatnonzero(np.bincount(fours & 0xFFFF)).astype(np.uint32)
    cells, bits = _hashed(np.concatenate([fours[:-2] & 0xFFFFFF, pairs, pairs & 0xFF]), span)
    bits[: len(fours[:-3])] |= _hashed(fours[:-3], span)[1]
    return cells, bits


def _wanted(words: Sequence[str], span: int) -> dict[int, int]:
    """By cell, the bits that a group with all of these words has set."""
    wanted: dict[int, int] = {}
    pieces = [piece for word in words for piece in zip(*_pieces(word, span), strict=True)]
    for cell, bits in pieces[:: len(pieces) // MOST_PIECES + 1]:
        wanted[int(cell)] = wanted.get(int(cell), 0) | int(bits)
    return wanted


def _within(span: int) -> sa.ColumnElement[bool]:
    return history.c.row.between(span * SPAN, (span + 1) * SPAN - 1)


def _spans(connection: sa.Connection) -> range:
    """The spans that have rows, oldest first. The last one is still filling."""
    ends = (sa.select(end(history.c.row)).scalar_subquery() for end in (sa.func.min, sa.func.max))
    first, last = connection.execute(sa.select(*ends)).one()
    return range(0) if last is None else range(first // SPAN, last // SPAN + 1)


class Blooms:
    """Builds the filters, and narrows queries with them."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def update(self) -> None:
        """Drop the filters that no longer count, and build those of every full span."""
        with self._db.write() as connection:
            if not self._db.is_sqlite:  # Wait for writers whose rows have lower numbers than we can see.
                connection.exec_driver_sql("LOCK TABLE history IN SHARE MODE")
            full = _spans(connection)[:-1]
            stale = bloom_spans.delete().where(~_WITNESSED).returning(bloom_spans.c.span)
            connection.execute(
                bloom_cells.delete().where(bloom_cells.c.span.in_(connection.scalars(stale).all()))
            )
            done = set(connection.scalars(sa.select(bloom_spans.c.span)))
        for span in reversed(full):
            if span not in done:
                self._build(span)

    def _build(self, span: int) -> None:
        filters = np.zeros((SPAN // GROUP, 1 << CELL_BITS), "<u4")
        later = sa.select(history.c.row, history.c.id).where(history.c.row >= (span + 1) * SPAN)
        texts = sa.select(history.c.search).where(history.c.row.between(sa.bindparam("a"), sa.bindparam("z")))
        with self._db.read() as connection:
            if not (witness := connection.execute(later.order_by(history.c.row).limit(1)).first()):
                return
            for start, cells in zip(range(span * SPAN, (span + 1) * SPAN, GROUP), filters, strict=True):
                found = connection.scalars(texts, {"a": start, "z": start + GROUP - 1})
                np.bitwise_or.at(cells, *_pieces(" ".join(found), span))
        claim = self._db.insert(bloom_spans).values(span=span, witness=witness.row, message=witness.id)
        rows = [{"span": span, "cell": cell, "bits": bits.tobytes()} for cell, bits in enumerate(filters.T)]
        with self._db.write() as connection:
            if connection.execute(claim.on_conflict_do_nothing().returning(bloom_spans.c.span)).first():
                connection.execute(bloom_cells.insert(), rows)

    def narrowed(
        self, connection: sa.Connection, query: sa.Select[Any], words: Sequence[str]
    ) -> Iterator[sa.Select[Any]]:
        """Yield `query` for each span, newest first, without the groups that lack one of the words."""
        built = sa.exists().where(bloom_spans.c.span == bloom_cells.c.span, _WITNESSED)
        chosen = (bloom_cells.c.span == sa.bindparam("span"), bloom_cells.c.cell.in_(sa.bindparam("cells")))
        stored = sa.select(bloom_cells.c.cell, bloom_cells.c.bits).where(*chosen, built)
        for span in reversed(_spans(connection)):
            wanted, possible = _wanted(words, span), np.ones(SPAN // GROUP, bool)
            for cell, data in connection.execute(stored, {"span": span, "cells": list(wanted)}):
                possible &= np.frombuffer(data, "<u4") & wanted[cell] == wanted[cell]
            if possible.mean() > 0.5:
                yield query.where(_within(span))
            elif possible.any():
                yield self._only(query, (span * SPAN + GROUP * np.flatnonzero(possible)).tolist())

    def _only(self, query: sa.Select[Any], starts: list[int]) -> sa.Select[Any]:
        if self._db.is_sqlite:
            start = sa.func.json_each(json.dumps(starts)).table_valued("value").c.value
            return query.where(history.c.row.between(start, start + (GROUP - 1)))
        # Lateral, or PostgreSQL would walk the whole table in order and try each row against each group.
        array = sa.literal(starts, sa.ARRAY(sa.BigInteger))
        groups = sa.func.unnest(array).table_valued("start").render_derived()
        within = history.c.row.between(groups.c.start, groups.c.start + (GROUP - 1))
        rows = query.add_columns(history.c.row.label("place")).where(within).correlate(groups).lateral()
        *columns, place = rows.c
        return sa.select(*columns).select_from(groups).join(rows, sa.true()).order_by(place.desc())
