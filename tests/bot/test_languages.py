"""The catalogues are complete, and the bot understands every command that it suggests."""

import re
from pathlib import Path

import pytest

from hamgate.daemon import actions, bot
from hamgate.daemon.actions.reasons import plain_reasons
from hamgate.daemon.bot.understanding.references import Situation
from hamgate.daemon.bot.understanding.requests import understand
from hamgate.daemon.core.decision import Cause
from hamgate.daemon.core.language import CATALOGUE, Language
from tests.bot.catalogues import problems, sentences_in
from tests.bot.office import BOB, EVE, listed, text_of
from tests.bot.requests import DIGEST

SOURCES = [*Path(bot.__file__).parent.glob("*.py"), Path(actions.__file__).with_name("reasons.py")]
SENTENCES = sentences_in(SOURCES)


def suggested(sentence):
    texts = re.findall("`(.+?)`", sentence) or re.findall(r"^(?:\w+ \{number\}|\{number\} \w+)$", sentence)
    found = [understand(text.format(number=2, command="help"), Situation(DIGEST)) for text in texts]
    return [(command.verb, command.ask) for [command] in found]


@pytest.mark.parametrize("code", ["de", "fr", "es"])
def test_every_sentence_is_translated_and_suggests_the_same_commands(code):
    assert problems(CATALOGUE / f"{code}.po", SENTENCES) == []
    translate = Language(code).translations.gettext
    for sentence in filter(lambda one: isinstance(one, str), SENTENCES):
        assert suggested(translate(sentence)) == suggested(sentence), translate(sentence)
        assert not any(ask for _, ask in suggested(sentence))


def test_the_site_has_a_language_and_each_person_may_choose_another(make_office):
    office = make_office(bot={"language": "fr"})
    office.say("auf Deutsch bitte")
    office.hold("Angebot")
    office.hold("Offre", to=EVE)
    digest = office.digest()
    assert (digest["Content-Language"], listed(digest)) == ("de", ["Angebot"])
    assert digest["Subject"] == "1 zurückgehaltene Nachricht für Sie"
    assert office.last_mail(EVE)["Content-Language"] == "fr"
    question = office.reply(digest, "Die erste kann weg")
    assert "`1 löschen`" in text_of(question)
    office.reply(question, "ja")
    assert office.subjects() == []
    office.say("undo\nundo")
    assert (office.subjects(), office.answer("help", BOB).language.code) == (["Angebot"], "fr")


def test_plain_reasons_group_signals_and_put_the_telling_ones_first():
    def reasons(cause, *weights, flagged=True):
        return plain_reasons(cause, weights, Language(), flagged=flagged)

    [link], [general] = reasons(Cause(), ("LINK_RANDOM", 1)), reasons(Cause())
    weights = (
        ("CONTENT", 5),
        ("LINK_RANDOM", 1),
        ("LINK_SHORTENED", 1),
        ("AUTH_ALIGNED", -1),
        ("SPF_FAIL", 0.1),
    )
    assert reasons(Cause(), *weights) == [link, general] and link != general
    assert reasons(Cause(), ("A_SIGNAL_OF_A_LATER_RELEASE", 2)) == [general]
    assert general not in reasons(Cause(), *weights, flagged=False)
    own, site = (reasons(Cause("block", scope, "x.example"), *weights) for scope in (BOB, "*"))
    assert own != site and all(len(one) == 1 and "x.example" in one[0] for one in (own, site))
