"""Read other filters' lists and rules, and put them in hamgate's terms.

Each reader turns every line that is not blank or a comment into one or more `Item`s, which say either what
the line means or why it cannot be taken. Nothing is dropped in silence, and nothing here is stored.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from hamgate.daemon.config.listing import read_lines
from hamgate.daemon.policy.migration import access, rspamd, spamassassin
from hamgate.daemon.policy.migration.items import Format, Item, Options

__all__ = ["Format", "Item", "Options", "read_files"]


def read_files(paths: Sequence[Path], options: Options) -> list[Item]:
    """Raises ValueError for a file that cannot be read at all."""
    items: list[Item] = []
    directives: list[Item] = []  # SpamAssassin may keep a rule in one file and its score in another.
    for path in dict.fromkeys(paths):
        lines = [Item(path, number, text) for number, text in read_lines(path)]
        kind = options.format or _format_of(path, lines)
        if kind is Format.SPAMASSASSIN:
            directives += lines
        elif kind is Format.POSTFIX:
            items += access.read(path, lines, options)
        else:
            items += rspamd.read(path, lines, options)
    return items + spamassassin.read(directives)


def _format_of(path: Path, lines: list[Item]) -> Format:
    """A file is of the kind that at least as many of its lines look like as look like any other."""
    if rspamd.is_multimap(lines):
        return Format.RSPAMD
    sample = [line.text.strip() for line in lines[:1000]]
    directives = sum(bool(spamassassin.DIRECTIVE.match(text)) for text in sample)
    entries = sum(bool(access.ENTRY.match(text)) for text in sample)
    keys = sum(bool(re.fullmatch(r"\S+(?:\s+#.*)?", text)) for text in sample)
    if directives >= max(entries, keys, 1) or (path.suffix == ".cf" and not entries):
        return Format.SPAMASSASSIN
    return Format.POSTFIX if entries >= max(keys, 1) else Format.RSPAMD
