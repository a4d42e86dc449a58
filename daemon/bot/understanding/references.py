"""Work out which messages a phrase names: "2 and 5", "the last one", "the one from the bank", "all but 3"."""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from hamgate.daemon.bot.commands import MAX_TARGETS, Command
from hamgate.daemon.bot.understanding.lexicon import fold, lexicon
from hamgate.daemon.bot.understanding.tokens import Token

NUMBERS = frozenset(["<number>", "<range>", "<ordinal>", "<last>", "<id>"])
DESCRIPTIONS = frozenset(["<topic>", "<description>", "<address>"])
PRONOUNS = frozenset(["<it>", "<these>"])
NAMES = NUMBERS | DESCRIPTIONS | PRONOUNS | {"<all>", "<rest>"}
"""The symbols that can name messages."""
JOINS = frozenset(["<and>", "<comma>", "<or>", "<except>"])
_STEM = 4


class Listed(NamedTuple):
    """A message on the list that the person is answering."""

    subject: str
    sender: str
    """The display name and the address."""
    is_held: bool = True


class Situation:
    """What the person has before them as they write."""

    def __init__(
        self,
        listed: Sequence[Listed] = (),
        *,
        focus: Sequence[str] = (),
        pending: Sequence[Command] = (),
        site_wide: bool = False,
    ) -> None:
        """`focus` is the numbers that the last answer was about, and `pending` is what `yes` would do."""
        self.listed, self.focus, self.pending, self.site_wide = listed, tuple(focus), pending, site_wide
        self.described_by = cache(self._described_by)

    @cached_property
    def _texts(self) -> list[str]:
        return [fold(f"{message.subject} {message.sender}") for message in self.listed]

    @cached_property
    def _all_texts(self) -> str:
        return " ".join(self._texts)

    @property
    def everything(self) -> list[str]:
        """What "all" means: the held messages, or the whole list if none is held."""
        held = [str(n) for n, message in enumerate(self.listed, 1) if message.is_held]
        return held or [str(n) for n in range(1, len(self.listed) + 1)]

    def _described_by(self, token: Token) -> list[str]:
        """The numbers of the messages whose subject or sender has this word, or its translation."""
        if token.symbol == "<address>":
            wanted = re.compile(rf"(?<![\w-]){re.escape(token.text.lstrip('*@.'))}$")
            return [str(n) for n, one in enumerate(self.listed, 1) if wanted.search(one.sender.lower())]
        words = lexicon().topics[token.value] if token.symbol == "<topic>" else [token.text]
        stems = [re.escape(fold(word)) for word in words]
        if token.symbol != "<topic>" and fold(token.text)[:-1] not in self._all_texts:
            return []
        wanted = re.compile("|".join(rf"\b{s}\b" if len(s) < _STEM else rf"\b{s}?|{s}\b" for s in stems))
        return [str(n) for n, text in enumerate(self._texts, 1) if wanted.search(text)]


class Reference(NamedTuple):
    """The messages or senders that a phrase names."""

    targets: tuple[str, ...] = ()
    """Numbers, ids and addresses."""
    is_literal: bool = False
    """Whether it is written as in an exact command: with numbers, ids, addresses or "all"."""
    is_bulk: bool = False
    is_ambiguous: bool = False
    """Whether the targets are only candidates, among which the person must choose."""
    pronoun: str = ""
    """<it> or <these>, if the phrase points at something that was named before."""


def resolve(phrase: Sequence[Token], situation: Situation, named_before: Sequence[str] = ()) -> Reference:
    """`phrase` holds names with the joins between them. It has no targets if any part fits no message."""
    symbols = {token.symbol for token in phrase}
    if not symbols & (NAMES - PRONOUNS):
        return Reference(pronoun="<these>" if "<these>" in symbols else "<it>")
    chosen: dict[str, None] = {}
    ambiguous, excluding = "<or>" in symbols, False
    for join, term in _terms(phrase):
        found = _resolve_term(term, situation, named_before)
        if not found or len(found) > MAX_TARGETS:
            return Reference()
        kinds = {token.symbol for token in term}
        ambiguous |= len(found) > 1 and bool(kinds & DESCRIPTIONS) and kinds.isdisjoint(["<all>", "<these>"])
        if excluding := excluding or join == "<except>":
            chosen = {target: None for target in chosen if target not in found}
        else:
            chosen |= dict.fromkeys(found)
    literal = symbols <= {"<number>", "<range>", "<id>", "<address>", "<all>", "<and>", "<comma>", "<of>"}
    is_sweeping = len(chosen) > 1 or symbols == {"<all>"}
    bulk = is_sweeping and bool(symbols & {"<all>", "<rest>", "<these>"})
    return Reference(tuple(chosen), literal, bulk, ambiguous)


def _terms(phrase: Sequence[Token]) -> list[tuple[str, list[Token]]]:
    terms: list[tuple[str, list[Token]]] = [("", [])]
    for token in phrase:
        if token.symbol not in JOINS:
            terms[-1][1].append(token)
        elif terms[-1][1]:
            terms.append((token.symbol, []))
        elif token.symbol == "<except>":
            terms[-1] = (token.symbol, [])
    return terms


def _resolve_term(term: list[Token], situation: Situation, named_before: Sequence[str]) -> list[str]:
    """The messages that fit every word of a term, as in "the invoice from Acme"."""
    term = [token for token in term if token.symbol not in PRONOUNS]
    symbols, count = [token.symbol for token in term], len(situation.listed)
    if sorted(symbols) in (["<number>", "<ordinal>"], ["<last>", "<number>"]):  # "the first two"
        length, end = (term[index].value for index in sorted((0, 1), key=lambda i: symbols[i] != "<number>"))
        numbers = [str(n) for n in range(1, count + 1)]
        return [] if end > 1 or not length else numbers[:length] if end else numbers[-length:]
    if set(symbols) <= {"<number>", "<range>", "<id>"} or set(symbols) == {"<address>"}:
        return [target for token in term for target in _literal(token)]
    if "<address>" in symbols and set(symbols) <= {"<all>", "<of>", "<address>"}:
        return [token.text for token in term if token.symbol == "<address>"]
    if symbols == ["<all>", "<number>"]:  # "all six" is a count
        return situation.everything
    fits: list[list[str]] = []
    for token in dict.fromkeys(term):
        if token.symbol in DESCRIPTIONS:
            fits.append(situation.described_by(token))
        elif token.symbol in NUMBERS:
            fits.append([str(count)] if token.symbol == "<last>" else _literal(token))
        elif token.symbol == "<rest>":
            fits.append([number for number in situation.everything if number not in named_before])
    if not fits:
        return situation.everything if "<all>" in symbols else []
    return [number for number in fits[0] if all(number in others for others in fits[1:])]


def _literal(token: Token) -> list[str]:
    if token.symbol == "<range>":
        first, last = map(int, token.text.split("-"))
        return [str(number) for number in range(first, last + 1)]
    return [token.text if token.symbol in ("<id>", "<address>") else str(token.value)]
