"""Predicting for new stays, with a model that a clinical study trained on a ward's own tables."""

import json
import re
from collections import namedtuple
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hospital import earlyward
from safetensors.numpy import save_file
from ward import FIRST_ID, double_heart_rates, write_ward

from pipelines.cohort.splits import TEST
from pipelines.config.address import Address
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import unwatched
from pipelines.serving.new_source import NewSource
from pipelines.serving.predict import predict_with
from pipelines.storage.model_file import read_model
from pipelines.storage.outputs import Inputs, check_file
from pipelines.storage.tables import write_table
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run

HOURS = 4
Predicted = namedtuple("Predicted", "table warnings")


def predicted(model, source, workspace):
    found = predict_with(model, NewSource(Address(str(source)), workspace.root), unwatched)
    return Predicted(found.table, found.warnings)


def blurred(stays, events):
    """Noise makes some stays wait, and ages and sexes give the model traits."""
    rng = np.random.default_rng(1)
    noise = rng.normal(0, 20, len(events)) * (events["variable"] == "heart_rate")
    stays = stays.assign(age=40 + stays.index % 37, sex=np.resize(["F", "M"], len(stays)))
    return stays, events.assign(value=events["value"] + noise)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    root = tmp_path_factory.mktemp("prediction")
    workspace, source = Workspace.open(root / "workspace"), write_ward(root / "ward", 400, blurred)
    training = {"epochs": 1, "lambdas": [0.02], "folds": 2, "trees": 40, "risk_epochs": 3}
    settings = {"source": str(source), "task": "sepsis", "protocol": "clinical", "repeats": 1}
    training |= {"max_loss": 0.2}
    workspace.save_study("ward", settings | {"hours": HOURS, "training": training, "min_cell": 1})
    result = earlyward("run", "--study", "ward", "--workspace", workspace.root)
    assert result.exit_code == 0, result.output
    return Run(workspace, "ward")


@pytest.fixture(scope="module")
def model(build):
    return read_model(build.registry.model_file())


@pytest.fixture
def predict(model, workspace, tmp_path):
    def run(change=lambda *tables: tables, model=model):
        def without_outcome(*tables):
            stays, events = blurred(*tables)
            return change(stays.drop(columns="sepsis"), events)

        source = write_ward(tmp_path / "new", 400, without_outcome)
        return predicted(model, source, workspace)

    return run


def test_predicting_the_test_stays_reproduces_their_evaluation(build, model, predict):
    table, warnings = predict()
    assert (list(table), warnings) == (
        ["stay_id", "hour", "risk", "halted", "label", "ended", "provisional"],
        [],
    )
    assert table.groupby("stay_id")["halted"].is_monotonic_increasing.all()
    assert table["label"].notna().equals(table["halted"])

    splits, cohort = (pd.read_parquet(build.folder / f"{n}.parquet") for n in ("splits", "cohort"))
    test = splits[splits["split"] == TEST].merge(cohort)
    stored = pd.read_parquet(build.folder / "predictions.parquet").query("model == 'deployed'")
    again = table[table["stay_id"].isin(test["stay_id"])].reset_index(drop=True)
    pd.testing.assert_frame_equal(stored.iloc[:, 2:], again[stored.columns[2:]])
    calls = test.merge(table[table["halted"]].drop_duplicates("stay_id"), on="stay_id")
    metrics = pd.read_csv(build.folder / "metrics.csv").set_index(["model", "setting"])
    reported = metrics.loc[(model.family_name, str(model.setting))]
    assert len(calls) == reported["n_stays"]
    assert calls["hour"].nunique() > 1
    assert (calls["label_x"] == calls["label_y"]).mean() == pytest.approx(reported["accuracy"])
    assert (calls["hour"] + 1).mean() / HOURS == pytest.approx(reported["earliness"])


