"""Show a long list one page at a time."""

from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from hamgate.daemon.actions.thresholds import Shift
from hamgate.daemon.web.request import PageRequest

T = TypeVar("T")
PAGE_ROWS = 50
MOST_PAGES = 100_000


class Paged(NamedTuple, Generic[T]):
    """The rows of one page."""

    rows: Sequence[T]
    number: int
    has_more: bool
    is_last_reachable: bool = False


def fetch(
    request: PageRequest, rows_from: Callable[[int, int], Sequence[T]], most_pages: int = MOST_PAGES
) -> Paged[T]:
    """Get the page that the request asks for, by calling `rows_from(offset, limit)`.

    If the list has shrunk and that page is gone, get the last page instead.
    """
    number = request.number("page", 1, most_pages)
    rows = rows_from(offset_of(number), PAGE_ROWS + 1)
    if not rows and number > 1:
        everything = rows_from(0, offset_of(number))
        number = max(len(everything) - 1, 0) // PAGE_ROWS + 1
        rows = everything[offset_of(number) :]
    return Paged(rows[:PAGE_ROWS], number, len(rows) > PAGE_ROWS, number == most_pages)


def of(request: PageRequest, rows: Sequence[T]) -> Paged[T]:
    """Get the page that the request asks for, from a list that is already in memory."""
    return fetch(request, lambda offset, limit: rows[offset : offset + limit])


def number_of(request: PageRequest) -> int:
    return request.number("page", 1, MOST_PAGES)


def offset_of(number: int) -> int:
    return (number - 1) * PAGE_ROWS


def of_shifts(shifts: Sequence[Shift], number: int) -> Paged[Shift]:
    """Each page of a preview shows the next messages of every kind of change."""
    return Paged(shifts, number, any(shift.messages > number * PAGE_ROWS for shift in shifts))
