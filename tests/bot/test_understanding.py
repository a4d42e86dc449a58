"""What people write, and what it is taken to mean. A command that needs a `yes` first ends in "?"."""

import subprocess
import sys
from collections import Counter

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from benchmarks import understanding as benchmark
from hamgate.daemon.bot.body import read_body
from hamgate.daemon.bot.commands import MAX_CHARACTERS, MAX_COMMANDS, Command
from hamgate.daemon.bot.quoting import own_words
from hamgate.daemon.bot.understanding.classifier import classifier
from hamgate.daemon.bot.understanding.references import Listed, Situation
from hamgate.daemon.bot.understanding.requests import understand
from hamgate.daemon.bot.understanding.train import source_digest
from tests.bot.requests import DIGEST, HELD_APART, TUNING, judge, rows
from tests.support import needs


def meaning(text, listed=DIGEST, **situation):
    return "; ".join(f"{one}{'?' * one.ask}" for one in understand(text, Situation(listed, **situation)))


def changes(text, listed=DIGEST):
    return [one for one in understand(text, Situation(listed)) if benchmark.changes_something(one)]


def quick(test):
    return seed(5)(settings(max_examples=100, deadline=None, database=None)(test))


EXACT = {
    "release 2 and 5": "release 2 5",
    "Release 2, 5 & 7.": "release 2 5 7",
    "RELEASE #2,#3": "release 2 3",
    "release2": "release 2",
    "release 1-3 and 7 to 8": "release 1 2 3 7 8",
    "release 1, 2,\n3": "release 1 2 3",
    "release\u00a0２\u200b": "release 2",
    "`release 1`": "release 1",
    "*release [1]*": "release 1",
    "release all": "release 1 2 3 4 5 6",
    "delete all": "delete 1 2 3 4 5 6",
    "release 1 and block 2": "release 1; block 2",
    "release 1 spam 2 why 3": "release 1; spam 2; why 3",
    "release and allow 4": "release 4; allow 4",
    "release 0123456789abcdef": "release 0123456789abcdef",
    "1 and 2 are spam, 3 is good": "spam 1 2; ham 3",
    "3 isn’t spam": "ham 3",
    "not spam: 3": "ham 3",
    "block spam.example.": "block spam.example",
    "block no-spam@example.org": "block no-spam@example.org",
    "block mail from @example.com": "block @example.com",
    "block example.com <http://example.com/>": "block example.com",
    "block <http://example.com|example.com>": "block example.com",
    "allow Pal@Example.org<mailto:Pal@Example.org>": "allow pal@example.org",
    "unblock bücher.example": "unlist bücher.example",
    "list 2": "list 2",
    'search for "release 1" please': 'find "release 1"',
    "Undo that!": "undo",
    "?": "help",
    "roll back": "rollback",
    "threshold 80%": "threshold tag 80%",
    "set the quarantine threshold to 0,95.": "threshold quarantine 0,95",
    "threshold reject off": "threshold reject off",
    "1 freigeben": "release 1",
    "3 loeschen": "delete 3",
    "ja": "yes",
    "si": "yes",
}
IN_OWN_WORDS = {
    "where is my invoice?": "find invoice",
    "please release the second one": "release 2",
    "4 is not spam, please deliver it": "ham 4",
    "these are all spam": "spam 1 2 3 4 5 6?",
    "release 5 and always allow this sender": "release 5; allow 5",
    "show 6": "show 6",
    "Hola:\nlibera el 2": "release 2",
    "Hallo,\nrelease 1\nKind regards": "release 1",
    "This is my accountant\nrelease 2": "release 2",
    "release the one from the bank": "release 2",
    "Bitte die Rechnung zustellen": "release 4",
    "release the invoice from Globex": "release 4?",
    "release the contract": "find contract",
    "release it": "which release",
    "get rid of the last one": "delete 6?",
    "why 3. Delete it": "why 3; delete 3?",
    "release all but 3": "release 1 2 4 5 6?",
    "release all. Keep 3": "release 1 2 3 4 5 6?",
    "release 1, 2 is spam": "release 1; spam 2",
    "don't delete 4, release it": "release 4",
    "why was 2 held? It is fine": "why 2",
    "relase 2": "release 2",
    "blok example.com": "block example.com?",
    "release 2 to my wife": "release 2?",
    "delete what Zed sent": "unclear delete what zed sent",
    "pause my digest for 2 weeks": "pause days 14",
    "send my digest on Fridays at 5pm": "schedule 0 17 * * 5",
    "auf Deutsch bitte": "language de",
    "language fr": "language fr",
}


