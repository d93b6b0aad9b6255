"""Data from which a model would look better than it is."""

import re

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from ward import BRIEF, write_ward

from pipelines.api import UserError, predict
from pipelines.cohort.copies import patient_groups
from pipelines.cohort.splits import draw_splits, split_cohort
from pipelines.config.protocols import clinical
from pipelines.features.dataset import assemble_dataset
from pipelines.runtime.batches import Batches
from pipelines.validation.leaks import find_leaks

N = 400
IDS = np.arange(N)
LABELS = (IDS % 5 == 0).astype(int)
STAYS = pd.DataFrame({"stay_id": IDS, "subject_id": IDS, "label": LABELS, "age": 50.0})
STAYS = STAYS.assign(sex=None, care_unit=None, n_hours=1, first_hour=0)
NOISE = np.random.default_rng(0).normal(size=N)


def leaks(values, name="code"):
    hourly = pd.DataFrame({"stay_id": IDS, "hour": 0, "variable": name, "value": values}).dropna()
    splits = draw_splits(STAYS, 1, 0, balance=False)
    design = clinical.PROTOCOL.design
    return list(find_leaks(assemble_dataset(STAYS, Batches.of(hourly), splits, design, 11)))


@pytest.mark.parametrize(
    ("values", "how"),
    [
        (LABELS, "its value"),
        (LABELS ^ (IDS % 33 == 0), "its value"),
        (np.where(LABELS, 3, 2 + 2 * (IDS % 2)), "its value"),
        (NOISE - 9 * LABELS, "its value"),
        (np.where(LABELS, NOISE, np.nan), "whether it was recorded at all"),
        (np.where(LABELS, np.nan, NOISE), "whether it was recorded at all"),
        (np.where(IDS % 10 == 0, NOISE, np.nan), "whether it was recorded at all"),
    ],
)
def test_a_variable_that_gives_the_label_away_is_found(values, how):
    assert leaks(values) == [("code", how, True)]


@pytest.mark.parametrize(
    "values", [NOISE, NOISE + 2 * LABELS, IDS % 19, np.where(IDS < 30, NOISE, np.nan)]
)
def test_a_good_or_useless_predictor_is_no_leak(values):
    assert leaks(values) == []


def test_a_vital_sign_that_parts_the_classes_is_named_and_may_be_real():
    assert leaks(80 + NOISE + 9 * LABELS, "heart_rate") == [("heart_rate", "its value", False)]


def series(n_stays, hours=6):
    rows = pd.MultiIndex.from_product([range(n_stays), range(hours), ["heart_rate", "spo2"]])
    rows = rows.to_frame(index=False, name=["stay_id", "hour", "variable"])
    return rows.assign(value=np.random.default_rng(0).normal(90, 5, len(rows)).round(1))


@pytest.mark.parametrize("moved", [0, 2])
def test_copies_are_kept_in_one_split_even_if_moved_in_time(moved):
    originals = series(N // 2)
    copies = originals.assign(stay_id=originals["stay_id"] + N // 2, hour=originals["hour"] + moved)
    hourly = Batches.of(originals, copies[copies["hour"] < 6])
    found = split_cohort(STAYS, hourly, repeats=2, seed=0, balance=False)
    assert found.groups["is_copy"].tolist() == [False] * (N // 2) + [True] * (N // 2)
    pairs = found.drawn.groupby(["repeat", found.drawn["stay_id"] % (N // 2)])
    assert pairs["split"].nunique().max() == 1


def test_stays_that_are_merely_alike_are_no_copies():
    hourly = series(N)
    paced = hourly["value"].mask(hourly["stay_id"] < 20, 80 + 20 * (hourly["variable"] == "spo2"))
    assert not patient_groups(STAYS, Batches.of(hourly.assign(value=paced)))["is_copy"].any()


@pytest.mark.slow
def test_a_leak_heads_both_pages_and_its_model_is_not_promoted_unasked(workspace, tmp_path):
    def with_code(stays, events):
        codes = stays.assign(
            time=stays["start_time"], variable="discharge_code", value=stays["sepsis"]
        )
        return stays, pd.concat([events, codes[events.columns]])

    source = write_ward(tmp_path / "export", change=with_code)
    workspace.save_study("a", {"source": str(source), "task": "sepsis", **BRIEF})
    said = earlyward("run", "--study", "a", "--workspace", workspace.root).output
    told = re.compile(r"leak[^.]*discharge_code[^.]*its value")
    assert told.search(" ".join(said.split()))
    for page in "report.html", "validation.html":
        assert told.search((workspace.study_folder("a") / page).read_text().partition("<h2>")[0])
    with pytest.raises(UserError, match="no current model"):
        predict("a", source, workspace=workspace.root)
    assert earlyward("models", "a", "promote", 1, "--workspace", workspace.root).exit_code == 0
    assert len(predict("a", source, workspace=workspace.root)) == 800
