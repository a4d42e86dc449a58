"""Rspamd's maps: a multimap.conf with the local files that it names, or one map file by itself.

A map holds one key on each line. What its keys are, and what a match means, is in multimap.conf; for a map
by itself, the admin or the file's name must say.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from hamgate.daemon.config.listing import read_lines, without_comment
from hamgate.daemon.policy.migration.items import (
    Item,
    Options,
    expression,
    header_condition,
    is_network,
    words_in,
)

Block = dict[str, list[str]]

_TOKEN = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'|#.*|([{}\[\];,=:])|([^\s{}\[\];,=:#"']+)""")
_ALLOW = re.compile(r"(?i)white|allow|welcome|trust|safe|(?<![a-z])wl(?![a-z])")
_BLOCK = re.compile(r"(?i)black|block|deny|banned|reject|bad|(?<![a-z])bl(?![a-z])")
_ACTIONS = {
    **dict.fromkeys(["accept", "no action"], "allow"),
    **dict.fromkeys(["add header", "rewrite subject"], "tag"),
    **dict.fromkeys(["reject", "quarantine", "discard"], "block"),
}
_BY_NAME = {
    **dict.fromkeys(["subject", "subjects"], "subject"),
    **dict.fromkeys(["rcpt", "recipient", "recipients", "to"], "recipient"),
    **dict.fromkeys(["url", "urls", "uri", "surbl", "links"], "link_domain"),
    **dict.fromkeys(["extension", "extensions", "filename", "filenames", "attachments"], "attachment"),
}
_TYPES = {
    "from": "sender", "rcpt": "recipient", "ip": "client", "url": "link_domain", "filename": "attachment",
    "content": "text",
}  # fmt: skip
_FILTERS = {
    "", "email", "email:addr", "email:domain", "email:domain:tld", "email:user", "tld", "extension", "text",
    "oneline",
}  # fmt: skip


def is_multimap(lines: list[Item]) -> bool:
    return any(re.search(r"""(?i)(?:^|[\s{;])type\s*[=:]\s*["']?\w""", line.text) for line in lines[:1000])


def read(path: Path, lines: list[Item], options: Options) -> list[Item]:
    if is_multimap(lines):
        return [item for line, block in _blocks(lines) for item in _multimap(line, block, options)]
    meaning = options.meaning or _meaning_of(path.name)
    if lines and not meaning:
        raise ValueError(f"{path} looks like a plain map; say what it is for with --as allow or --as block")
    named = next((_BY_NAME[word] for word in sorted(words_in(path.name)) if word in _BY_NAME), "")
    return [_key(line._replace(meaning=meaning, condition=options.condition or named), "") for line in lines]


def _meaning_of(name: str) -> str:
    allows, blocks = _ALLOW.search(name), _BLOCK.search(name)
    return "" if bool(allows) == bool(blocks) else "allow" if allows else "block"


def _key(line: Item, part: str) -> Item:
    """One line of a map. `part` is multimap's `filter`: which part of a value the keys are compared with."""
    text, condition = line.text.strip(), line.condition
    if found := re.match(r"/((?:\\.|[^/\\])+)/([a-zA-Z]*)(?!\S)", text):
        if part not in ("", "email", "email:addr", "text", "oneline", "email:domain"):
            return line._replace(problem=f"expressions on the {part} are not supported")
        body = f"@[^@]*?(?:{found[1]})".replace("[^@]*?(?:^", "(?:") if part == "email:domain" else found[1]
        try:
            return line._replace(condition=condition or "sender", pattern=expression(body, found[2]))
        except ValueError as error:
            return line._replace(problem=str(error))
    key = without_comment(text)
    if condition in ("", "sender", "recipient", "client", "link_domain", "attachment"):
        first, *value = key.split() or [""]
        key = key if "@" in "".join(value) else first  # A map may give each key a value, such as a symbol.
    key = key.strip('"') if key.endswith('"') else key
    if condition == "attachment" and (part == "extension" or "." not in key):
        key = f"*.{key.lstrip('*.')}"
    condition = condition or ("client" if is_network(key) else "sender")
    return line._replace(condition=condition, pattern=f"{key}@*" if part == "email:user" else key)