@pytest.mark.parametrize("table", [EXACT, IN_OWN_WORDS], ids=["exact", "in own words"])
def test_what_a_text_means(table):
    assert {text: meaning(text) for text in table} == table


NOT_ASKED = [
    "All good, thanks",
    "Alles gut",
    "all spam",
    "Example:\n\ndelete all",
    "Do not do the following:\ndelete 1\nrelease 2",
    "don't release 2",
    "Please do not\nrelease 2",
    "Do not, ever, release 2",
    "don't delete 1 or release 2",
    "release 2 if it is from Ann",
    "release 2\nunless it is a scam",
    "release 2. No wait, don't.",
    "release 2. Sorry, I meant 3.",
    "release 2 tomorrow",
    "release 2?",
    "release 1 or 2",
    "release 2 instead of 3",
    "release 1 spam",
    "release 5-2",
    "release 1-9999",
    "delete the two messages",
    "release 2 messages",
    "I released 2",
    "2 was released",
    "He told me to release 2",
    "Why did you release 2?",
    "Is 2 spam?",
    "2 is not good",
    "never mark 2 as spam",
    "stop releasing 2",
    "I have 2",
    "good one.",
    "We will release 2 new versions",
    "Ann Berg\nBlock 3\nSingapore",
    "Regards\nAnn\nDeutsch",
    "2 bitte nicht freigeben",
    "2 freigeben, falls echt",
    "Habe 2 gelöscht",
    "ne libérez surtout pas le 2",
    "libère le 2 demain",
    "j'ai libéré le 2",
    "el 2 no lo liberes",
    "libera el 2 si es del banco",
    "no permitas el 2",
    "I don't speak German",
    "don't be stricter",
    "why 1\n\nKind regards,\nAnn\n\nrelease 2",
    "why 1\nAnn Berg\nFind us at the harbour\nallow 2",
    "why 1\n\nPlease delete 2 copies of this. It is confidential and only for the addressee.",
]


def test_what_is_negated_hedged_reported_or_boilerplate_changes_nothing():
    assert {text: found for text in NOT_ASKED if (found := changes(text))} == {}


def test_an_answer_to_a_question():
    def answer(text):
        return meaning(text, pending=[Command("delete", ("3",))], focus=["3"])

    agreed = ["yes", "ok thanks", "Ja, bitte", "oui merci", "sí", "Yes, delete it"]
    agreed += ["Hi Bot,\nyes\nRegards\nBob", "Ja, das war ich", "Oui, c'est moi", "Sí, fui yo"]
    assert [answer(text) for text in agreed] == ["yes"] * len(agreed)
    assert [answer(text) for text in ("no", "non merci", "annuler", "yes, no wait")] == ["no"] * 4
    for text in (
        "yes, but keep 3",
        "Yes, delete 2",
        "yes if it is spam",
        "yes?",
        "ok, who sent this?",
        "Okay I will ignore it",
        "yes, not 3",
    ):
        assert "yes" not in answer(text).split("; "), text


def test_it_means_the_only_message_or_the_last_one_spoken_of():
    assert meaning("release it", DIGEST[:1]) == "release 1"
    assert meaning("release it", focus=["3"]) == "release 3"
    assert meaning("looks good", DIGEST[:1]) in ("", "ham 1?")


