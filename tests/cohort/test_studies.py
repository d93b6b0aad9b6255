"""Whole studies of a researcher's own cohort: the tutorial's, and what their models then do."""

import re
import runpy
from dataclasses import replace
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hospital import ENTRY, HOUR, Sql, earlyward
from naive_cohort import random_hospital
from onsets import BRIEF
from test_manual import blocks

from pipelines import api
from pipelines.cohort.queries import Queries
from pipelines.config.cohort import CohortRules
from pipelines.serving.new_source import find_model
from pipelines.storage.model_file import model_bytes
from pipelines.storage.workspace import Workspace

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples/make_ward_export.py"))
NAME = "Quick <b>$pulse$"
LATE = {
    "time_zero": {"variable": "heart_rate", "at_least": 82},
    "lookback_hours": 6,
    "include": [
        {"name": NAME, "variable": "respiratory_rate", "at_least": 16, "within_hours": 8},
        {"name": "Emergency", "where": "admission_type = 'emergency'"},
        {"name": "Long", "where": "length_of_stay_hours > 22"},
    ],
    "exclude": [{"name": "Fever", "variable": "temperature", "at_least": 37.6, "within_hours": 2}],
}


@pytest.fixture(scope="module")
def home(tmp_path_factory, open_data):
    """A workspace with the tutorial's studies.toml, and its sources beside it."""
    root = tmp_path_factory.mktemp("tutorial")
    workspace = Workspace.open(root / "earlyward-workspace")
    with workspace.studies_file.open("a") as file:
        file.write("\n" + "\n".join(blocks("tutorial.md", "toml")))
    for demo in "eicu-demo", "mimic-iv-demo":
        (root / demo).symlink_to(open_data / demo)
    (root / "ward").mkdir()
    for name, table in zip(("stays", "events"), EXAMPLE["ward_export"](900), strict=True):
        table.to_csv(root / f"ward/{name}.csv", index=False)
    return workspace


def succeed(workspace, command, study):
    result = earlyward(command, "--study", study, "--workspace", workspace.root)
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split()), pd.read_parquet(
        workspace.study_folder(study) / "cohort.parquet"
    )


def test_ventilated_patients_over_65(home, open_data):
    said, cohort = succeed(home, "extract", "ventilated")
    treatments = pd.read_csv(open_data / "eicu-demo/treatment.csv.gz")
    treatments = treatments[treatments["treatmentstring"].str.contains("mechanical ventilation")]
    charts = [pd.read_csv(path) for path in (open_data / "eicu-demo").glob("respiratory*")]
    assert cohort["stay_id"].isin(pd.concat([treatments, *charts])["patientunitstayid"]).all()
    assert cohort["stay_id"].isin(treatments["patientunitstayid"]).mean() > 0.6
    assert (cohort["age"] > 65).all()
    assert cohort["subject_id"].is_unique
    assert len(cohort) > 100
    assert "Did not meet: Ventilated" in said
    assert len(re.findall(r"[\d,]+ stays \([\d,]+ events\)", said)) == 2


def test_death_within_28_days_of_a_raised_lactate(home):
    _, cohort = succeed(home, "extract", "lactate")
    hourly = pd.read_parquet(home.study_folder("lactate") / "hourly.parquet")
    at_zero = hourly.query("variable == 'lactate' and hour == 0")
    assert sorted(at_zero["stay_id"]) == sorted(cohort["stay_id"])
    assert hourly["hour"].min() == -24
    assert cohort["time_zero_hour"].between(0, 1000).all()
    assert cohort["onset_hour"].dropna().between(10, 28 * 24).all()


@pytest.fixture(scope="module")
def studies(home):
    brief = {"training": BRIEF, "repeats": 1}
    home.save_study("deterioration", brief)
    succeed(home, "run", "deterioration")
    ward = {"source": "../ward", "task": ["icu_transfer", "mortality"], "cohort": LATE, **brief}
    for protocol in "alarm", "clinical":
        home.save_study(protocol, ward | {"protocol": protocol, "min_cell": 1})
        succeed(home, "run", protocol)
    return home


