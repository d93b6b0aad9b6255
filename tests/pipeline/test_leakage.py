"""From the files to the stored weights, nothing is learnt from the test split or the future."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from safetensors.numpy import load_file

DEPLOYED = "builds/*/training-*/model.safetensors"


def train(source, root):
    result = earlyward(
        "run",
        "--source",
        source,
        "--workspace",
        root,
        "--task",
        "mortality",
        "--repeats",
        2,
        "--quick",
    )
    assert result.exit_code == 0, result.output
    return root / "studies" / "mortality-thesis"


def fitted(study):
    paths = list(study.rglob("*_models.safetensors"))
    assert len(paths) == 6
    return {(path.stem, key): array for path in paths for key, array in load_file(path).items()}


def changed_copy(source, folder, choose):
    """Shift the chosen chart values a little, so that they stay plausible."""
    shutil.copytree(source, folder)
    chart = pd.read_csv(folder / "CHARTEVENTS.csv.gz", parse_dates=["CHARTTIME"], low_memory=False)
    chosen = choose(chart) & chart["VALUENUM"].between(12, 60)
    assert chosen.any()
    chart.loc[chosen, "VALUENUM"] += 3
    chart.to_csv(folder / "CHARTEVENTS.csv.gz", index=False)
    return folder


@pytest.fixture(scope="module")
def study(small_source, tmp_path_factory):
    return train(small_source, tmp_path_factory.mktemp("workspace"))


def test_values_after_hour_ten_change_no_weight_and_the_seed_fixes_the_metrics(
    study, small_source, tmp_path
):
    stays = pd.read_csv(small_source / "ICUSTAYS.csv.gz", parse_dates=["INTIME"])
    ends = stays.groupby("HADM_ID")["INTIME"].min() + pd.Timedelta(hours=10)
    source = changed_copy(
        small_source,
        tmp_path / "source",
        lambda chart: chart["CHARTTIME"] >= chart["HADM_ID"].map(ends),
    )
    other = train(source, tmp_path / "workspace")
    np.testing.assert_equal(fitted(other), fitted(study))
    assert (other / "metrics.csv").read_bytes() == (study / "metrics.csv").read_bytes()


def test_a_repeats_test_values_change_none_of_its_means_or_weights(study, small_source, tmp_path):
    splits, cohort = (pd.read_parquet(study / f"{name}.parquet") for name in ("splits", "cohort"))
    held_out = splits.query("repeat == 0 and split == 'test'").merge(cohort)["admission_id"]
    source = changed_copy(
        small_source, tmp_path / "source", lambda chart: chart["HADM_ID"].isin(held_out)
    )
    other = train(source, tmp_path / "workspace")
    before, after = fitted(study), fitted(other)
    np.testing.assert_equal(*(load_file(next(each.glob(DEPLOYED))) for each in (study, other)))

    for family in {family for family, _ in before}:
        owners = {key: int(key[1].split("/")[0]) for key in before if key[0] == family}
        differing = {owners[key] for key in owners if not np.array_equal(before[key], after[key])}
        # Models are stored by repeat. The second trains on those stays, so it must change.
        n_models = max(owners.values()) + 1
        assert differing == set(range(n_models // 2, n_models))
