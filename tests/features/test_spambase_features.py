import re
from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamgate.features import SPAMBASE_NAMES, parse, spambase_features
from tests.support import needs


def features(raw):
    return dict(zip(SPAMBASE_NAMES, spambase_features(parse(raw)), strict=True))


def by_the_definition(text):
    words = ["".join(run).lower() for alnum, run in groupby(text, str.isalnum) if alnum]
    runs = [len(list(run)) for capital, run in groupby(text, str.isupper) if capital] or [0]
    values = [100 * words.count(name[10:]) / (len(words) or 1) for name in SPAMBASE_NAMES[:48]]
    values += [100 * text.count(name[-1]) / (len(text) or 1) for name in SPAMBASE_NAMES[48:54]]
    return dict(zip(SPAMBASE_NAMES, [*values, sum(runs) / len(runs), max(runs), sum(runs)], strict=True))


def test_a_worked_example():
    found = features(b"Subject: FREE money!\r\nContent-Type: text/html\r\n\r\n<font>Free</font> $1,000")
    assert {name: value for name, value in found.items() if value} == pytest.approx(
        {
            "word_freq_free": 40,
            "word_freq_money": 20,
            "word_freq_000": 20,
            "char_freq_!": 100 / 23,
            "char_freq_$": 100 / 23,
            "capital_run_length_average": 2.5,
            "capital_run_length_longest": 4,
            "capital_run_length_total": 5,
        }
    )


def test_the_names_are_those_of_the_data_set():
    described = (needs.corpus("spambase") / "spambase.names").read_text()
    assert tuple(re.findall(r"(?m)^(\S+): +continuous", described)) == SPAMBASE_NAMES


pieces = st.sampled_from([name[10:] for name in SPAMBASE_NAMES[:54]] + list("  \n\n_'sSÉé中٣"))


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(pieces | pieces.map(str.upper) | st.just(" "), max_size=40).map("".join).map(str.strip))
def test_any_text_gets_the_values_of_the_definition(text):
    assert features(b"\n" + text.encode()) == pytest.approx(by_the_definition(text))