def test_icu_transfer_or_death_on_the_ward(studies):
    found, (stays, _) = (
        api.results("deterioration", workspace=studies.root),
        EXAMPLE["ward_export"](900),
    )
    stays = stays[stays["admission_type"] == "emergency"].set_index("stay_id")
    labels = found.cohort.set_index("stay_id")["label"].sort_index()
    assert labels.to_dict() == (stays["icu_transfer"] + stays["mortality"]).to_dict()
    assert found.summary.query("model == 'deployed' and measure == 'auroc'")["value"].item() > 0.7
    assert {"public", "private"} <= {*found.tables["baseline"]["name"]}


@pytest.mark.parametrize("protocol", ["alarm", "clinical"])
def test_no_prediction_comes_before_the_criteria_are_settled(studies, protocol):
    found = api.results(protocol, workspace=studies.root)
    firsts = found.predictions.groupby(["model", "stay_id"], observed=True)["hour"].min()
    expected = found.cohort.set_index("stay_id")["first_hour"]
    assert firsts.tolist() == expected[firsts.index.get_level_values("stay_id")].tolist()
    assert (expected.min(), expected.max() > 3) == (1, True)

    page = found.report.read_text()
    assert "Quick &lt;b&gt;$pulse$" in page
    assert NAME not in page
    assert re.search("bedside[^<]*“Long”", page)
    assert all(found.tables["attrition"]["step"].str.endswith(n).any() for n in (NAME, "Fever"))
    sexes = found.tables["subgroups"].query("characteristic == 'Sex' and measure == 'prevalence'")
    assert sexes["gap"].abs().max() == pytest.approx(np.ptp(sexes["value"]), abs=1e-3)


@pytest.mark.parametrize("protocol", ["alarm", "clinical"])
def test_the_cohort_travels_with_the_model(studies, protocol, tmp_path):
    file = tmp_path / "model.safetensors"
    assert earlyward("models", protocol, "export", file, "--workspace", studies.root).exit_code == 0
    model, (stays, events) = api.load_model(file), EXAMPLE["ward_export"](900)
    with pytest.warns(UserWarning, match="“Long”.*cannot be applied"):
        rows = model.predict({"stays": stays, "events": events})
    tested = api.results(protocol, workspace=studies.root).predictions.query("model == 'deployed'")
    both = tested.merge(rows, on=["stay_id", "hour"], how="left")
    np.testing.assert_allclose(both["risk_x"], both["risk_y"], atol=1e-5)
    assert set(stays.set_index("stay_id").loc[rows["stay_id"], "admission_type"]) == {"emergency"}

    few = stays[:25].assign(start_time=stays["start_time"][0])
    shift = (few["start_time"] - stays["start_time"][:25]).to_numpy()
    events = events[events["stay_id"] < 25]
    few, events = (
        few.assign(end_time=few["end_time"] + shift),
        events.assign(time=events["time"] + shift[events["stay_id"]]),
    )
    monitor, live, sent = model.monitor(), [], pd.Series(False, events.index)
    for hour in 3, 9, 14, 200, 300, 301:
        now = few["start_time"][0] + pd.Timedelta(hours=hour)
        live.append(monitor.update(few, events[(events["time"] < now) & ~sent], now))
        sent = events["time"] < now
    live = pd.concat(live).sort_values(["stay_id", "hour"], ignore_index=True)
    expected = rows[rows["stay_id"] < 25].sort_values(["stay_id", "hour"], ignore_index=True)
    columns = ["stay_id", "hour", "risk"]
    pd.testing.assert_frame_equal(live[columns], expected[columns], atol=1e-5, check_dtype=False)


