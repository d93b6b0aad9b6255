"""A change of unit blocks promotion, and chance does not."""

import numpy as np
import pandas as pd
import pytest

from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.shift import shift_table
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.batches import Batches
from pipelines.validation.drift import Drift, Profile


def profile(values):
    stays = pd.DataFrame({"stay_id": range(len(values)), "label": 1, "n_hours": 1})
    stays["subject_id"] = stays["stay_id"]
    return Profile.of(stays, Batches.of(stays.assign(variable="lab", value=values)))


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


def shifted(now):
    """Each record begins at hour 2. In training, lactate was measured in half of the hours."""
    rng, names = np.random.default_rng(0), ["heart_rate", "lactate", "spo2"]
    then = rng.normal([80, 2, 95, 60], [10, 0.5, 1, 10], (400, 4))
    then[::2, 1] = np.nan
    prepared = Preparation.learn(names, ["age"], then, np.array([0, 1]), "training mean")
    series = TimeSeries(now(then.copy()), np.full(40, 10), np.full(40, 2))
    series.values[~series.is_recorded, :3] = np.nan
    return shift_table(prepared, series, Disclosure(np.arange(40), 11)).set_index("variable")


def test_the_shift_table_ranks_a_change_of_frequency_above_a_slight_one_of_value():
    def now(values):
        values[:, 0] += 4
        values[np.arange(400) % 10 != 3, 1] = np.nan
        return values

    table = shifted(now)
    assert table.index[:2].tolist() == ["lactate", "heart_rate"]
    assert table.loc["lactate", ["charted_then", "charted_now"]].tolist() == [0.5, 0.125]
    assert table.loc[["lactate", "age"], "unit"].tolist() == ["mmol/L", "years"]
    assert table["charted_now"].max() == 1
    assert table.loc["age", ["charted_then", "charted_now"]].isna().all()
