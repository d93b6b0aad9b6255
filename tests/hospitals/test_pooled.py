"""Several sources in one study, each tested under a model that never saw it."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from onsets import ALARM, BRIEF, onset_tables, write
from sklearn.metrics import roc_auc_score

from pipelines.api import UserError, predict, results, run
from pipelines.cohort.pooling import own_ids
from pipelines.cohort.splits import split_cohort
from pipelines.evaluation.meta_analysis import random_effects
from pipelines.evaluation.transport import AVERAGE, NEXT
from pipelines.runtime.batches import Batches
from pipelines.sources.source import Origin

NAMES = ["east", "north", "west"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Their ids collide, and each spells its care unit in its own way."""
    home, found = tmp_path_factory.mktemp("sources"), {}
    for seed, (name, unit) in enumerate(
        zip(NAMES, ["MICU", "Medical ICU", "medical"], strict=True)
    ):
        tables = onset_tables(110, seed)
        tables["stays"] = tables["stays"].drop(columns="hospital").assign(care_unit=unit)
        events = tables["events"]
        if name == "north":
            events = events[(events["variable"] != "systolic_bp") | (events.index % 6 == 0)]
        if name == "west":
            events = events[events["variable"] != "urine"]
            events.loc[events["variable"] == "respiratory_rate", "value"] *= 3
        found[name] = str(write(tables | {"events": events}, home / name))
    return found


@pytest.fixture(scope="module")
def pooled(sources, tmp_path_factory):
    root = tmp_path_factory.mktemp("pooled")
    run("all", workspace=root, sources=sources, split="source", training=BRIEF, **ALARM)
    return root, results("all", workspace=root)


def test_each_source_is_tested_once_and_never_trained_on_then(pooled):
    _, study = pooled
    assert study.cohort["stay_id"].duplicated().any()
    assert study.cohort["care_unit"].nunique() == 1
    assert {*study.hourly["variable"]} == {"heart_rate", "systolic_bp", "respiratory_rate"}
    rows = study.predictions.query("model == 'deployed' and at_risk").merge(study.cohort)
    table = study.tables["transport"].query("model == 'deployed' and measure == 'auroc'")
    assert table["tested_on"].tolist() == [*NAMES, AVERAGE, NEXT]
    for (repeat, name), own in rows.groupby(["repeat", "source"], observed=True):
        splits = study.splits[study.splits["repeat"] == repeat]
        assert ((splits["source"] == name) == (splits["split"] == "test")).all()
        auroc = roc_auc_score(own["onset_hour"] < own["hour"] + 7, own["risk"])
        assert table.set_index("tested_on")["value"][name] == pytest.approx(auroc, abs=1e-4)
    assert rows.groupby("source", observed=True)["repeat"].nunique().tolist() == [1, 1, 1]


def test_ids_are_text_in_every_part_of_a_file_if_any_sources_are():
    stays = pd.DataFrame({"stay_id": ["east/1", "west/x"]})
    origin = Origin("", False, False, "", sources=("east", "west"))
    assert own_ids(stays, origin)(stays[:1]).to_numpy().tolist() == [["1", "east"]]
    assert own_ids(stays[:1], origin)(stays[:1]).to_numpy().tolist() == [[1, "east"]]


def test_the_validation_page_names_what_differs(pooled):
    page = (pooled[0] / "studies/all/validation.html").read_text()
    cells = re.sub(r"\s*(<[^>]*>\s*)+", "|", page)
    assert "|respiratory_rate|unit|" in cells
    assert "|systolic_bp|frequency|" in cells
    assert not re.search(r"heart_rate\|(unit|frequency)", cells)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_its_model_predicts_and_its_results_are_shared_without_a_path(pooled, sources, tmp_path):
    root, _ = pooled
    assert predict("all", sources["east"], workspace=root)["stay_id"].nunique() == 110
    archive = tmp_path / "shared.zip"
    assert earlyward("share", "all", "--output", archive, "--workspace", root).exit_code == 0
    with zipfile.ZipFile(archive) as files:
        assert any(name.endswith("transport.csv") for name in files.namelist())
        assert not any(sources["east"].encode() in files.read(n) for n in files.namelist())


def test_a_source_that_does_not_fit_is_refused_by_name(sources, tmp_path):
    tables = onset_tables(60, seed=9)
    no_task = tables | {"stays": tables["stays"].rename(columns={"shock": "fall"})}
    other = tables | {"events": tables["events"].assign(variable="spo2", value=95)}
    for number, odd in enumerate([no_task, other]):
        both = {"east": sources["east"], "odd": str(write(odd, tmp_path / f"odd{number}"))}
        with pytest.raises(UserError, match=r"\bodd\b"):
            run("mixed", workspace=tmp_path / "w", sources=both, training=BRIEF, **ALARM)


@pytest.mark.slow
def test_the_same_stays_in_three_formats_never_cross_a_split(open_data, tmp_path):
    names = "mimic-iv-demo", "meds-demo", "omop-demo"
    flags = [flag for name in names for flag in ("--source", open_data / name)]
    result = earlyward("extract", *flags, "--task", "mortality", "--workspace", tmp_path)
    assert result.exit_code == 0, result.output
    cohort, hourly, splits = (
        pd.read_parquet(tmp_path / f"studies/mortality-thesis/{name}.parquet")
        for name in ("cohort", "hourly", "splits")
    )
    assert {*cohort["source"]} == {*names}
    rates = hourly.query("variable == 'heart_rate'").groupby(["source", "stay_id"], observed=True)
    rates = rates["value"].agg(["sum", "size"]).round(3).query("size > 5").reset_index()
    copies = splits.merge(rates).groupby(["repeat", "sum", "size"])
    assert copies["source"].nunique().max() == 3
    assert copies["split"].nunique().max() == 1


def test_hospitals_are_held_out_whole_for_testing_and_for_choosing():
    rng, ids = np.random.default_rng(0), np.arange(1200)
    stays = pd.DataFrame({"stay_id": ids, "subject_id": ids, "hospital": (ids % 8).astype(str)})
    stays["label"] = (rng.random(len(ids)) < 0.2).astype(int)
    hourly = stays[["stay_id"]].assign(hour=0, variable="spo2", value=rng.random(len(ids)))
    splits = split_cohort(stays, Batches.of(hourly), None, 0, False, "hospital")
    tested = splits.tested.merge(stays)
    assert (tested.groupby(["repeat", "hospital"])["split"].nunique() == 1).all()
    assert sorted(tested.query("split == 'test'")["stay_id"]) == ids.tolist()
    final = splits.drawn.query("repeat == @splits.final and split == 'train'").merge(stays)
    assert final["hospital"].nunique() == 8


def test_the_prediction_interval_holds_the_next_hospital():
    rng, n_held = np.random.default_rng(0), np.zeros(2)
    for _ in range(400):
        errors = rng.uniform(0.05, 0.2, 8)
        mean, following = random_effects(rng.normal(1, np.hypot(0.3, errors)), errors)
        n_held += mean.low < 1 < mean.high, following.low < rng.normal(1, 0.3) < following.high
    assert n_held / 400 == pytest.approx(0.95, abs=0.04)
