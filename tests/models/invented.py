"""Invented mail of a few kinds that a model can tell apart only by learning."""

import math
import random

from hamgate.features import parse
from hamgate.models import Sample
from tests.support.messages import ham

WORK = "meeting agenda minutes review patch build draft report notes schedule team lunch budget thanks"
TURNIPS = "turnip pallet wholesale harvest crate swede parsnip grower tonne root cellar farm supply"
NEWS = "garden weekly issue readers column recipe season letters editor photo walk village choir"


def like(kind, seed):
    draw, words = random.Random(f"{kind}{seed}"), kind.split()
    author = f"{draw.choice(words)}@{words[0]}.example"
    return ham(" ".join(draw.choices(words, k=4)), " ".join(draw.choices(words, k=40)), author)


def labels(kind, spam, count, first=0, **fields):
    return [Sample(like(kind, n), spam, arrived=n, **fields) for n in range(first, first + count)]


def probability(model, kind):
    return model.probability(parse(like(kind, "probe")))


def log_odds(model, raw):
    found = model.probability(parse(raw))
    return math.log(found / (1 - found))
