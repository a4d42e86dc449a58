"""Draw plots as inline SVG.

The markup has no script, style attribute, id or link, so any number of plots can stand in one page
under a strict content security policy. Colours come from the classes in `charts.css`. All text is
escaped here.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from html import escape

import numpy as np
from numpy.typing import ArrayLike, NDArray

Numbers = NDArray[np.float64]

WIDTH, HEIGHT = 440, 300
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, WIDTH - 20, 28, HEIGHT - 44


def element(tag: str, classes: str, text: str = "", *, hint: str = "", **attributes: float | str) -> str:
    """`hint` shows when the pointer rests on it."""
    values = {name: value if isinstance(value, str) else f"{value:.1f}" for name, value in attributes.items()}
    written = "".join(f' {name}="{escape(value)}"' for name, value in {"class": classes, **values}.items())
    title = f"<title>{escape(hint)}</title>" if hint else ""
    return f"<{tag}{written}>{title}{escape(text)}</{tag}>"


def picture(description: str, elements: Iterable[str], height: float = HEIGHT) -> str:
    opening = (
        f'<svg class="chart" viewBox="0 0 {WIDTH} {height:g}" role="img" aria-label="{escape(description)}">'
    )
    return f"{opening}{''.join(elements)}</svg>"


def notice(text: str) -> str:
    """What stands in place of a plot that has no data."""
    return picture(text, [element("text", "middle muted", text, x=WIDTH / 2, y=44)], 80)


@dataclass(frozen=True)
class Axis:
    """It runs from the first tick to the last."""

    title: str
    ticks: Sequence[float]
    label: Callable[[float], str] = "{:g}".format
    scale: Callable[[Numbers], Numbers] = np.positive

    def place(self, values: ArrayLike, start: float, end: float) -> Numbers:
        """Values off the axis are put at its ends."""
        limits = np.array([self.ticks[0], self.ticks[-1]], dtype=np.float64)
        inside = np.clip(np.asarray(values, dtype=np.float64), limits[0], limits[1])
        return np.asarray(np.interp(self.scale(inside), self.scale(limits), [start, end]))


@dataclass
class Plot:
    """Add marks, then call `draw`. `kind` is a class of `charts.css`, such as "ham" or "spam"."""

    x: Axis
    y: Axis
    _shared: list[str] = field(default_factory=list)
    _legend_end: float = _LEFT

    def line(self, xs: ArrayLike, ys: ArrayLike, kind: str) -> None:
        """Points on one pixel are drawn once, so the markup stays small however many there are."""
        points = np.column_stack([self._across(xs), self._up(ys)])
        moved = np.diff(points.round(), axis=0, prepend=np.inf).any(axis=1)
        path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points[moved])
        self._shared.append(element("polyline", f"line {kind}", points=path))

    def dot(self, x: float, y: float, kind: str, hint: str, radius: float = 4) -> None:
        across, up = float(self._across(x)), float(self._up(y))
        self._shared.append(element("circle", f"dot {kind}", hint=hint, cx=across, cy=up, r=radius))

    def bar(self, start: float, end: float, y: float, kind: str, hint: str) -> None:
        (left, right), top = self._across([start, end]), float(self._up(y))
        box = {"x": left, "y": top, "width": right - left, "height": _BOTTOM - top}
        self._shared.append(element("rect", f"bar {kind}", hint=hint, **box))

    def rule(self, x: float, name: str, row: int = 0) -> None:
        """A named upright line. Names in different rows do not overlap."""
        across = float(self._across(x))
        self._shared.append(element("line", "line guide", x1=across, x2=across, y1=_TOP, y2=_BOTTOM))
        side, shift = ("end", -5) if across > WIDTH - 130 else ("start", 5)
        self._shared.append(element("text", f"{side} halo", name, x=across + shift, y=_BOTTOM - 8 - 15 * row))

    def legend(self, name: str, kind: str) -> None:
        left = self._legend_end
        self._shared.append(element("line", f"line {kind}", x1=left, x2=left + 18, y1=12, y2=12))
        self._shared.append(element("text", "start", name, x=left + 23, y=16))
        self._legend_end += 40 + 6.5 * len(name)

    def draw(self, description: str) -> str:
        frame = []
        for tick, x in zip(self.x.ticks, self._across(self.x.ticks), strict=True):
            frame.append(element("line", "grid", x1=x, x2=x, y1=_TOP, y2=_BOTTOM))
            frame.append(element("text", "middle muted", self.x.label(tick), x=x, y=_BOTTOM + 16))
        for tick, y in zip(self.y.ticks, self._up(self.y.ticks), strict=True):
            frame.append(element("line", "grid", x1=_LEFT, x2=_RIGHT, y1=y, y2=y))
            frame.append(element("text", "end muted", self.y.label(tick), x=_LEFT - 7, y=y + 4))
        frame.append(element("text", "middle", self.x.title, x=(_LEFT + _RIGHT) / 2, y=HEIGHT - 8))
        turned = f"translate(13 {(_TOP + _BOTTOM) / 2:g}) rotate(-90)"
        frame.append(element("text", "middle", self.y.title, transform=turned))
        return picture(description, [*frame, *self._shared])

    def _across(self, values: ArrayLike) -> Numbers:
        return self.x.place(values, _LEFT, _RIGHT)

    def _up(self, values: ArrayLike) -> Numbers:
        return self.y.place(values, _BOTTOM, _TOP)
