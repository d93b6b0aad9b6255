"""A change of unit blocks promotion, and chance does not."""

import numpy as np
import pandas as pd
import pytest

from pipelines.validation.drift import Drift, Profile


def profile(values):
    stays = pd.DataFrame({"stay_id": range(len(values)), "label": 1, "n_hours": 1})
    stays["subject_id"] = stays["stay_id"]
    return Profile.of(stays, stays.assign(variable="lab", value=values))


def blocks(old, new):
    drift = Drift(version=1, variables=["lab"], before=profile(old), now=profile(new), added=None)
    return any(change.blocks_promotion for change in drift.changes)


def test_a_rare_skewed_test_that_has_not_changed_blocks_nothing():
    draws = np.random.default_rng(0).lognormal(sigma=2, size=(30, 2, 40))
    assert not any(blocks(old, new) for old, new in draws)


@pytest.mark.parametrize(("n_stays", "factor"), [(40, 1000), (40, 0.001), (2000, 2), (2000, 0.5)])
def test_another_unit_shows_even_in_a_skewed_test(n_stays, factor):
    old, new = np.random.default_rng(0).lognormal(sigma=2, size=(2, n_stays))
    assert blocks(old, factor * new)
