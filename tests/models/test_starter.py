"""What the starter flags and delivers before it has had a label."""

from pathlib import Path

import pytest

from benchmarks.accuracy.impersonation_cases import FRAUDS, NEAR_MISSES
from hamgate.features import Context, parse
from hamgate.models import Model, Sample
from hamgate.models.thresholds import DEFAULT_TAG
from hamgate.models.training.starter import Sources
from hamgate.models.training.table import Table
from tests.models.everyday import COMMERCIAL, PERSONAL, everyday_mail, personal

INPUTS = Path(__file__).parents[1] / "inputs"
SITE = Context(trusted_authserv=frozenset(["mx.example.com"]), own_domains=frozenset(["example.com"]))
FRAUD = (
    "Dear friend, I am a barrister. My late client left the sum of $9.5 million, and I want to present you "
    "as his next of kin. Kindly reply with your full name and occupation."
)


def is_flagged(mail):
    return Model.starter().probability(mail) >= DEFAULT_TAG


@pytest.mark.parametrize(
    "name", ["link-to-address", "contact-form", "bcc-personal", "language-domain", "forwarded"]
)
def test_good_mail_with_one_oddity_is_delivered(name):
    assert not is_flagged(parse((INPUTS / f"{name}.eml").read_bytes(), SITE))


@pytest.mark.parametrize(
    "name",
    ["forged-own-domain", "brand-name-fits", "colleague-name", "attached-lure", "sextortion", "picture-lure"],
)
def test_impersonations_and_lures_are_flagged(name):
    assert is_flagged(parse((INPUTS / f"{name}.eml").read_bytes(), SITE))


def test_impersonations_are_told_from_near_misses():
    assert [case.name for case in FRAUDS if not is_flagged(case.mail())] == []
    assert [case.name for case in NEAR_MISSES if is_flagged(case.mail())] == []


def test_everyday_mail_is_delivered():
    assert [mail.subject for mail in map(parse, (*everyday_mail(), b"")) if is_flagged(mail)] == []


@pytest.mark.parametrize("padding", ["", "Here are the minutes, with the patch that we reviewed. " * 90])
def test_a_fraud_is_flagged_even_between_harmless_texts(padding):
    assert is_flagged(parse(personal("Hello", f"{padding}\n{FRAUD}\n{padding}")))


def test_a_source_that_is_left_out_has_no_say():
    def source(name, spam, texts):
        return [Sample(personal("Hello", text), spam, reporter=name) for text in texts]

    good, bad = [text for _, text in PERSONAL], [text for *_, text in COMMERCIAL]
    samples = [s for name in "abc" for s in (*source(name, False, good), *source(name, True, bad))]
    with_extra = Sources(Table.read(samples + source("e", True, good)))
    starter = Sources(Table.read(samples)).starter().to_bytes()
    assert with_extra.starter(frozenset("e")).to_bytes() == starter != with_extra.starter().to_bytes()
