"""`hamgate backup`, `restore` and `erase`: the commands that save, replace or delete stored data."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hamgate.daemon.admin import backup as backups
from hamgate.daemon.admin import erase as erasing
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, fail, open_installation
from hamgate.daemon.config.loader import ConfigFile


def _contents(rows: dict[str, int]) -> str:
    return ", ".join(f"{count} in {table}" for table, count in rows.items() if count) or "none"


def backup(
    file: Annotated[Path, typer.Argument(help="A file that does not exist yet.")],
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Save held mail, history, labels, models, lists and DKIM keys in one file, even while running."""
    rows = backups.backup(open_installation(config, existing=True), file.absolute())
    if json:
        emit({"file": str(file), "rows": rows})
    else:
        print(f"Saved {file}. Rows: {_contents(rows)}.")


def restore(
    file: Annotated[Path, typer.Argument(help="From `hamgate backup`.")],
    replace: Annotated[bool, typer.Option("--replace", help="Set aside a store that is not empty.")] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Bring a backup back, into SQLite or PostgreSQL. Stop the daemon first."""
    store, rows, kept = backups.restore(ConfigFile(config), file, replace=replace)
    if json:
        emit({"store": store, "rows": rows, "kept": kept and str(kept)})
    else:
        print(f"Restored {store}. Rows: {_contents(rows)}.")
        if kept:
            print(f"What it held before, with any mail held since the backup, is in {kept}.")


def erase(
    address: Annotated[str, typer.Argument(help="The person's own address.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Delete one person's held mail, history, labels and lists, and what was learned from their mail."""
    installation = open_installation(config, existing=True)
    if not (dry_run or yes):
        if json or not sys.stdin.isatty():
            fail("erasing cannot be undone: add --yes, or --dry-run to see what would go")
        found = erasing.erase(installation, address, dry_run=True)
        typer.confirm(f"Erase {found.person} for good? Rows: {_contents(found.rows)}.", abort=True)
    done = erasing.erase(installation, address, dry_run=dry_run)
    if json:
        emit({**done._asdict(), "erased": not dry_run})
    else:
        print(f"{'Would erase' if dry_run else 'Erased'} {done.person}. Rows: {_contents(done.rows)}.")
        for text in done.kept:
            print(f"Kept: {text}.")