def test_a_trial_keeps_the_cohort_and_its_time_zero(studies):
    source, place = studies.root.parent / "ward", ("--workspace", studies.root)
    for action, *flags in ["start", "--model", "alarm", "--source", source], ["replay"], ["report"]:
        result = earlyward("trial", action, "shadow", *flags, *place)
        assert result.exit_code == 0, result.output
    columns, folder = ["stay_id", "hour", "risk", "alert"], studies.trials / "shadow"
    log = pd.read_parquet(folder / "log.parquet").sort_values(columns, ignore_index=True)
    expected = api.predict("alarm", source, workspace=studies.root)
    pd.testing.assert_frame_equal(log[columns], expected[columns], rtol=1e-6)
    summary = pd.read_csv(folder / "summary.csv").query("measure == 'auroc'")
    assert summary.set_index("model")["value"]["deployed"] > 0.6


def test_evaluate_and_share_keep_the_cohort(studies, tmp_path):
    source, place = studies.root.parent / "ward", ("--workspace", studies.root)
    result = earlyward(
        "evaluate", "clinical", "--source", source, "--output", tmp_path / "b", *place
    )
    assert result.exit_code == 0, result.output
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "b/tables/attrition.csv"),
        pd.read_csv(studies.study_folder("clinical") / "tables/attrition.csv"),
    )
    assert earlyward("share", "clinical", "--output", tmp_path / "s.zip", *place).exit_code == 0
    ZipFile(tmp_path / "s.zip").extractall(tmp_path / "copy")
    copy, original = Workspace.open(tmp_path / "copy").study("clinical"), studies.study("clinical")
    assert (copy.cohort, copy.first_of) == (original.cohort, original.first_of)


@pytest.mark.parametrize("time_zero", ["icu_entry", "hospital_admission", LATE["time_zero"]])
def test_rewriting_what_was_known_later_changes_no_earlier_risk(studies, tmp_path, time_zero):
    trained = find_model("alarm", None, studies.root)
    cohort = CohortRules(**LATE | {"time_zero": time_zero, "include": LATE["include"][:1]})
    model = replace(trained, study=trained.study.model_copy(update={"cohort": cohort}))
    (file := tmp_path / "model.safetensors").write_bytes(model_bytes(model))
    hospital, cut = random_hospital(3, 150), ENTRY + 9 * HOUR
    for admission, _, _, time, value, _, stored, _ in hospital.rows["CHARTEVENTS"][::2]:
        hospital.chart(admission, time, value / 4, 618, stored=stored)  # A respiratory rate.
    before = api.predict(file, hospital.write(tmp_path / "before"))
    zeros = Sql(tmp_path / "before", studies, protocol="alarm", cohort=cohort).query("first_stays")
    hospital.rows["CHARTEVENTS"] = [
        row if row[6] < cut else (*row[:4], 120 - row[4], *row[5:])
        for row in hospital.rows["CHARTEVENTS"]
    ]
    after = api.predict(file, hospital.write(tmp_path / "after"))

    def until_the_cut(rows):
        zero = zeros.set_index("stay_id")["time_zero"][rows["stay_id"]].to_numpy()
        is_early = zero + pd.to_timedelta(rows["hour"] + 1, "h") <= cut
        return rows.loc[is_early, ["stay_id", "hour", "risk", "alert"]].reset_index(drop=True)

    assert len(until_the_cut(before)) > 30
    assert not before["risk"].equals(after["risk"])
    pd.testing.assert_frame_equal(until_the_cut(before), until_the_cut(after))


def test_a_changed_criterion_runs_none_of_the_costly_sql_again(studies, monkeypatch):
    rules = {"include": [{"name": "Old", "where": "age > 50"}]}
    studies.save_study("b", {"source": "../ward", "task": "mortality", "cohort": rules})
    succeed(studies, "extract", "b")
    asked, statement = set(), Queries.statement
    monkeypatch.setattr(
        Queries, "statement", lambda it, name: asked.add(name) or statement(it, name)
    )
    studies.save_study("b", {"cohort": {"include": [{"name": "Young", "where": "age < 40"}]}})
    _, cohort = succeed(studies, "extract", "b")
    hourly = pd.read_parquet(studies.study_folder("b") / "hourly.parquet")
    assert (cohort["age"].max(), set(hourly["stay_id"])) == (39, set(cohort["stay_id"]))
    assert "criterion_0" in asked
    assert not asked & {"screening", "hourly_values", "checked_readings"}