@pytest.mark.parametrize("hours", [1, 3])
def test_deleting_later_events_changes_no_earlier_row_and_makes_no_call(predict, hours):
    def until(stays, events):
        since = events["time"] - events["stay_id"].map(stays.set_index("stay_id")["start_time"])
        return stays, events[since < pd.Timedelta(hours=hours)]

    whole, so_far = (each.table.drop(columns="provisional") for each in (predict(), predict(until)))
    pd.testing.assert_frame_equal(so_far, whole[whole["hour"] < hours].reset_index(drop=True))
    assert 0 < so_far.groupby("stay_id")["halted"].any().mean() < 1


def test_a_stay_that_ended_early_or_has_no_event_is_kept(predict):
    def change(stays, events):
        ends = (stays["start_time"] + pd.Timedelta("30min")).where(stays.index == 0)
        return stays.assign(end_time=ends), events[events["stay_id"] > FIRST_ID + 1]

    table = predict(change).table
    assert table.groupby("stay_id").size().tolist()[:3] == [HOURS, 1, HOURS]
    assert table.index[table["ended"]].tolist() == [1, 2, 3]
    # Only the last stay's last hour is still running when the source ends.
    assert table.index[table["provisional"]].tolist() == [len(table) - 1]
    assert table["risk"].between(0, 1).all()


@pytest.mark.parametrize("end", ["1900-01-01 00:00:00", "9999-12-31 23:59:59"])
def test_a_made_up_end_time_leaves_a_stay_in_progress(predict, end):
    def first_hour(stays, events):
        return stays.assign(end_time=end), events.drop_duplicates(["stay_id", "variable"])

    table, [warning, of_the_ends] = predict(first_hour)
    assert (table["hour"] == 0).all()
    n_overdue = (~table["halted"][:-1]).sum()  # The last stay's window is still running.
    assert "no call" in warning
    assert re.findall(r"\d+", warning) == [str(n_overdue)]
    assert f": {len(table)}." in of_the_ends


def test_the_certificates_are_written(build):
    overall, by_class = pd.read_csv(build.folder / "tables/certificates.csv").itertuples()
    assert pd.isna(overall.reason_for_none)
    assert overall.n_calibration == 40
    assert overall.hours_seen < HOURS
    assert by_class.per_class
    assert "with 95% confidence" in by_class.reason_for_none
    assert "of each class" in by_class.reason_for_none
    assert by_class.hours_seen == HOURS


WARNINGS = {
    "column ended": lambda s, e: (
        s.assign(end_time=s["start_time"] + pd.Timedelta("1h")),
        e,
    ),
    "no valid.* spo2 ": lambda s, e: (s, e[e["variable"] != "spo2"]),
    "no valid.* age, sex ": lambda s, e: (s.drop(columns=["age", "sex"]), e),
    "spo2 is far from": lambda s, e: (
        s,
        e.assign(value=e["value"].mask(e["variable"] == "spo2", 60)),
    ),
    "heart_rate is far from": double_heart_rates,
    "heart_rate.*plausible range": lambda s, e: (s, e.assign(value=60 * e["value"])),
    "spo2.*not numeric": lambda s, e: (
        s,
        e.assign(value=e["value"].astype(str).mask(e.index > 1700, "high")),
    ),
    r"no valid reading\D*: 2\.": lambda s, e: (s, e[e["stay_id"] > FIRST_ID + 1]),
    "sex.*category": lambda s, e: (s.assign(sex="2"), e),
    r"unknown stays\D*: 8\.": lambda s, e: (s[1:], e),
    r"\b2 younger than 16\.": lambda s, e: (s.assign(age=s["age"].mask(s.index < 2, 9)), e),
}


@pytest.mark.parametrize(("warning", "change"), WARNINGS.items(), ids=list(WARNINGS))
def test_a_doubtful_source_is_warned_about(predict, warning, change):
    warnings = predict(change).warnings
    assert any(re.search(warning, each) for each in warnings)
    assert str(FIRST_ID) not in " ".join(warnings)


