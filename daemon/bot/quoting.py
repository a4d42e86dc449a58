"""Find what the sender of a reply wrote themselves, without quotes, forwards or a marked signature.

That is the text above the quote or, if there is none, below it and a blank line. Text among quoted lines
does not count, since a program that wraps a quote badly leaves a stranger's words there.
"""

import re
from functools import cache

from hamgate.daemon.bot.body import Body
from hamgate.daemon.core.language import LANGUAGES, N_, Language
from hamgate.features import html_to_text

MARKER = N_("This is hamgate, your mail filter.")
"""The first line of all our mail. Where it stands unquoted, the rest is a copy of that mail."""

_LONGEST_GREETING = 3
_CLEARSIGNED = re.compile(r"(?s)\s*+-{5}BEGIN PGP SIGNED MESSAGE-{5}.*?\n\r?\n")  # RFC 9580 section 7
# Some phones lose the line breaks before their signature and before the quoted header.
_GLUED = re.compile(
    r"(?<=\d)(?=[A-ZÉ][a-z])|(?<=\S) ?(?=Sent from |Von meine[mr]|Envoyé d(?:e|epuis) m|Enviado desde |"
    r"Get Outlook for )"
    r"|(?<![-\n])(?=-{5,}+ ?\w[^-\n]{3,40}+-{5})|(?<=\w -{8})(?=\w)"
)
_QUOTED = re.compile(r"[>|]")
_QUOTED_ITEM = re.compile(r">++ ?\[(\d{1,4})\] ")
_END = re.compile(
    r"(?i)(?:--|[-_=*\u2014 ]{5,})$"  # a signature, or a rule
    r"|[-_=*]{2,} ?\w[^-_=*]{3,60}+[-_=*]{2,}$"  # -----Original Message-----, in any language
    r"|\*?(?:from|von|de|da|van|från|fra|od|subject|betreff|objet|asunto|oggetto)\s?:"
    # From in any other language, which a command with a colon must not be taken for
    r"|(?!allow|block|un|find|whitelist|blacklist|rule|name|if|sender|recipient)"
    r"[^\s:]{1,15}\s?:.{0,200}(?:@|mail filter)"
    r"|begin forwarded message|sent from |get outlook for |von meine.*gesendet|gesendet von meinem "
    r"|envoyé d(?:e|epuis) m|enviado desde "
    r"|\[\d+\](?:\s|$)"  # one of our numbered lines
)
_WROTE = re.compile(
    r"(?i)(?:\b(?:wrote|writes|schrieb|schreef|a écrit|escribió|escreveu|ha scritto|skrev|napisał)\b"
    r"|@|mail filter|\d[:.]\d\d\b).{0,200}[:：]$"  # In any other language, it has our name or a time.
)
_DATED = re.compile(r"(?i)(?:on|am|le|el|op|il|em|den) .*\d|.*\d:\d\d")
_BLOCKQUOTE = re.compile(r"(?i)<(/?)blockquote\b[^<>]*+>")
_HTML_END = re.compile(
    r"(?i)<hr\b|<div\b[^<>]{0,300}?(?:divRplyFwdMsg|appendonsend|moz-forward-container|yahoo_quoted"
    r"|mail-editor-reference-message|border-top: ?solid)"
)
_HTML_SIGNATURE = re.compile(r"(?i)<(?=(?:div|pre)\b[^<>]{0,300}?signature)")


@cache
def _marker() -> re.Pattern[str]:
    markers = (Language(code)(MARKER).split() for code in LANGUAGES)
    return re.compile("|".join(r"\s++".join(map(re.escape, words)) for words in markers))


def own_words(body: Body) -> str:
    if (plain := body.texts.get("text/plain", "")).strip():
        return from_text(plain)
    return from_text(html_as_quoted_text(body.texts.get("text/html", "")))


def from_text(text: str) -> str:
    if armour := _CLEARSIGNED.match(text):
        text = re.sub(r"(?m)^- ", "", text[armour.end() :])
    text = _GLUED.sub("\n", text)
    before = _marker().split(text, 1)[0]
    is_quoted = _QUOTED.match(before.rpartition("\n")[2].strip())
    lines = [line.strip() for line in (text if is_quoted else before).splitlines()]
    end = next((index for index, line in enumerate(lines) if _END.match(line)), len(lines))
    quoted = [index for index, line in enumerate(lines) if _QUOTED.match(line)]
    above = _above_attribution(lines[: min([end, *quoted[:1]])])
    below = lines[quoted[-1] + 1 : end] if quoted else []
    if len(above.split()) > _LONGEST_GREETING or below[:1] != [""] or not re.fullmatch(r"\D*,|", above):
        return above
    return f"{above}\n\n{_above_attribution(below)}".strip()


def between_quotes(body: Body) -> list[tuple[str, str]]:
    """Each unquoted line that follows a quoted item of a list, with that item's number.

    It may be a stranger's subject that was wrapped badly, so it is good only for a question.
    """
    found, number = [], ""
    for line in map(str.strip, body.texts.get("text/plain", "").splitlines()):
        if item := _QUOTED_ITEM.match(line):
            number = item[1]
        elif number and line and not _QUOTED.match(line):
            found.append((number, line))
            number = ""
    return found


def _above_attribution(lines: list[str]) -> str:
    """Gmail wraps a long "On ..., ... wrote:" over two lines."""
    for index, line in enumerate(lines):
        previous = lines[index - 1] if index else ""
        is_wrapped = bool(_DATED.match(previous)) and not _DATED.match(line)
        if _WROTE.search(line[-400:]) or (is_wrapped and line.endswith(":")):
            return "\n".join(lines[: index - is_wrapped]).strip()
    return "\n".join(lines).strip()


def html_as_quoted_text(html: str) -> str:
    """The visible text, with a ">" line for each blockquote, up to where an unmarked quote begins."""
    lines, depth = [], 0
    pieces = _BLOCKQUOTE.split(html)
    for tag, piece in zip([None, *pieces[1::2]], pieces[::2], strict=True):
        depth = depth if tag is None else max(depth + (-1 if tag else 1), 0)
        if depth:
            lines.append(">\n")
            continue
        end = _HTML_END.search(piece)
        lines.append(html_to_text(_HTML_SIGNATURE.sub("<br>--<br><", piece[: end.start() if end else None])))
        if end:
            break
    return "\n".join(lines)
