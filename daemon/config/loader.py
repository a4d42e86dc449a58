"""Read config.yaml, and keep the last good settings while it is edited.

Every scalar is read as text and typed by its setting, so `no`, `12:30` and `0025` stay what they
look like. Each error names the file, the line and the cause.
"""

import logging
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from hamgate.daemon.config.problems import Lines, Place, section_at, syntax_problem, value_problem
from hamgate.daemon.config.rules import Rule
from hamgate.daemon.config.settings import NEED_RESTART, Settings
from hamgate.daemon.config.values import Section
from hamgate.daemon.core.errors import HamgateError
from hamgate.daemon.core.files import Stamp, stamp_of

log = logging.getLogger(__name__)

SYSTEM_CONFIG = Path("/etc/hamgate/config.yaml")
MAX_BYTES, MAX_DEPTH, MAX_VALUES = 16 << 20, 12, 2_000_000
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)

S = TypeVar("S", bound=Section)


class ConfigError(HamgateError):
    """Settings or a rule cannot be used. The message names the line and the cause."""


def parse_settings(data: bytes, path: Path, watch: Callable[[Path], None] = lambda _: None) -> Settings:
    """`watch` is called with each list or pattern file that the settings name, before it is read."""
    tree, lines = _read_tree(data, f"{path}, ", ())
    for name in _named_files(tree):
        watch(path.parent / os.path.expanduser(name))
    return _validate(Settings, tree, lines, f"{path}, ", (), path.parent)


def parse_rule(text: str) -> Rule:
    """One rule, written as in the config. It cannot name a file, since other nodes would not have it."""
    place = ("rules", 0)
    tree, lines = _read_tree(re.sub(r"^(\s*)- ", r"\1  ", text).encode(errors="replace"), "", place)
    return _validate(Rule, tree, lines, "", place, None)


def _read_tree(data: bytes, origin: str, place: Place) -> tuple[dict[str, Any], Lines]:
    lines: Lines = {}
    try:
        root = compose(data)
        tree = _plain(root, place, lines) if root else None
    except yaml.MarkedYAMLError as error:
        raise ConfigError(f"{origin}{syntax_problem(error, data)}") from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise ConfigError(f"{origin}line {line}: {error.reason}; save the file as UTF-8") from None
    if not isinstance(tree, dict | None):
        raise ConfigError(f"{origin}line {lines[place]}: expected settings, as `name: value` lines")
    return tree or {}, lines


def _validate(section: type[S], tree: object, lines: Lines, origin: str, at: Place, folder: Path | None) -> S:
    try:
        return section.model_validate(tree, context=folder)
    except ValidationError as error:
        problems = (value_problem(problem, lines, at) for problem in error.errors()[:10])
        raise ConfigError("\n".join(origin + problem for problem in problems)) from None


def _named_files(tree: object) -> Iterator[str]:
    if isinstance(tree, dict) and tree.keys() == {"file"} and isinstance(tree["file"], str):
        yield tree["file"].strip()
    elif isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from () if isinstance(item, str) else _named_files(item)


def compose(data: bytes | str) -> yaml.Node | None:
    """The YAML node tree. The composer recurses, so the depth is checked first."""
    depth = 0
    for event in yaml.parse(data, _LOADER):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise _problem(f"nested more than {MAX_DEPTH} deep", event.start_mark)
    node: yaml.Node | None = yaml.compose(data, _LOADER)
    return node


def _problem(text: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=mark)


def _plain(node: yaml.Node, place: Place, lines: Lines) -> Any:
    """Lists, dicts and text from a YAML node, noting the line of each."""
    lines.setdefault(place, node.start_mark.line + 1)
    if len(place) > MAX_DEPTH or len(lines) > MAX_VALUES:
        raise _problem("its anchors expand to too many values", node.start_mark)
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value.lower() in ("", "~", "null") else node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*place, index), lines) for index, item in enumerate(node.value)]
    result = {}
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _problem("expected the name of a setting", key.start_mark)
        name = key.value.strip().lower()
        if (first := lines.get((*place, name))) is not None:
            raise _problem(f"'{name}' is repeated; it is already set on line {first}", key.start_mark)
        lines[(*place, name)] = key.start_mark.line + 1
        item = _plain(value, (*place, name), lines)
        result[name] = {} if item is None and _is_group((*place, name)) else item
    return result


def _is_group(place: Place) -> bool:
    """A group whose lines are all commented out means its defaults."""
    return place in (("policy",), ("aliases",)) or (place[0] != "rules" and section_at(place) is not None)


def _stamp(path: Path) -> Stamp:
    """A file that cannot be reached counts as missing; reading it then names the cause."""
    try:
        return stamp_of(path)
    except OSError:
        return None


class ConfigFile:
    """The settings in force.

    `poll` takes up edits to the file, and to the list and pattern files that it names. `error` says why the
    last edit was refused.
    """

    def __init__(self, path: Path | None = None) -> None:
        """Without a path: $HAMGATE_CONFIG, ./config.yaml, /etc/hamgate/config.yaml, or the defaults."""
        named = path or os.environ.get("HAMGATE_CONFIG")
        places = [Path(named)] if named else [Path("config.yaml"), SYSTEM_CONFIG]
        self.path = next((place for place in places if place.exists()), places[0]).absolute()
        self._loaded = {self.path: stamp_of(self.path)}
        self.exists = bool(named or self._loaded[self.path])
        self.text = b""
        """What the settings in force were read from."""
        self.settings = self._read() if self.exists else parse_settings(b"", self.path)
        self._seen = self._loaded
        self.error: str | None = None
        self.awaiting_restart: list[str] = []

    def _read(self) -> Settings:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise ConfigError(f"{self.path}: {error.strerror}") from None
        if len(data) > MAX_BYTES:
            raise ConfigError(f"{self.path}: larger than {MAX_BYTES >> 20} MB")
        if self.text.strip() and not data.strip():  # A save on a full disk leaves it so.
            raise ConfigError(f"{self.path} is empty; for the defaults, put a comment in it")
        settings = parse_settings(data, self.path, self._watch)
        self.text = data
        return settings

    def _watch(self, path: Path) -> None:
        self._loaded[path] = _stamp(path)

    def poll(self, *, quiet: bool = True) -> None:
        """Take up an edit once it is unchanged between two calls, so that a half-saved file is never read."""
        previous, self._seen = self._seen, {path: _stamp(path) for path in self._loaded}
        if self._seen != previous or self._seen == self._loaded:
            return
        self.reload()
        if quiet:
            return
        if self.error:
            log.error("%s; keeping the last good settings", self.error)
        elif self.awaiting_restart:
            log.warning("reloaded %s; restart to change %s", self.path, ", ".join(self.awaiting_restart))
        else:
            log.info("reloaded %s", self.path)

    def reload(self) -> None:
        self._loaded, text = {self.path: _stamp(self.path)}, self.text
        try:
            new = self._read()
        except ConfigError as error:
            self.error = str(error)
            return
        old = self.settings
        kept = {name: getattr(old, name) for name in NEED_RESTART if getattr(old, name) != getattr(new, name)}
        if new.web.listen != old.web.listen:
            kept["web"] = new.web.model_copy(update={"listen": old.web.listen})
        if "state_dir" in kept or "database" in kept:  # The trainer must reach the store that is in use.
            self.text = text
        self.error, self.awaiting_restart, self.exists = None, list(kept), True
        self.settings = new.model_copy(update=kept)
