"""SpamAssassin's allow and block lines, and its header and body rules that are one regular expression.

The syntax is that of Mail::SpamAssassin::Conf. A score in points becomes the same number of log odds.
"""

import re
from collections.abc import Iterator

from hamgate.daemon.config.senders import VIA
from hamgate.daemon.policy.migration.items import Item, expression, header_condition

DIRECTIVE = re.compile(
    r"(?i)(?:\w+list_\w+|\w+_spam_to|header|body|rawbody|uri|meta|score|describe|required_\w+|use_\w+)\s"
)
_LISTS = {
    **dict.fromkeys(["allow_from", "allow_auth", "allow_from_spf"], ("allow", "sender")),
    "block_from": ("block", "sender"),
    "allow_to": ("-6", "recipient"),  # These two are SpamAssassin's own default scores.
    "more_spam_to": ("-20", "recipient"),
    "all_spam_to": ("allow", "recipient"),
    "block_to": ("block", "recipient"),
    "allow_subject": ("allow", "subject"),
    "block_subject": ("block", "subject"),
    "block_uri_host": ("block", "link_domain"),
}
_HEADERS = {"from:addr": "sender", "from:name": "display_name"}
_NOT_FIELDS = re.compile(r"(?i)all(?:-.*)?|tocc|envelopefrom|messageid|x-spam-relays-.*|.*:.*")
_CLOSING = {"{": "}", "(": ")", "[": "]", "<": ">"}


def read(lines: list[Item]) -> list[Item]:
    items: list[Item] = []
    remarks: list[tuple[Item, str, list[str]]] = []
    branches: list[bool] = []
    for line in lines:
        keyword, rest = _split(re.sub(r"(?<!\\)#.*", "", line.text))
        keyword = keyword.lower().replace("-", "_")
        if keyword in ("if", "ifplugin", "else", "endif"):
            # A plugin is taken to be loaded, but what any other test would find is not known.
            branches = branches[:-1] if keyword in ("else", "endif") else branches
            branches += [] if keyword == "endif" else [keyword == "ifplugin"]
        elif not all(branches):
            items.append(line._replace(problem="it depends on an `if` or `else`"))
        elif keyword in ("score", "describe") and rest:
            remarks.append((line, keyword, rest.split()))
        else:
            items = _with_directive(items, line, keyword, rest)
    order = {(line.file, line.number): place for place, line in enumerate(lines)}
    return sorted(_scored(items, remarks), key=lambda item: order[item.file, item.number])


def _split(text: str) -> tuple[str, str]:
    first, *rest = text.split(maxsplit=1) or [""]
    return first, "".join(rest).strip()


def _with_directive(items: list[Item], line: Item, keyword: str, rest: str) -> list[Item]:
    keyword = re.sub("(?:black|block)list", "block", re.sub("(?:white|welcome|allow)list", "allow", keyword))
    try:
        if keyword.startswith("un") and keyword[2:] in _LISTS:
            undone = {item[3:6] for item in _entries(line, keyword[2:], rest)}
            items = [
                one._replace(problem=f"line {line.number} undoes it") if one[3:6] in undone else one
                for one in items
            ]
            raise ValueError("it only takes entries off SpamAssassin's list")
        items += (
            [_rule(line, keyword, rest)] if keyword in ("header", "body") else _entries(line, keyword, rest)
        )
    except ValueError as error:
        items.append(line._replace(problem=str(error)))
    return items


def _entries(line: Item, keyword: str, rest: str) -> list[Item]:
    keyword, values = keyword.removeprefix("def_"), rest.replace(",", " ").split()
    if keyword in ("allow_from_rcvd", "allow_from_dkim"):  # The second word is a relay, or a signer.
        signed = keyword.endswith("dkim") and len(values) == 2 and not re.search(r"[*?]", rest)
        keyword, values = "allow_from", [VIA.join(values)] if signed else values[:1]
    if keyword not in _LISTS:
        is_rule = keyword in ("meta", "rawbody", "full", "uri", "mimeheader")
        raise ValueError(
            f"{keyword} rules are not supported" if is_rule else "it is not a list or a simple rule"
        )
    if not values:
        raise ValueError("it lists nothing")
    meaning, condition = _LISTS[keyword]
    patterns = [f"*{rest}*"] if condition == "subject" else values
    return [line._replace(meaning=meaning, condition=condition, pattern=pattern) for pattern in patterns]


def _rule(line: Item, keyword: str, rest: str) -> Item:
    name, test = _split(rest)
    if name.startswith("__"):
        raise ValueError("it is only a part of meta rules")
    if test.startswith("eval:"):
        raise ValueError("it calls SpamAssassin's own code")
    item = line._replace(name=name, meaning="0.01" if name.startswith("T_") else "1")
    if keyword == "body":  # SpamAssassin has made each run of white space one space before it matches.
        body, flags = _delimited(test)
        body = re.sub(
            r"\\[^ ]|\[\^?\]?(?:\\.|[^\]\\])*\]|(\\? )", lambda m: r"(?:\s+)" if m[1] else m[0], body
        )
        return item._replace(condition="text", pattern=expression(body, flags))
    if test.startswith("exists:"):
        return item._replace(condition=f"{test[7:]}:", pattern="*")
    if not (parts := re.fullmatch(r"(\S+?)\s*([=!])~\s*(.*)", test)):
        raise ValueError("expected NAME FIELD =~ /EXPRESSION/")
    if parts[1].lower() not in _HEADERS and _NOT_FIELDS.fullmatch(parts[1]):
        raise ValueError(f"{parts[1]} is not a plain header field")
    condition = _HEADERS.get(parts[1].lower()) or header_condition(parts[1])
    return item._replace(
        condition=condition, pattern=expression(*_delimited(parts[3])), negated=parts[2] == "!"
    )


def _delimited(test: str) -> tuple[str, str]:
    """The body and the flags of /BODY/FLAGS or m{BODY}FLAGS."""
    if opening := re.match(r"/|m([^\w\s])", test):
        closing = _CLOSING.get(opening[1], opening[1] or "/")
        if parts := re.fullmatch(rf"(.+){re.escape(closing)}([a-z]*)", test[opening.end() :]):
            return parts[1], parts[2]
    raise ValueError("expected one regular expression, such as /words/i")


def _scored(items: list[Item], remarks: list[tuple[Item, str, list[str]]]) -> Iterator[Item]:
    """A rule's last definition counts, and the last of four scores: that with network tests and Bayes."""
    rules = {item.name: item for item in items if item.name}
    scores = {name: item.meaning for name, item in rules.items()}
    for line, keyword, (name, *values) in remarks:
        if name not in rules:
            yield line._replace(problem=f"the rule {name} is not among those taken")
        elif keyword == "score" and not (values and re.fullmatch(r"[+-]?\d*\.?\d+", values[-1])):
            yield line._replace(problem="expected a number of points")
        else:
            scores[name] = values[-1] if keyword == "score" else scores[name]
            yield line._replace(name=name)
    for item in items:
        if not item.name:
            yield item
        elif item is not rules[item.name]:
            yield item._replace(problem="a later line defines the rule again")
        elif not (points := float(scores[item.name])):
            yield item._replace(problem="its score is 0, which turns it off")
        else:
            yield item._replace(meaning=f"{min(max(points, -100), 100):g}")
