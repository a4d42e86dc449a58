"""Split a sentence into clauses, and mask what the classifier should not see.

In a masked clause, "#" is a phrase that names messages, "@" an address, and "*" any run of unknown words.
Courtesies and articles are left out, so "Could you release the second one?" is "release # <question>".
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from hamgate.daemon.bot.understanding.references import DESCRIPTIONS, JOINS, NAMES, NUMBERS, PRONOUNS
from hamgate.daemon.bot.understanding.tokens import Token

_LEFT_OUT = frozenset(["<courtesy>", "<article>", "<message>", "<messages>", "<request>"])
_BOUNDARIES = frozenset(
    ["<comma>", "<and>", "<or>", "<but>", "<then>", "<greeting>", "<thanks>", "<sign_off>"]
)
_BEFORE_NUMBER_ONE = JOINS | {"", "<message>", "<courtesy>", "release", "deliver", "delete", "why", "show"}
_LONGEST_FIRST_HALF = 7
_NOUNS = ("<message>", "<messages>")


@dataclass
class Clause:
    """One part of a sentence, which asks for at most one thing."""

    join: str = ""
    """The symbol that joins it to the clause before."""
    parts: list[Token | list[Token]] = field(default_factory=list)
    """Its tokens. The tokens of a phrase that names messages are together in a list."""

    @property
    def phrases(self) -> list[list[Token]]:
        return [part for part in self.parts if isinstance(part, list)]

    @property
    def tokens(self) -> list[Token]:
        """The tokens that name no message."""
        return [part for part in self.parts if not isinstance(part, list)]

    @property
    def masked(self) -> list[str]:
        masked: list[str] = []
        for part in self.parts:
            if isinstance(part, list):
                masked.append("@" if any(token.symbol == "<address>" for token in part) else "#")
            elif part.symbol != "*" or masked[-1:] != ["*"]:
                masked.append(part.symbol)
        return masked


def clauses(tokens: Sequence[Token], identify: Callable[[Token, Token | None], Token]) -> list[Clause]:
    """Given a word and the token before it, `identify` returns a known word, a <description> or "*"."""
    tokens = list(tokens)
    for index, token in enumerate(tokens):
        if token.is_word:
            tokens[index] = identify(token, tokens[index - 1] if index else None)
    found = [Clause()]
    parts = list(_grouped([token for token in _in_context(tokens) if token.symbol not in _LEFT_OUT]))
    for part in parts:
        if not isinstance(part, list) and part.symbol in _BOUNDARIES:
            found.append(Clause(part.symbol))
            continue
        clause = found[-1]
        if isinstance(part, list) and clause.phrases and clause.masked[-1] == "<except>":
            clause.phrases[-1].extend([clause.tokens[-1], *part])  # "alle freigeben außer 3"
            clause.parts.pop()
        else:
            clause.parts.append(part)
    return [clause for clause in found if clause.parts]


def _in_context(tokens: Sequence[Token]) -> Iterator[Token]:
    """Settle the words whose meaning depends on their neighbours."""
    symbols = ["", *(token.symbol for token in tokens), ""]
    for index, token in enumerate(tokens):
        before, symbol, after = symbols[index : index + 3]
        if symbol == "<number>":
            token = _number_in_context(token, before, after)
        elif symbol in ("<ordinal>", "<last>") and not token.text[0].isdigit():
            is_adverb = before not in ("<article>", "<of>", *JOINS) and after not in (*_NOUNS, "<number>")
            is_plural = before in ("<number>", "<both>") and token.text.endswith("s")  # "les deux premiers"
            if (is_adverb and not is_plural) or after == "<period>":  # "show 2 first", "last week"
                token = Token("<courtesy>" if token.value == 1 else "*", token.text)
        elif symbol == "<both>":
            is_count = not {before, after}.isdisjoint(["<ordinal>", "<last>"])
            symbol = "<number>" if is_count else "<courtesy>" if after in NAMES else "<these>"
            token = Token(symbol, token.text, 2)
        elif symbol == "<of>" and before == "<all>" and after == "<article>":  # "all of the messages"
            token = token._replace(symbol="<courtesy>")
        elif symbol == "<but>" and before in ("<all>", "<these>", "<rest>") and after != "<not>":
            token = token._replace(symbol="<except>")
        yield token


def _number_in_context(token: Token, before: str, after: str) -> Token:
    if token.text == "one" and (after == "<of>" or before not in _BEFORE_NUMBER_ONE):
        return token._replace(symbol="<message>")  # "the second one", "good one"
    if token.text.isalpha() and before in ("me", "mir", "moi"):  # "send me two"
        return token._replace(symbol="*")
    if before == "<at>":
        return token._replace(symbol="<time>")
    if after == "<period>":
        return token._replace(symbol="<count>")
    if after in _NOUNS and before not in ("<ordinal>", "<last>", "<all>", "<these>"):  # "two messages"
        return token._replace(symbol="*")
    return token


def _grouped(tokens: Sequence[Token]) -> Iterator[Token | list[Token]]:
    """Gather each run of names, with the words that join them."""
    phrase: list[Token] = []
    between: list[Token] = []
    for token in tokens:
        if token.symbol in JOINS or token.symbol == "<of>":
            between.append(token)
            continue
        is_name = token.symbol in NAMES
        if is_name and phrase and _continues(phrase[-1], between, token):
            phrase += [*between, token]
        else:
            if phrase:
                yield phrase
            yield from (word for word in between if not (is_name and word.symbol == "<of>"))
            phrase = [token] if is_name else []
            if not is_name:
                yield token
        between = []
    if phrase:
        yield phrase
    yield from between


def _continues(last: Token, between: Sequence[Token], name: Token) -> bool:
    """A join starts a new clause before a pronoun, and so does a comma between unlike names."""
    joins = {token.symbol for token in between} & JOINS
    if not joins or "<except>" in joins:
        return True
    if {last.symbol, name.symbol} & (PRONOUNS | {"<all>", "<rest>"}):
        return False
    return joins != {"<comma>"} or any({last.symbol, name.symbol} <= kind for kind in (NUMBERS, DESCRIPTIONS))


def list_split(clause: Clause) -> tuple[Clause, Clause] | None:
    """The other way to read a list in mid-clause: "release 1 and 2 is spam" may be two clauses."""
    for index, part in enumerate(clause.parts[1:-1], 1):
        if isinstance(part, list) and (joins := [n for n, t in enumerate(part) if t.symbol in JOINS]):
            cut = joins[-1]
            if part[cut].symbol == "<except>":
                return None
            left = part[: cut - 1] if cut - 1 in joins else part[:cut]
            return (
                Clause(clause.join, [*clause.parts[:index], left]),
                Clause(part[cut].symbol, [part[cut + 1 :], *clause.parts[index + 1 :]]),
            )
    return None


def splits(clause: Clause) -> Iterator[tuple[Clause, Clause]]:
    """The ways to read a clause as two that lack a comma between them, as in "3 is spam delete it"."""
    for cut in range(1, min(len(clause.parts), _LONGEST_FIRST_HALF)):
        yield Clause(clause.join, clause.parts[:cut]), Clause("<comma>", clause.parts[cut:])
