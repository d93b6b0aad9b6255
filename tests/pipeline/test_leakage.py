"""From the files to the stored weights, nothing is learnt from the test split or the future."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward

from pipelines.models.family import families_of
from pipelines.models.fitting import Trained
from pipelines.storage.model_file import model_checksum, read_model
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run

pytestmark = pytest.mark.slow

HOURS = 4
TRAINING = {"epochs": 5, "lambdas": [0.02], "trees": 20, "calchas_stays": 20}


def train(source, root, protocol):
    workspace = Workspace.open(root)
    settings = {
        "task": "mortality",
        "hours": HOURS,
        "horizon": 500,
        "repeats": 2,
        "training": TRAINING,
    }
    workspace.save_study("a", {"source": str(source), "protocol": protocol, **settings})
    result = earlyward("run", "--study", "a", "--quick", "--workspace", root)
    assert result.exit_code == 0, result.output
    return Run(workspace, "a", is_quick=True)


def learnt(run, repeat):
    families = {name: run.values.load(name, Trained) for name in families_of(run.study)}
    return {name: [each.state for each in own.of_repeat(repeat)] for name, own in families.items()}


def changed_copy(source, folder, choose):
    """Shift the chosen chart values a little, so that they stay plausible."""
    shutil.copytree(source, folder)
    times = ["CHARTTIME", "STORETIME"]
    chart = pd.read_csv(folder / "CHARTEVENTS.csv.gz", parse_dates=times, low_memory=False)
    chosen = choose(chart) & chart["VALUENUM"].between(12, 45)
    assert chosen.any()
    chart.loc[chosen, "VALUENUM"] += 3
    chart.to_csv(folder / "CHARTEVENTS.csv.gz", index=False)
    return folder


@pytest.fixture(scope="module", params=["thesis", "clinical", "alarm"])
def run(request, small_source, tmp_path_factory):
    return train(small_source, tmp_path_factory.mktemp("workspace"), request.param)


def test_values_known_after_the_window_change_no_weight_and_the_seed_fixes_the_metrics(
    run, small_source, tmp_path
):
    stays = pd.read_csv(small_source / "ICUSTAYS.csv.gz", parse_dates=["INTIME"])
    ends = stays.groupby("HADM_ID")["INTIME"].min() + pd.Timedelta(hours=HOURS)
    known = "STORETIME" if run.study.protocol.design.times_by_when_known else "CHARTTIME"
    source = changed_copy(
        small_source, tmp_path / "source", lambda chart: chart[known] >= chart["HADM_ID"].map(ends)
    )
    other = train(source, tmp_path / "workspace", run.study.protocol_name)
    for repeat in 0, 1:
        np.testing.assert_equal(learnt(other, repeat), learnt(run, repeat))
    assert (other.folder / "metrics.csv").read_bytes() == (run.folder / "metrics.csv").read_bytes()


def test_a_repeats_test_values_change_none_of_its_means_or_weights(run, small_source, tmp_path):
    splits, cohort = (pd.read_parquet(run.folder / f"{n}.parquet") for n in ("splits", "cohort"))
    held_out = splits.query("repeat == 0 and split == 'test'").merge(cohort)["admission_id"]
    source = changed_copy(
        small_source, tmp_path / "source", lambda chart: chart["HADM_ID"].isin(held_out)
    )
    other = train(source, tmp_path / "workspace", run.study.protocol_name)
    np.testing.assert_equal(learnt(other, 0), learnt(run, 0))
    before, after = (
        model_checksum(read_model(each.registry.model_file())) for each in (run, other)
    )
    assert before == after
    # The second repeat trains on those stays, so each family that reads values must change.
    for name, states in learnt(run, 1).items():
        if name == "hour_alone":
            continue
        with pytest.raises(AssertionError):
            np.testing.assert_equal(learnt(other, 1)[name], states)
