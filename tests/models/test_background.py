"""The shipped background of good mail."""

import numpy as np
import pytest

from hamgate.features import FEATURE_VERSION
from hamgate.models import background
from hamgate.models.background import LEAST_GROUP, SHIPPED, Group
from hamgate.models.model import STARTER
from tests.models.invented import WORK, labels


def test_it_is_current_small_and_holds_only_groups():
    with np.load(SHIPPED) as saved:
        assert saved["feature_version"] == FEATURE_VERSION, "run `python -m benchmarks.background`"
    assert min(group.size for group in background.load(SHIPPED)) >= LEAST_GROUP
    assert SHIPPED.stat().st_size + STARTER.stat().st_size < 7_000_000


def test_stand_ins_have_each_gram_as_often_as_the_group(tmp_path):
    rows = [example.row for example in labels(WORK, False, LEAST_GROUP)]
    with pytest.raises(ValueError, match="20"):
        Group.of("work", rows[1:])
    background.save([Group.of("work", rows)] * 2, tmp_path / "saved.npz")
    group, random = background.load(tmp_path / "saved.npz")[1], np.random.default_rng(0)
    drawn = [group.draw(random) for _ in range(1000)]
    ours, theirs = (np.mean([np.isin(group.slots, row.slots) for row in each], 0) for each in (drawn, rows))
    assert np.abs(ours - theirs).max() < 0.07 and theirs.sum() == pytest.approx(
        np.mean([len(r.slots) for r in rows])
    )
