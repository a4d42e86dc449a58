"""Read Postfix's settings and look-up tables through its own programs, `postconf` and `postmap`.

Each call runs a program and may wait for a server. Any failure is a MapError.
"""

import re
import shutil
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from hamgate.daemon.config.listing import read_lines
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.text import one_line

TIMEOUT_SECONDS = 30


class MapError(HamgateError):
    """Postfix's settings or maps cannot be read."""


class Tables:
    """The settings and tables of the instance in one folder, or with None of the default instance."""

    def __init__(self, folder: Path | None) -> None:
        self._options = ["-c", str(folder)] if folder else []

    def settings(self, *names: str) -> list[str]:
        """The values of these parameters, with their variables expanded."""
        return self._run("postconf", "-xh", *names).split("\n")[: len(names)]

    def all_keys(self, table: str) -> list[str]:
        """Only tables in files can be listed."""
        return list(_pairs(self._run("postmap", "-s", table)))

    def _run(self, name: str, *arguments: str, keys: Iterable[str] = ()) -> str:
        try:
            done = subprocess.run(
                [find_program(name) or name, *self._options, *arguments],
                input="".join(f"{key}\n" for key in keys),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=TIMEOUT_SECONDS,
            )
        except OSError as error:
            raise MapError(f"cannot run {name}: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise MapError(f"{name} gave no answer within {TIMEOUT_SECONDS} seconds") from None
        # postmap also exits with 1 when it merely finds nothing.
        if (problem := re.search(r".*: (?:fatal|error|panic): .*", done.stderr)) or done.returncode not in (
            0,
            1,
        ):
            raise MapError(one_line(problem[0] if problem else f"{name} ended with status {done.returncode}"))
        return done.stdout

    def look_up(self, table: str, keys: Collection[str]) -> dict[str, str]:
        usable = [key for key in keys if key.isprintable() and " " not in key]
        return _pairs(self._run("postmap", "-q", "-", table, keys=usable)) if usable else {}

    def first_found(self, tables: list[str], keys: dict[str, str], found: dict[str, str]) -> dict[str, str]:
        """Add to `found` the first table's value for each name that is not yet in it. `keys` are by name."""
        for table in tables:
            values = self.look_up(table, {key for name, key in keys.items() if name not in found})
            found = {name: values[key] for name, key in keys.items() if key in values} | found
        return found


def find_program(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")


def items_of(value: str) -> list[str]:
    """The items of a list in main.cf. Only Postfix may use proxymap, so maps are read directly."""
    items, depth = [""], 0
    for character in value:
        depth += (character == "{") - (character == "}")
        if depth or character not in ", \t":
            items[-1] += character
        else:
            items.append("")
    return [item.removeprefix("proxy:") for item in items if item]


def _pairs(output: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("\t") for line in output.split("\n")) if value}


def lines_of(path: str) -> list[str]:
    try:
        return [line for _, line in read_lines(Path(path))]
    except ValueError as error:
        raise MapError(str(error)) from None