def test_a_description_that_fits_two_is_a_question_and_a_subject_cannot_capture_a_command():
    twins = [Listed("Invoice 1", "a@example.org"), Listed("Your invoice", "b@example.net")]
    assert meaning("release the invoice", twins) == "which release 1 2"
    traps = [Listed("Lunch", ""), Listed("release 1", "Please Release"), Listed("the first one", "")]
    assert [meaning(text, traps) for text in ("please release 1", "release the first one")] == [
        "release 1"
    ] * 2


def test_bulk_across_the_whole_site_needs_a_yes():
    assert [meaning(text, site_wide=True)[-1] for text in ("release all", "delete 1-6", "release 1 2")] == [
        *"??2"
    ]


@pytest.mark.parametrize("table", [HELD_APART, TUNING], ids=lambda path: path.name)
def test_most_requests_are_done_and_none_does_what_was_not_asked(table):
    verdicts = Counter(judge(text, expected) for _, text, expected in rows(table))
    assert verdicts["wrong"] == 0
    assert verdicts["right"] >= 0.95 * verdicts.total()


def test_ordinary_mail_as_a_reply_changes_nothing():
    """The benchmark takes every message. Short ones come closest to a request."""
    paths = sorted(needs.corpus("spamassassin").glob("*/ham/*"))[::8]
    texts = [text for path in paths if len(text := own_words(read_body(path.read_bytes()))) < 500]
    assert len(texts) > 100
    assert [text for text in texts if changes(text) or changes(text, DIGEST[3:4])] == []


def test_too_much_is_refused_whole():
    assert meaning("undo\n" * MAX_COMMANDS).count("undo") == MAX_COMMANDS
    assert meaning("undo\n" * (MAX_COMMANDS + 1)) == "too much"
    assert meaning("release 1\n" + "x" * MAX_CHARACTERS) == "too much"


def test_the_weights_were_fitted_to_these_phrases_and_need_no_scikit_learn():
    assert classifier().source_digest == source_digest(), "run hamgate.daemon.bot.understanding.train"
    program = (
        "import sys; from hamgate.daemon.bot.understanding.requests import Situation, understand;"
        "print(understand('send me 2', Situation())[0], 'sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "release 2 False\n"


VERBS = st.sampled_from(["release", "why", "spam", "delete", "allow", "block"])
NUMBERS = st.lists(st.integers(1, 200).map(str), min_size=1, max_size=4, unique=True)
PIECES = (
    "release spam not block all it 1 2-4 , . \n ; and is a@b.cc <http://x|y> yes list threshold 0.8 ² ٣ # ? "
    "the first last two but except bank of 17:00 at days both rest regards rule { 0 9999 si"
)


@quick
@given(
    st.lists(st.tuples(VERBS, NUMBERS), min_size=1, max_size=4).filter(
        lambda wanted: max(Counter(n for _, numbers in wanted for n in numbers).values()) == 1
    ),
    st.sampled_from([" ", ", ", ",", " and ", " & "]),
    st.sampled_from(["\n", "\r\n\r\n", ". ", "; ", " and ", ", then "]),
    st.sampled_from(["", "Please ", "Hi,\n"]),
    st.sampled_from([str, str.upper, str.title]),
)
def test_any_way_of_writing_commands_gives_those_commands(wanted, comma, stop, opening, case):
    text = case(opening + stop.join(f"{verb} {comma.join(numbers)}" for verb, numbers in wanted))
    assert understand(text, Situation()) == [Command(verb, tuple(numbers)) for verb, numbers in wanted]


@seed(5)
@settings(max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES.split(" ")) | st.text(max_size=5), max_size=12).map(" ".join))
def test_any_text_can_be_read_and_only_a_command_word_deletes_or_blocks(text):
    for command in changes(text):
        assert command.verb not in ("delete", "block") or command.verb in text.lower()


@quick
@given(st.sampled_from(["don't", "do not", "never", "please do not"]), st.sampled_from(" \n"), VERBS, NUMBERS)
def test_a_negated_command_changes_nothing(negation, gap, verb, numbers):
    assert changes(f"{negation}{gap}{verb} {' '.join(numbers)}", DIGEST * 40) == []
