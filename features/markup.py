"""What a reader sees of an HTML part, and where its links lead.

No tree is built, since tree builders are quadratic on badly nested tags or drop deep text. Every pattern
here consumes what it scans, so time is linear in the input.
"""

import re
from html import unescape
from typing import NamedTuple

MAX_LINKS = 40
_MAX_ENTITIES_TEXT = 200_000

# The rest of a tag. A quote opens a value only after an equals sign, and may then hold ">".
_REST = r"""[^>=]*+(?>=\s*+(?>"[^"]*+"|'[^']*+')?+[^>=]*+)*+>?"""
_UNSEEN = re.compile(
    r"<(?:!--(?:-?>|[^-]*+(?>-(?!-!?>)[^-]*+)*+(?:--!?>)?)"
    r"|(?=[sStT])(?i:(style|script|title)\b[^<]*+(?><(?!/\1)[^<]*+)*+))",
    re.A,
)
_TAG = re.compile(rf"<(/?[a-zA-Z][a-zA-Z0-9]*+|[!?/])({_REST})")
_BREAKS = (
    "p div br tr li ul ol dl dt dd h1 h2 h3 h4 h5 h6 hr table blockquote pre center section article form"
)
_SPACING = {
    spelling: space
    for names, space in ((_BREAKS, "\0"), ("td th img option", " "))
    for name in names.split()
    for spelling in (name, f"/{name}")
}
_VOID = frozenset(["img", "input", "br", "hr", "meta", "link", "area", "base", "col", "wbr"])
# Apart, each pattern starts with a literal, which the regex engine finds far faster than a choice.
_HIDING = [
    re.compile(r"display\s*+:\s*+none"),
    re.compile(r"visibility\s*+:\s*+hidden"),
    re.compile(r"opacity(?<![\w-]opacity)\s*+:\s*+0(?>\.0*+)?+(?![\d.])"),
    re.compile(r"hidden(?<=\shidden)(?=\s*+(?:>|=|[\w-]++=))"),
    re.compile(r"left\s*+:\s*+-\d{4}"),
    re.compile(r"indent\s*+:\s*+-\d{4}"),
]
_NO_FONT = re.compile(r"font-size\s*+:\s*+(?:0(?>\.0*+)?+(?![\d.])|[01](?>\.\d++)?+p[xt])")
_HREF = re.compile(r"""href\s*+=\s*+["']?\s*+([^"'\s>]*+)""", re.I)
_SMALL_PICTURE = re.compile(r"""(?<![\w-])(?:width|height)\s*+[=:]\s*+["']?\d\d?(?![\d%])""", re.I)
_LONG_NUMBER = re.compile(r"&#\d{8,}")


class Page(NamedTuple):
    """An HTML document as its reader sees it."""

    text: str
    hidden: int
    """How many characters of text are hidden by a style."""
    links: list[tuple[str, str]]
    """Each target, with the text that is shown for it."""
    tags: list[str]
    has_picture: bool
    """Whether it has a picture that may be more than a logo or a tracking pixel."""


def html_to_text(html: str) -> str:
    return read_html(html).text


def read_html(html: str) -> Page:
    pieces = _TAG.split(_UNSEEN.sub("", html.replace("\0", "")))
    tags = " ".join(pieces[1::3]).lower().split()
    attributes, texts = pieces[2::3], pieces[3::3]
    hidden = _hide(tags, attributes, texts)
    links = _links(tags, attributes, texts) if "a" in tags else []
    if "area" in tags:  # An image map is a link with no text.
        areas = (_HREF.search(found) for tag, found in zip(tags, attributes, strict=True) if tag == "area")
        links += [(href[1], "") for href in areas if href]
    shown = [pieces[0]] * (2 * len(tags) + 1)
    shown[1::2] = map(_SPACING.get, tags, [""] * len(tags))
    shown[2::2] = texts
    lines = " ".join("".join(shown).split()).split("\0")
    text = _entities("\n".join(filter(None, map(str.strip, lines))))
    pictures = (found for tag, found in zip(tags, attributes, strict=True) if tag == "img")
    has_picture = "img" in tags and not all(map(_SMALL_PICTURE.search, pictures))
    return Page(text.strip(), hidden, links, tags, has_picture)


def link_targets(html: str) -> list[str]:
    """The target of every link, however many there are."""
    return _HREF.findall(html)


def _entities(text: str) -> str:
    if "&" not in text:
        return text
    text = text.replace("&nbsp;", " ").replace("&gt;", ">").replace("&lt;", "<")[:_MAX_ENTITIES_TEXT]
    # Python refuses to convert a very long number, which leading zeros could make of any character.
    return unescape(_LONG_NUMBER.sub(lambda m: "&#" + (m[0][2:].lstrip("0")[:8] or "0"), text))


def _hiding_tags(attributes: list[str]) -> dict[int, bool]:
    """The index of each tag whose style hides text, and whether a font size inside it can undo that."""
    styles = "\0".join(attributes).lower()
    found = {}
    for pattern in (_NO_FONT, *_HIDING) if ":" in styles or "hidden" in styles else ():
        index = position = 0
        for match in pattern.finditer(styles):
            index += styles.count("\0", position, match.start())
            position = match.start()
            # Layouts give a cell no size, and a real one to what is in it.
            found[index] = pattern is _NO_FONT
    return found


def _hide(tags: list[str], attributes: list[str], texts: list[str]) -> int:
    """Empty the text that follows each tag inside a hidden element, and count it."""
    hidden = position = 0
    for start, inherited in sorted(_hiding_tags(attributes).items()):
        if start < position or tags[start] in _VOID or tags[start][0] in "/!?":
            continue
        name, closing, depth = tags[start], "/" + tags[start], 0
        for position in range(start, len(tags)):
            tag = tags[position]
            depth += (tag == name) - (tag == closing)
            if not depth or (inherited and position > start and "font-size" in attributes[position].lower()):
                break
            hidden += len(texts[position].strip())
            texts[position] = ""
    return hidden


def _links(tags: list[str], attributes: list[str], texts: list[str]) -> list[tuple[str, str]]:
    links = []
    ends = [*tags, "a"]
    start = ends.index("a")
    for _ in range(MAX_LINKS):
        if start == len(tags):
            break
        following = ends.index("a", start + 1)
        if href := _HREF.search(attributes[start]):
            inside = tags[start:following]
            end = start + inside.index("/a") if "/a" in inside else start + 1
            links.append((href[1], "".join(texts[start:end]).strip()[:200]))
        start = following
    return links
