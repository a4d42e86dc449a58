"""Change a threshold in config.yaml itself, keeping the file's comments and layout.

The file is the only home of the site's thresholds, so it and the running value cannot drift apart.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path

import yaml

from hamgate.daemon.config.loader import ConfigError, compose, parse_settings
from hamgate.daemon.core.files import write_whole


def write_thresholds(path: Path, changes: Mapping[str, float | None]) -> None:
    try:
        before = path.read_bytes() if path.exists() else b""
        parse_settings(before, path)  # never write over somebody's unfinished edit
        text = before.decode("utf-8-sig")
        for name, value in changes.items():
            text = _with_threshold(text, name, "null" if value is None else json.dumps(value))
        parse_settings(text.encode(), path)
        status = path.stat() if path.exists() else None
        write_whole(path.resolve(), text.encode())
        if status:
            path.chmod(status.st_mode)
            if os.geteuid() == 0:
                os.chown(path, status.st_uid, status.st_gid)
    except (OSError, UnicodeDecodeError) as error:
        raise ConfigError(f"cannot change {path}: {error}; edit it by hand") from None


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
