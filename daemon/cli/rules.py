"""`hamgate rules` and `hamgate import-rules`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hamgate.daemon.actions import rules as actions
from hamgate.daemon.actions.import_rules import import_files
from hamgate.daemon.actions.previews import MAX_EVENTS, Preview
from hamgate.daemon.actions.records import record_of
from hamgate.daemon.cli.common import ConfigOption, JsonOption, emit, open_installation, print_table, when
from hamgate.daemon.core.decision import SITE
from hamgate.daemon.core.text import counted, one_line
from hamgate.daemon.policy.migration import Format, Options

rules = typer.Typer(help="The admin's rules, which come before everyone's lists.")
Text = Annotated[
    str, typer.Argument(metavar="RULE", help="In YAML, as in the config; - reads standard input.")
]
Name = Annotated[str, typer.Argument(metavar="NAME")]
Before = Annotated[str | None, typer.Option(metavar="NAME", help="Put it in front of this stored rule.")]
_EXAMPLES = 20


@rules.command("list")
def list_(config: ConfigOption = None, json: JsonOption = False) -> None:
    """The rules in order, with how many of last week's messages each applied to."""
    found = actions.listing(open_installation(config))
    for one in found:
        if json:
            emit({"name": one.rule.name, "then": one.rule.then, **one._asdict(), "rule": one.rule.text})
        else:
            last = f", last at {when(one.last_hit)}" if one.last_hit else ""
            origin = "stored" if one.stored else "in the config"
            print(one_line(one.rule.text, 500))
            print(f"  {origin}; {counted(one.hits, 'hit')} in the last week{last}")
    if not found and not json:
        print("There are no rules.")


def _read(text: str) -> str:
    return sys.stdin.read() if text == "-" else text


@rules.command()
def preview(text: Text, before: Before = None, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Show which of last week's mail a rule would have changed, without saving it."""
    _show(actions.preview(open_installation(config), _read(text), before), json)


@rules.command()
def add(text: Text, before: Before = None, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Save a rule, or replace the one of its name. At a terminal it shows what that changes, and asks."""
    installation, text = open_installation(config), _read(text)
    if sys.stdin.isatty() and not json:
        _show(actions.preview(installation, text, before), json)
        typer.confirm("Save it?", abort=True)
    previous, name = actions.save(installation, text, before), actions.parse(text).name
    if json:
        emit({"name": name, "previous": previous})
    else:
        print(f"{'Replaced' if previous else 'Saved'} the rule {name}.")


@rules.command()
def remove(name: Name, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Remove a stored rule."""
    previous = actions.remove(open_installation(config), name)
    if json:
        emit({"name": name, "previous": previous})
    else:
        print(f"Removed {previous}")


@rules.command()
def move(name: Name, before: Before = None, config: ConfigOption = None, json: JsonOption = False) -> None:
    """Put a stored rule in front of another, or last."""
    actions.move(open_installation(config), name, before)
    list_(config, json)


def _show(result: Preview, json: bool) -> None:
    if json:
        shifts = [
            {**shift._asdict(), "events": list(map(record_of, shift.events))} for shift in result.shifts
        ]
        emit({**result._asdict(), "shifts": shifts})
        return
    changed = sum(shift.messages for shift in result.shifts)
    print(f"Of last week's {counted(result.messages)}, {changed or 'none'} would have changed.")
    if result.truncated:
        print(f"Only the newest {MAX_EVENTS:,} deliveries were tried.")
    if result.without_text:
        print(f"No copy is kept of {result.without_text:,}, so their text, links and files were not tried.")
    for shift in result.shifts:
        print(f"\n{counted(shift.messages)}: {shift.after} instead of {shift.before}")
        rows = (
            (e.id, when(e.at), e.from_address or e.sender, e.recipient, e.subject)
            for e in shift.events[:_EXAMPLES]
        )
        print_table(["ID", "WHEN", "FROM", "TO", "SUBJECT"], rows)


def import_rules(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    format_: Annotated[
        Format | None, typer.Option("--format", case_sensitive=False, help="Default: told from the file.")
    ] = None,
    meaning: Annotated[
        str | None,
        typer.Option(
            "--as", metavar="ACTION", help="What a plain map is for: allow, block, or a rule's `then`."
        ),
    ] = None,
    condition: Annotated[
        str | None,
        typer.Option(
            "--of", metavar="CONDITION", help="What a map or table lists, such as sender or client."
        ),
    ] = None,
    scope: Annotated[
        str, typer.Option("--for", metavar="WHO", help="An address or a domain. Default: the site.")
    ] = SITE,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Also take entries such as gmail.com.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be taken, and save nothing.")
    ] = False,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Take over SpamAssassin's lists and simple rules, Rspamd's maps and Postfix's access tables."""
    options = Options(format_, meaning and meaning.lower(), condition and condition.lower())
    lines = import_files(open_installation(config), files, options, scope, dry_run=dry_run, confirmed=yes)
    for line in lines:
        if json:
            emit({**line._asdict(), "file": str(line.file)})
        else:
            result = f"took {line.taken}" if line.taken else f"NOT TAKEN: {line.text[:120]} ({line.problem})"
            print(one_line(f"{line.file}:{line.number}: {result}", 600))
    if not json:
        taken = sum(bool(line.taken) for line in lines)
        print(f"{'Would take' if dry_run else 'Took'} {taken:,}; could not take {len(lines) - taken:,}.")
