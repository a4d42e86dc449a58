import itertools
from urllib.parse import quote

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hamgate.features import SPAMBASE_NAMES
from hamgate.models.spambase import TableError, draw_split, read_split, read_table

NAMES = list(SPAMBASE_NAMES)
_random = np.random.default_rng(0)
VALUES = (_random.exponential(2, (12, 57)) * (_random.random((12, 57)) < 0.4)).round(3)
VALUES[:, -1] = np.arange(12) * 700 + 5
SPAM = [True] * 5 + [False] * 7


def rows(labels=("0", "1"), decimal="."):
    return [
        [*(f"{value:g}".replace(".", decimal) for value in row), labels[spam]]
        for row, spam in zip(VALUES, SPAM, strict=True)
    ]


def joined(table, separator=","):
    return "".join(separator.join(row) + "\n" for row in table)


def changed(row, column, cell):
    table = rows()
    table[row][column] = cell
    return joined(table)


def assert_read(text):
    table = read_table(text, NAMES)
    assert table.values.tolist() == VALUES.tolist()
    assert table.spam.tolist() == SPAM


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), *itertools.product(";\t ", ".,")])
def test_separators_decimal_marks_headers_titles_and_line_ends(separator, decimal):
    for header, labels in itertools.product([[], [[*NAMES, "spam"]]], [("0", "1"), ("Ham", "SPAM")]):
        text = joined([*header, *rows(labels, decimal)], separator)
        assert_read(text)
        untidy = f"\ufeffSpambase, 1999\n\n{text}{separator * 57}\n\nSource: UCI\n"
        assert_read(untidy.replace("\n", "\r\n"))


FORMS = {
    "pandas": joined([["", *map(str, range(58))], *([str(n), *row] for n, row in enumerate(rows()))]),
    "openml": joined([[*(f'"{quote(name)}"' for name in NAMES), '"class"'], *rows()]),
    "r": joined(
        [[*NAMES, "type"], *([f'"{n + 1}"', *r] for n, r in enumerate(rows(("nonspam", "spam"))))], " "
    ),
    "reversed": joined(row[::-1] for row in [[*NAMES, "label"], *rows()]),
    "label first": joined([row[-1], *row[:-1]] for row in rows(("no", "yes"))),
    "quoted commas": joined([f'"{cell}"' for cell in row] for row in rows(("0,0", "1,0"), ",")),
    "thousands": joined(
        ([*r[:-2], f"{int(r[-2]):,}".replace(",", "."), r[-1]] for r in rows(decimal=",")), ";"
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms(form):
    assert_read(FORMS[form])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows of numbers"),
        (joined(rows()).encode("utf-16").decode(errors="replace"), "not UTF-8"),
        (changed(2, 0, ""), "line 3: word_freq_make is empty"),
        (changed(2, 1, "nan"), "line 3: word_freq_address is 'nan'"),
        (changed(2, 1, "-1"), "line 3: word_freq_address is '-1'"),
        (changed(3, 57, "2"), "line 4: the label '2'"),
        (changed(3, 0, '"0,5"'), "points and commas are mixed"),
        (joined(rows())[:-40], "line 12 has"),
        (joined(row[1:] for row in rows()), "expected 57 numbers and a label"),
        (joined(rows(decimal=",")), "decimal commas"),
    ],
    ids=lambda value: value[:30] if len(value) < 50 else "table",
)
def test_a_damaged_table_names_the_cause(text, cause):
    with pytest.raises(TableError, match=cause):
        read_table(text, NAMES)


@settings(derandomize=True, deadline=None, database=None)
@given(st.integers(0, 11), st.integers(1, 56), st.text(",;\t \"'.-e019x#", max_size=5))
def test_one_damaged_cell_never_loses_or_changes_another_row(row, column, cell):
    try:
        table = read_table(changed(row, column, cell), NAMES)
    except TableError:
        return
    assert np.delete(table.values, row, 0).tolist() == np.delete(VALUES, row, 0).tolist()
    assert table.spam.tolist() == SPAM


@pytest.mark.parametrize(
    "text",
    [
        "1\n0\n0\n1\n",
        "\ufefftest\r\n1\r\n0\r\n\r\n0\r\n1",
        "1 0 0 1",
        "Test\nTrain\nTrain\nTest\n",
        '"","x"\n"1",1\n"2",0\n"3",0\n"4",1\n',
        "is_train\n0\n1\n1\n0\n",
    ],
)
def test_forms_of_a_split(text):
    assert read_split(text, 4).tolist() == [True, False, False, True]


@pytest.mark.parametrize(
    ("text", "cause"), [("1\n0\n", "2 marks but"), ("1\n0\n2\n1\n", "line 3"), ("", "no marks")]
)
def test_a_damaged_split_names_the_cause(text, cause):
    with pytest.raises(TableError, match=cause):
        read_split(text, 4)


def test_a_drawn_split_is_always_the_same_third_of_each_class():
    spam = np.arange(90) < 30
    test = draw_split(spam)
    assert (test[spam].sum(), test[~spam].sum()) == (10, 20)
    assert (test == draw_split(spam)).all()
