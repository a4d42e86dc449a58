import numpy as np
import pytest

from hamgate.models.dense import NO_PARENT, Rule, Terms

COLUMNS = ["a", "b", "c", "never"]


def sample(seed, rows=60):
    random = np.random.default_rng(seed)
    return random.exponential(2, (rows, 4)) * (random.random((rows, 4)) < [1, 0.7, 0.3, 0])


def test_each_term_has_a_name_and_a_finite_value():
    terms = Terms.fit(sample(0), [Rule(NO_PARENT, 0, 1.5, True), Rule(0, 2, 0.5, False)])
    names, expanded = terms.names(COLUMNS), terms.expand(np.array([[2, 0, 0, 0], [1e14, 1e14, 1e14, 1e14]]))
    assert np.isfinite(expanded).all()
    first, second = (dict(zip(names, row, strict=True)) for row in expanded)
    assert first["any a"] > 0 == first["any b"] == first["log b"]
    assert first["a > 1.5 and c <= 0.5"] > 0 == second["a > 1.5 and c <= 0.5"]
    assert {value for name, value in second.items() if " from " in name} == {1}


@pytest.mark.parametrize("depth", [1, 2, 3, 4, 5, 8, 9, 17])
def test_a_rule_needs_every_test_above_it(depth):
    terms = Terms.fit(
        np.ones((2, depth)), [Rule(n - 1 if n else NO_PARENT, n, 0.5, True) for n in range(depth)]
    )
    fails_one_test = 1 - np.eye(depth)
    assert ((terms.expand(fails_one_test)[:, -depth:] > 0) == np.tri(depth, k=-1, dtype=bool)).all()


def test_a_term_is_shared_among_its_own_columns():
    terms = Terms.fit(sample(1), [Rule(NO_PARENT, 0, 1, True), Rule(0, 2, 1, True)])
    names = terms.names(COLUMNS)
    shares = dict(zip(names, (terms.by_column(unit).tolist() for unit in np.eye(len(names))), strict=True))
    assert shares["log b"] == [0, 1, 0, 0]
    assert shares["b with c"] == [0, 0.5, 0.5, 0]
    assert shares["a > 1 and c > 1"] == [0.5, 0, 0.5, 0]
    assert {sum(share) for share in shares.values()} == {1}
