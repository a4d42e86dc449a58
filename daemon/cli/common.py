"""What every command shares: its options, and how it speaks."""

import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn, TypeVar

import typer

from hamgate.daemon.config.loader import ConfigFile
from hamgate.daemon.config.settings import Settings
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line

if TYPE_CHECKING:
    from hamgate.daemon.installation import Installation


T = TypeVar("T")

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", "-c", metavar="FILE", help="Default: $HAMGATE_CONFIG, ./config.yaml, /etc/hamgate/."
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON, one object a line.")]


def load_settings(config: Path | None) -> Settings:
    return ConfigFile(config).settings


def open_installation(config: Path | None, *, existing: bool = False) -> "Installation":
    """With `existing`, refuse to start a new store in a folder that only the defaults point to."""
    from hamgate.daemon.installation import Installation  # It is slow to import, and `score` does without.

    file = ConfigFile(config)
    if existing and not file.exists and not file.settings.state_dir.exists():
        fail(f"there is no {file.path} or {file.settings.state_dir}; name the daemon's file with --config")
    return Installation(file)


def emit(record: Mapping[str, object]) -> None:
    print(json.dumps(record))


def fail(message: str) -> NoReturn:
    """Stop with a message on standard error and exit status 1."""
    raise HamgateError(message)


def progress(items: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Show a progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        return iter(items)
    from rich.console import Console
    from rich.progress import track

    return iter(track(items, description, total=total, console=Console(stderr=True), transient=True))


def when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))


def print_table(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Plain aligned columns, in which ids are never cut or wrapped."""
    cells = [list(titles), *([one_line(str(cell), 200) for cell in row] for row in rows)]
    widths = [min(max(map(len, column)), 40) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