def _blocks(lines: list[Item]) -> Iterator[tuple[Item, Block]]:
    """Each block of UCL that has settings of its own, with the line that names it."""
    stack: list[tuple[Item, Block]] = []
    key, in_list, opener = "", False, lines[0]
    for line in lines:
        for token in _TOKEN.finditer(line.text):
            mark, word = token[3], token[1] or token[2] or token[4]
            if mark == "{":
                stack.append((opener._replace(name=key), {}))
            elif mark == "}" and stack and (closed := stack.pop())[1]:
                yield closed
            in_list = mark == "[" or (in_list and mark != "]")
            if mark in ("{", "}", "]", ";") or (mark == "," and not in_list):
                key = ""
            elif word and not key:
                key, opener = word, line
            elif word:
                if stack:
                    stack[-1][1].setdefault(key.lower(), []).append(word)
                key = key if in_list else ""
    if stack:
        raise ValueError(f"{stack[-1][0].file}, line {stack[-1][0].number}: this block has no closing brace")


def _multimap(line: Item, block: Block, options: Options) -> Iterator[Item]:
    values = {key: given[0] for key, given in block.items()}
    name, part = values.get("symbol", line.name), values.get("filter", "").lower()
    try:
        meaning, condition = _effect(values, name, options), _condition(values, part)
    except ValueError as error:
        yield line._replace(problem=str(error))
        return
    for source in block["map"]:
        try:
            lines = _map_lines(line, source)
        except ValueError as error:
            yield line._replace(problem=str(error))
            continue
        yield from (
            _key(one._replace(meaning=meaning, condition=condition, name=name), part) for one in lines
        )


def _effect(values: dict[str, str], name: str, options: Options) -> str:
    if "map" not in values or "require_symbols" in values:
        raise ValueError("it names no map" if "map" not in values else "it depends on other symbols")
    if action := values.get("action", "").lower().replace("_", " "):
        if action not in _ACTIONS:
            raise ValueError(f"the action {action} is not supported")
        return _ACTIONS[action]
    if re.fullmatch(r"[+-]?\d*\.?\d+", score := values.get("score", "")):
        if not float(score):
            raise ValueError("its score is 0")
        return f"{min(max(float(score), -100), 100):g}"
    if meaning := options.meaning or _meaning_of(name):
        return meaning
    raise ValueError("it has no action or score; say what it is for with --as")


def _condition(values: dict[str, str], part: str) -> str:
    kind, field = values.get("type", "").lower(), values.get("header", "")
    if part not in _FILTERS:
        raise ValueError(f"the filter {part} is not supported")
    if kind == "header" and field and (not part or field.lower() == "from"):
        return "sender" if part else header_condition(field)
    if kind not in _TYPES:
        raise ValueError(f"a map of type {kind} {'with a filter ' * bool(part)}is not supported")
    return _TYPES[kind]


def _map_lines(line: Item, source: str) -> list[Item]:
    """The configuration may have been copied from another machine, so a map is also looked for beside it."""
    source = re.sub(r"^(?:(?:regexp|glob|fallback|sign)[+;])*(?:file://)?", "", source)
    if "://" in source:
        raise ValueError("its map is not a local file; save a copy and import that")
    if "/" not in source or is_network(source) or re.fullmatch(r"/[^/]+/[a-z]?", source):
        return [line._replace(text=source)]  # The key stands in the configuration itself.
    folder = line.file.resolve().parent
    path = Path(re.sub(r"^/?\$\{?(?:LOCAL_)?CONFDIR\}?", lambda _: str(folder.parent), source))
    path = Path(re.sub(r"^/?\$\{?DBDIR\}?", "/var/lib/rspamd", str(path)))
    places = [folder / path, folder / path.name, folder / path.parent.name / path.name]
    found = next((place for place in places if place.is_file()), places[0])
    return [Item(found, number, text) for number, text in read_lines(found)]