def test_a_missing_variable_is_named_even_if_it_was_always_zero(predict, model):
    zeros = replace(model.preparation, quantiles=0 * model.preparation.quantiles)
    warnings = predict(WARNINGS["no valid.* spo2 "], replace(model, preparation=zeros))[1]
    assert re.search("no valid.* spo2 ", warnings[0])


def test_a_synthetic_model_says_so(predict, model):
    table, [warning] = predict(model=replace(model, is_synthetic=True))
    assert "trained on synthetic data" in warning
    assert table.attrs["synthetic"]


def test_a_wards_model_reads_mimic(model, small_source, workspace):
    table, warnings = predicted(model, small_source, workspace)
    assert table.groupby("stay_id")["halted"].any().all()
    assert table["risk"].nunique() > 100
    assert "The source is synthetic." in warnings


REFUSALS = {
    'spo2 = "fraction"': lambda s, e: (
        s,
        e.assign(value=e["value"].mask(e["variable"] == "spo2", 0.9)),
    ),
    r"heart_rate.* kg\b": lambda s, e: (s, e.assign(unit="kg")),
    "repeat a stay's id: 1": lambda s, e: (pd.concat([s, s[:1]]), e),
    "without an id: 1": lambda s, e: (s.assign(stay_id=s["stay_id"].mask(s.index == 0)), e),
    "no stay.* 400 younger": lambda s, e: (s.assign(age=3), e),
}


@pytest.mark.parametrize(("refusal", "change"), REFUSALS.items(), ids=list(REFUSALS))
def test_stays_that_cannot_be_told_apart_or_used_are_refused(predict, refusal, change):
    with pytest.raises(UserError, match=refusal):
        predict(change)


def test_a_newer_or_damaged_model_is_refused(build, tmp_path):
    path = tmp_path / "model.safetensors"
    save_file({}, path, {"format": "99"})
    with pytest.raises(UserError, match=r"format 99.*Upgrade"):
        read_model(path)
    save_file({}, path, {"format": "1", "facts": json.dumps({"family": "os.system"})})
    with pytest.raises(UserError, match="damaged"):
        read_model(path)
    stored = build.registry.model_file().read_bytes()
    assert build.study.source.encode() not in stored
    for spoilt in stored[:-9], stored[:-9] + bytes([stored[-9] ^ 1]) + stored[-8:]:
        path.write_bytes(spoilt)
        with pytest.raises(UserError, match="damaged"):
            read_model(path)


def test_files_keep_the_table_and_a_formula_stays_text(predict, tmp_path):
    def named(*tables):
        return [
            t.assign(stay_id=t["stay_id"].astype(str).replace(str(FIRST_ID), "=1+1"))
            for t in tables
        ]

    table = predict(named).table
    for name in "out.parquet", "out.CSV":
        write_table(table, tmp_path / "new" / name)
        inputs = Inputs(tmp_path, Address(str(tmp_path / "new")))
        check_file(tmp_path / "new" / name, "predictions", inputs)  # It may be written again.
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "new/out.parquet"), table)
    read = pd.read_csv(tmp_path / "new/out.CSV", dtype={"label": "Int64"})
    assert set(read["stay_id"]) - set(table["stay_id"]) == {"'=1+1"}
    pd.testing.assert_frame_equal(read.iloc[:, 1:], table.iloc[:, 1:])


@pytest.mark.parametrize(
    "name", ["out.xlsx", "ward/stays.csv", "ward/Events.parquet", "ward/notes.csv", "linked.csv"]
)
def test_an_unknown_ending_or_a_sources_file_is_refused(tmp_path, name):
    source = write_ward(tmp_path / "ward", 2)
    (source / "notes.csv").write_text("a,b\n")
    (source / "events.csv").rename(tmp_path / "linked.csv")
    (source / "events.csv").symlink_to(tmp_path / "linked.csv")
    with pytest.raises(UserError, match=r"ends in \.parquet or \.csv|source's tables|be lost"):
        check_file(tmp_path / name, "predictions", Inputs(tmp_path, Address(str(source))))
