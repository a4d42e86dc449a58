"""What people type, and what it is taken to mean."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from hamgate.daemon.bot.commands import MAX_CHARACTERS, MAX_COMMANDS, Command, parse_commands


def meaning(text):
    return "; ".join(map(str, parse_commands(text)))


UNDERSTOOD = {
    "release 2 and 5": "release 2 5",
    "Release 2, 5 & 7.": "release 2 5 7",
    "RELEASE #2,#3": "release 2 3",
    "release2": "release 2",
    "release 1-3 and 7 to 8": "release 1 2 3 7 8",
    "release 1\u20132": "release 1 2",
    "release 1, 2,\n3": "release 1 2 3",
    "release\u00a0２\u200b": "release 2",
    "`release 1`": "release 1",
    "*release [1]*": "release 1",
    "Hi,\n\ncould you please release message number two? Thanks!\n\nBob": "release 2",
    "This is my accountant\nrelease 2": "release 2",
    "Yes, release all of the messages": "release all",
    "release it": "release it",
    "release 1 and block 2": "release 1; block 2",
    "release and allow 4": "release 4; allow 4",
    "release 1; spam 2\nwhy 3": "release 1; spam 2; why 3",
    "release 0123456789abcdef": "release 0123456789abcdef",
    "why 3": "why 3",
    "Why was 3 held?": "why 3",
    "why is 3 spam?": "why 3",
    "spam 4": "spam 4",
    "mark 4 as junk": "spam 4",
    "1 and 2 are spam, 3 is good": "spam 1 2; ham 3",
    "3 isn’t spam": "ham 3",
    "not spam: 3": "ham 3",
    "allow 2": "allow 2",
    "block example.com": "block example.com",
    "block spam.example.": "block spam.example",
    "block no-spam@example.org": "block no-spam@example.org",
    "block mail from @example.com": "block @example.com",
    "allow all mail from pal@example.org": "allow pal@example.org",
    "block example.com <http://example.com/>": "block example.com",
    "block <http://example.com|example.com>": "block example.com",
    "allow Pal@Example.org<mailto:Pal@Example.org>": "allow pal@example.org",
    "unblock bücher.example": "unlist bücher.example",
    "list": "list",
    "show me my held mail": "list",
    "list 2": "list 2",
    "find invoice": "find invoice",
    'search for "release 1 invoice" please': "find release 1 invoice",
    "stricter": "stricter",
    "be less strict": "looser",
    "Undo that!": "undo",
    "help": "help",
    "?": "help",
    "roll back": "rollback",
    "threshold 0.8": "threshold tag 0.8",
    "set the quarantine threshold to 0,95.": "threshold quarantine 0,95",
    "threshold reject off": "threshold reject off",
    "release 1\n\nBob Smith\nFind us at the harbour\n+1 555 0100": "release 1",
    "I am away until Monday 3 May.\nFor help, call 555 0100.": "",
    "Good morning": "",
}


@pytest.mark.parametrize("text", UNDERSTOOD)
def test_plain_words(text):
    assert meaning(text) == UNDERSTOOD[text]


@pytest.mark.parametrize(
    ("text", "suggestion"),
    [
        ("relase 2", "release 2"),
        ("please realese 2 and 5", "release 2 5"),
        ("blok example.com", "block example.com"),
        ("hlep", "help"),
        ("spma 4", "spam 4"),
        ("udno", "undo"),
        ("fnd invoice", "find invoice"),
        ("treshold 0.8", "threshold tag 0.8"),
    ],
)
def test_a_typo_gets_a_suggestion_and_is_not_obeyed(text, suggestion):
    assert parse_commands(text) == [Command("unclear", (text, suggestion))]


@pytest.mark.parametrize(
    "text",
    [
        "don't release 2",
        "Please do not\nrelease 2",
        "release all but 3",
        "release 2 if it is from Ann",
        "release 1, 2 is spam",
        "release 1 spam",
        "no, release 2",
        "release 5-2",
        "release 1-9999",
        "release example.com",
        "block com",
        "block all example.com",
        "delete the two messages",
    ],
)
def test_what_is_only_partly_understood_is_not_obeyed(text):
    assert [command.verb for command in parse_commands(text)] == ["unclear"]


def test_too_much_is_refused_whole():
    assert meaning("undo\n" * MAX_COMMANDS).count("undo") == MAX_COMMANDS
    assert meaning("undo\n" * (MAX_COMMANDS + 1)) == "too much"
    assert meaning("release 1\n" + "x" * MAX_CHARACTERS) == "too much"


def quick(test):
    return seed(5)(settings(max_examples=200, deadline=None, database=None)(test))


VERBS = st.sampled_from(["release", "why", "spam", "ham", "delete", "allow", "block"])
NUMBERS = st.lists(st.integers(1, 200).map(str), min_size=1, max_size=4, unique=True)
PIECES = (
    "release spam not block all it 1 2-4 , . \n ; and is a@b.cc <http://x|y> yes list threshold 0.8 ² ٣ #"
)


@quick
@given(
    st.lists(st.tuples(VERBS, NUMBERS), min_size=1, max_size=4),
    st.sampled_from([" ", ", ", ",", " and ", " & "]),
    st.sampled_from(["\n", "\r\n\r\n", ". ", "; ", " and ", ", then "]),
    st.sampled_from(["", "Please ", "Hi,\n"]),
    st.sampled_from([str, str.upper, str.title]),
)
def test_any_way_of_writing_commands_gives_those_commands(wanted, comma, stop, opening, case):
    text = case(opening + stop.join(f"{verb} {comma.join(numbers)}" for verb, numbers in wanted))
    assert parse_commands(text) == [Command(verb, tuple(numbers)) for verb, numbers in wanted]


@quick
@given(st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=5), max_size=12).map(" ".join))
def test_any_text_parses_and_a_command_reads_back_as_itself(text):
    for command in parse_commands(text):
        if command.verb not in ("unclear", "find") and all(map(str.isascii, command.words)):
            assert parse_commands(str(command)) == [command]


@quick
@given(st.sampled_from(["don't", "do not", "never", "please do not"]), st.sampled_from(" \n"), VERBS, NUMBERS)
def test_a_negated_command_is_never_that_command(negation, gap, verb, numbers):
    assert verb not in [c.verb for c in parse_commands(f"{negation}{gap}{verb} {' '.join(numbers)}")]
