"""Postfix's access(5) tables of senders and clients, in the hash, cidr and regexp forms, and header_checks.

Whatever Postfix would refuse or discard is held instead, so that a mistake in an old table loses no mail.
"""

import re
from pathlib import Path

from hamgate.daemon.policy.migration.items import (
    Item,
    Options,
    expression,
    header_condition,
    is_network,
    words_in,
)

ENTRY = re.compile(
    r"(?i)(/(?:\\.|[^/\\])+/[a-z]*|\S+)\s+"
    r"(ok|permit|reject|discard|hold|dunno|defer\w*|filter|prepend|redirect|warn|info|ignore|[45]\d\d)(?!\S)"
)
_MEANINGS = {"ok": "allow", "permit": "allow", "reject": "block", "discard": "block", "hold": "block"}
_BY_NAME = {
    "client": "client",
    "recipient": "recipient",
    "rcpt": "recipient",
    "helo": "helo",
    "body": "text",
    "header": "header",
}
_KEPT_IN_POSTFIX = {
    "recipient": "a table of recipients says who may get mail, not what is spam; keep it in Postfix",
    "helo": "rules cannot test the client's greeting; keep the table in Postfix",
}


def read(path: Path, lines: list[Item], options: Options) -> list[Item]:
    named = {word.removesuffix("s") for word in words_in(path.name)}
    condition = options.condition or next((_BY_NAME[word] for word in _BY_NAME if word in named), "sender")
    items, depth = [], 0
    for line in _unfolded(lines):
        keyword = line.text.split()[0].lower()
        depth += keyword == "if"
        try:
            if depth:
                raise ValueError("it depends on an `if`")
            items.append(_entry(line, condition))
        except ValueError as error:
            items.append(line._replace(problem=str(error)))
        depth -= keyword == "endif" and depth > 0
    # Postfix takes the closest match of an address, and rules take the first.
    return sorted(items, key=lambda item: -_prefix_length(item))


def _unfolded(lines: list[Item]) -> list[Item]:
    """An indented line continues the one above, unless it is a whole entry, which Postfix would pass over."""
    whole: list[Item] = []
    for line in lines:
        if whole and line.text[0].isspace() and not ENTRY.match(line.text.strip()):
            whole[-1] = whole[-1]._replace(text=f"{whole[-1].text} {line.text.strip()}")
        else:
            whole.append(line._replace(text=line.text.strip()))
    return whole


def _prefix_length(item: Item) -> int:
    if item.condition != "client":
        return 128
    length = item.pattern.partition("/")[2]
    return int(length) if length.isdecimal() else 128


def _entry(line: Item, condition: str) -> Item:
    if not (parts := ENTRY.match(line.text)):
        raise ValueError("expected a pattern and then OK, REJECT, DISCARD, HOLD or a 5xx code")
    key, action = parts[1], parts[2].lower()
    if not (meaning := "block" if action[0] == "5" else _MEANINGS.get(action)):
        raise ValueError(f"{action.upper()} neither accepts nor refuses mail")
    if condition in _KEPT_IN_POSTFIX or key[0] == "!":
        raise ValueError(_KEPT_IN_POSTFIX.get(condition, "negated patterns are not supported"))
    if is_network(key):
        condition, key = "client", _network(key)
    elif condition == "client":
        raise ValueError("rules know a client by its IP address, not by its name")
    elif key[0] == "/":
        condition, key = _regexp(key, condition)
    elif key.endswith("@"):
        key += "*"
    if meaning == "allow" and condition not in ("sender", "client"):
        raise ValueError("in header and body checks, OK only skips that one line")
    return line._replace(meaning=meaning, condition=condition, pattern=key)


def _network(key: str) -> str:
    """A hash table names a network by leaving out its last octets."""
    octets = key.rstrip(".").split(".")
    is_prefix = len(octets) < 4 and not re.search("[:/]", key)
    return f"{'.'.join([*octets, '0', '0', '0'][:4])}/{8 * len(octets)}" if is_prefix else key


def _regexp(key: str, condition: str) -> tuple[str, str]:
    """In Postfix letter case is ignored, unless the flag i turns that off."""
    body, _, flags = key[1:].rpartition("/")
    if field := re.match(r"\^([A-Za-z][\w-]*):(?:(?: |\\s)[*+]?)?", body):
        condition, body = header_condition(field[1]), f"^{body[field.end() :]}"
    elif "header" in condition:
        raise ValueError("it does not start with one field's name, as in /^Subject:/")
    flags = "".join(set(flags) ^ {"i"}) + ("m" if condition == "text" else "")
    return condition, expression(body, flags)
