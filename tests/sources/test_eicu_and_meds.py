"""The open demos of eICU and MEDS, against plain loops and against MIMIC-IV's own files."""

import csv
import gzip
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hospital import Sql, earlyward
from postgres import PASSWORD

pytestmark = pytest.mark.slow


def rows_of(folder, table):
    with gzip.open(folder / f"{table}.csv.gz", "rt") as file:
        yield from csv.DictReader(file)


def test_eicu_has_the_known_counts_and_a_loops_hourly_values(open_data, workspace):
    folder = open_data / "eicu-demo"
    found = Sql(folder, workspace).queries("screening", "cohort", "hourly")
    adults = found["screening"].query("not age < 16 and not unknown_outcome and not no_icu_stay")
    assert (len(adults), adults["label"].sum()) == (2081, 185)

    readings = defaultdict(list)

    def take(stay, minutes, variable, text):
        value = float(text) if text else 0
        value = (value - 32) / 1.8 if variable == "temperature" and 70 <= value <= 115 else value
        low, high = (10, 50) if variable == "temperature" else (0, 300)
        if 0 <= int(minutes) < 600 and low < value < high:
            readings[int(stay), int(minutes) // 60, variable].append(value)

    for row in rows_of(folder, "vitalPeriodic"):
        for column, variable in {"heartrate": "heart_rate", "temperature": "temperature"}.items():
            take(row["patientunitstayid"], row["observationoffset"], variable, row[column])
    names = {"Heart Rate": "heart_rate", "Pulse": "heart_rate", "Temperature (C)": "temperature"}
    for row in rows_of(folder, "nurseCharting"):
        name = row["nursingchartcelltypevalname"].replace(
            "Value", row["nursingchartcelltypevallabel"]
        )
        if variable := names.get(name):
            take(
                row["patientunitstayid"],
                row["nursingchartoffset"],
                variable,
                row["nursingchartvalue"],
            )
    kept = {*found["cohort"]["stay_id"]}
    expected = {key: np.mean(values) for key, values in readings.items() if key[0] in kept}
    ours = found["hourly"][found["hourly"]["variable"].isin(names.values())]
    assert ours.set_index(["stay_id", "hour", "variable"])["value"].to_dict() == pytest.approx(
        expected
    )
    print(len(kept), adults["stay_id"].isin(kept).sum())
    assert adults["stay_id"].isin(kept).sum() >= 2060


def test_eicu_has_the_same_labels_on_postgres(server, open_data, workspace, tmp_path, monkeypatch):
    stays = pd.read_csv(open_data / "eicu-demo/patient.csv.gz")["patientunitstayid"][::10]
    tables = """patient vitalPeriodic vitalAperiodic nurseCharting lab intakeOutput treatment
        pastHistory diagnosis infusiondrug medication microLab respiratoryCharting
        respiratoryCare"""
    for table in tables.split():
        rows = pd.read_csv(open_data / f"eicu-demo/{table}.csv.gz", dtype=str)
        rows[rows["patientunitstayid"].astype(int).isin(stays)].to_csv(
            tmp_path / f"{table}.csv", index=False
        )
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    url = server.load("eicu", {"eicu_crd": tmp_path})
    for task, names in ("aki", ["cohort", "hourly"]), ("sepsis", ["cohort"]):
        found, expected = (
            Sql(each, workspace, task, protocol="alarm").queries(*names) for each in (url, tmp_path)
        )
        for name, table in expected.items():
            pd.testing.assert_frame_equal(found[name], table, rtol=1e-12)
        assert 0.1 < expected["cohort"]["label"].mean() < 0.8
        assert expected["cohort"]["hospital"].nunique() > 50


def test_a_model_from_mimic_is_evaluated_on_eicu_and_written_as_meds(
    open_data, workspace, tmp_path
):
    root = "--workspace", workspace.root
    study = "--study", "a", "--task", "mortality", "--protocol", "alarm", "--quick", "--repeats", 1
    for command in (
        ["run", *study, "--source", open_data / "mimic-iii-demo"],
        ["evaluate", "a", "--source", open_data / "eicu-demo", "--output", tmp_path / "eicu"],
        ["meds", "a", "--output", tmp_path / "meds"],
    ):
        result = earlyward(*command, *root)
        assert result.exit_code == 0, result.output
    assert {"deployed", "news2", "sofa"} <= {*pd.read_csv(tmp_path / "eicu/summary.csv")["model"]}
    labels, predictions = (
        pd.read_parquet(tmp_path / f"meds/{n}.parquet") for n in ("labels", "predictions")
    )
    assert predictions.dtypes.astype(str).to_dict() == {
        "subject_id": "int64", "prediction_time": "datetime64[us]", "boolean_value": "bool",
        "predicted_boolean_value": "bool", "predicted_boolean_probability": "float32",
    }  # fmt: skip
    tested = pd.read_parquet(workspace.study_folder("a") / "predictions.parquet").query(
        "model == 'deployed' and at_risk"
    )
    assert len(labels.merge(predictions)) == len(tested)
    deaths = pd.read_csv(
        open_data / "mimic-iii-demo/ADMISSIONS.csv.gz", parse_dates=["DEATHTIME"]
    ).dropna(subset="DEATHTIME")
    # A death that has only a date came when the patient left the ICU.
    icu = pd.read_csv(open_data / "mimic-iii-demo/ICUSTAYS.csv.gz", parse_dates=["OUTTIME"])
    left = deaths["HADM_ID"].map(icu.groupby("HADM_ID")["OUTTIME"].max())
    deaths.loc[deaths["DEATHTIME"] == left.dt.normalize(), "DEATHTIME"] = left
    lead = (
        labels["subject_id"].map(deaths.set_index("SUBJECT_ID")["DEATHTIME"])
        - labels["prediction_time"]
    )
    assert (lead < pd.Timedelta(hours=24)).equals(labels["boolean_value"])


def test_meds_gives_mimic_ivs_cohort_and_heart_rates(open_data, workspace):
    meds, mimic = (
        Sql(open_data / name, workspace).queries("cohort", "hourly")
        for name in ("meds-demo", "mimic-iv-demo")
    )
    same = ["stay_id", "subject_id", "label", "age", "sex", "care_unit"]
    static_features = Sql(open_data / "mimic-iv-demo", workspace, protocol="alarm").query("cohort")
    pd.testing.assert_frame_equal(meds["cohort"][same], static_features[same])
    rates = [
        each["hourly"].query("variable == 'heart_rate'").reset_index(drop=True)
        for each in (meds, mimic)
    ]
    pd.testing.assert_frame_equal(*rates)
    assert len(rates[0]) == 1183


def test_other_meds_data_go_through_a_mapping(open_data, workspace, tmp_path):
    (tmp_path / "data").mkdir()
    data = pd.read_parquet(
        open_data / "meds-demo/data", columns=["subject_id", "time", "code", "numeric_value"]
    )
    data = data.assign(code=data["code"].replace("LAB//220045//bpm", "HR"))
    data[~data["code"].str.startswith("LAB")].to_parquet(tmp_path / "data/0.parquet")
    assert earlyward("inspect", tmp_path, "--output", tmp_path / "mapping.toml").exit_code == 0
    found = Sql(tmp_path, workspace, "died").queries("cohort", "hourly")
    assert len(found["cohort"]) == 140
    assert found["cohort"]["age"].between(18, 90).all()
    assert 5 < found["cohort"]["label"].sum() <= 15  # Of the 31 who died at any time.
    assert "heart_rate" in {*found["hourly"]["variable"]}


def test_inspect_describes_mimic_and_searches_its_dictionary(open_data):
    said = earlyward("inspect", open_data / "mimic-iv-demo").output
    assert "Tasks:      mortality, mrsa, aki, sepsis" in said
    assert "emar.csv.gz" in said.partition("Ignored:")[2]
    items = earlyward(
        "inspect", open_data / "mimic-iv-demo", "--search", "central venous pressure"
    ).output
    chart = pd.read_csv(open_data / "mimic-iv-demo/icu/chartevents.csv.gz", usecols=["itemid"])
    assert f"{(chart['itemid'] == 220074).sum():,}" in next(
        line for line in items.splitlines() if "220074" in line
    )
