"""Change a threshold in config.yaml itself, keeping the file's comments and layout.

The file is the only home of the site's thresholds, so it and the running value cannot drift apart.
"""

import fcntl
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from hamgate.daemon.config.loader import ConfigError, compose, parse_settings
from hamgate.daemon.core.files import write_whole


def write_thresholds(path: Path, changes: Mapping[str, float | None]) -> dict[str, float | None]:
    """Return the values that were replaced. Edits that come at once take turns, so none is lost."""
    try:
        with _locked_folder(path.resolve().parent):
            return _rewrite(path, changes)
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"cannot change {path}: {error}; edit it by hand") from None


@contextmanager
def _locked_folder(folder: Path) -> Iterator[None]:
    """The lock is on the folder because each edit replaces the file."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _rewrite(path: Path, changes: Mapping[str, float | None]) -> dict[str, float | None]:
    status = path.stat() if path.exists() else None
    data = path.read_bytes() if status else b""
    before = parse_settings(data, path).thresholds  # This refuses to overwrite somebody's unfinished edit.
    text = data.decode("utf-8-sig")
    for name, value in changes.items():
        text = _with_threshold(text, name, json.dumps(value))
    parse_settings(text.encode(), path)
    write_whole(path.resolve(), text.encode())
    if status:
        path.chmod(status.st_mode)
        if os.geteuid() == 0:
            os.chown(path, status.st_uid, status.st_gid)
    return {name: getattr(before, name) for name in changes}


def _entry(node: yaml.Node | None, name: str) -> tuple[yaml.Node, yaml.Node] | None:
    entries = node.value if isinstance(node, yaml.MappingNode) else []
    return next(((key, value) for key, value in entries if key.value.lower() == name), None)


def _with_threshold(text: str, name: str, value: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    root = compose(text)
    group = _entry(root, "thresholds")
    if group is None:
        return _insert(text, root, f"thresholds: {{{name}: {value}}}", newline)
    if entry := _entry(group[1], name):
        return _replace(text, entry[1], value)
    if isinstance(group[1], yaml.MappingNode):
        return _insert(text, group[1], f"{name}: {value}", newline)
    return _replace(text, group[1], f"{{{name}: {value}}}")


def _replace(text: str, node: yaml.Node, value: str) -> str:
    start, end = node.start_mark.index, node.end_mark.index
    return f"{text[:start]}{' ' if start == end else ''}{value}{text[end:]}"


def _insert(text: str, group: yaml.Node | None, entry: str, newline: str) -> str:
    if not isinstance(group, yaml.MappingNode):
        return f"{text}{newline if text else ''}{entry}{newline}"
    if group.flow_style:
        start = group.start_mark.index + 1
        return f"{text[:start]}{entry}, {text[start:]}"
    last = group.end_mark.index
    head = text[:last].rstrip(" ")
    gap = "" if head.endswith("\n") else newline
    return f"{head}{gap}{' ' * group.start_mark.column}{entry}{newline}{text[len(head) :].lstrip(' ')}"
