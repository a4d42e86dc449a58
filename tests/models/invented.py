"""Invented mail of a few kinds that a model can tell apart only by learning."""

import itertools
import math
import random

from hamgate.features import parse
from hamgate.models import Model, Sample, background
from hamgate.models.guard import StepGuard
from hamgate.models.instant import InstantLearner
from hamgate.models.sample import example_of
from hamgate.models.training import refit
from tests.support.messages import ham

WORK = "meeting agenda minutes review patch build draft report notes schedule team lunch budget thanks"
TURNIPS = "turnip pallet wholesale harvest crate swede parsnip grower tonne root cellar farm supply"
NEWS = "garden weekly issue readers column recipe season letters editor photo walk village choir"
NOVEL = "quartz fjord sphinx vow judge"
_ids = itertools.count(1)


def like(kind, seed):
    """Messages of a kind share its words. Other words keep them from being near copies of each other."""
    draw, words = random.Random(f"{kind}{seed}"), kind.split()
    author = f"{draw.choice(words)}{draw.randrange(1000)}@{words[0]}.example"
    body = draw.choices(words, k=40) + ["".join(draw.choices("etaoinshrdlu", k=6)) for _ in range(15)]
    return ham(" ".join(draw.choices(words, k=4)), " ".join(body), author)


def near_copy(raw):
    return raw + b"With one more line.\r\n"


def example(raw, spam, features="full", **fields):
    return example_of(Sample(raw, spam, label=next(_ids), **fields), features)


def labels(kind, spam, count, first=0, **fields):
    return [example(like(kind, n), spam, arrived=n, **fields) for n in range(first, first + count)]


def taught(examples, base=None, ham=(), traffic=()):
    """The model after instant learning."""
    base = base or Model.starter()
    good = [x.row for x in ham], [x.row for x in traffic], background.shipped(base.features).rows
    learner = InstantLearner(base, lambda live: StepGuard(base, live, *good))
    for each in examples:
        learner.learn(each)
    return learner.model


def refitted(examples, traffic=(), live=None, features="full"):
    starter = Model.starter(features)
    return refit(examples, traffic, live or starter, starter, background.shipped(features))


def probability(model, kind, owner=""):
    return model.probability(parse(like(kind, "probe")), owner)


def log_odds(model, raw, owner=""):
    found = model.probability(parse(raw), owner)
    return math.log(found / (1 - found))
