"""What lets a large study run: quick trees, a search that resumes, and an early refusal."""

import numpy as np
import pandas as pd
import pytest
from onsets import ALARM, onset_tables

from pipelines.api import UserError, run
from pipelines.config.study import Study
from pipelines.models.forest import Forest, grow
from pipelines.models.tuning import search
from pipelines.runtime.progress import unwatched
from pipelines.studies import capacity


@pytest.mark.parametrize(("n_leaves", "least"), [(2, 3), (64, 3), (8, 2000)])
def test_the_compiled_trees_give_lightgbms_sums(n_leaves, least):
    rng = np.random.default_rng(0)
    table = rng.integers(-128, 128, (2500, 6), np.int8) // np.array(
        [1, 1, 1, 30, 100, 127], np.int8
    )
    targets = rng.random(len(table)) < np.sin(table.sum(axis=1)) ** 2
    settings = {"num_leaves": n_leaves, "min_data_in_leaf": least, "extra_trees": True}
    forest = Forest(grow(table.astype(np.float32), targets, 40, 0, settings))
    assert (forest._flat.log_odds(table) == forest.log_odds(table.astype(float))).all()


def test_a_search_that_is_killed_goes_on_to_the_same_end(tmp_path):
    space, tried = {"rate": (0.001, 1.0), "leaves": (2, 64)}, []

    def loss(settings):
        if len(tried) == last:
            raise KeyboardInterrupt
        tried.append(settings)
        return abs(np.log(settings.get("rate", 1) / 0.03))

    last = None
    best, whole = search(space, loss, 9, 0, None, unwatched), tried.copy()
    assert len(whole) == 10
    assert 0.01 < best["rate"] < 0.1
    tried.clear()
    last = 7
    with pytest.raises(KeyboardInterrupt):
        search(space, loss, 9, 0, tmp_path / "search.json", unwatched)
    last = None
    assert search(space, loss, 9, 0, tmp_path / "search.json", unwatched) == best
    assert tried == whole
    assert search(space, len, 3, 0, None, unwatched) == {}


def test_a_study_that_cannot_fit_is_refused_before_its_hourly_values(tmp_path, monkeypatch):
    monkeypatch.setattr(capacity, "memory_size", lambda: 10**4)
    with pytest.raises(UserError, match=r"GB of memory.*`hours`"):
        run("large", onset_tables(60), workspace=tmp_path, **ALARM)
    assert not (tmp_path / "studies/large/assets/hourly_vitals.json").exists()
    monkeypatch.setattr(capacity, "memory_size", lambda: 10**20)
    stays = pd.DataFrame({"n_hours": [10**13], "onset_hour": np.nan})
    with pytest.raises(UserError, match="disk"):
        capacity.require_room(Study(**ALARM), stays, 40, tmp_path)
