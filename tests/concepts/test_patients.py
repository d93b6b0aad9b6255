"""Hand-written patients at each threshold, and at each edge of a window of time."""

import numpy as np
import pandas as pd
import pytest
from hospital import ENTRY, HOUR, SECOND, Hospital, Sql, earlyward

from pipelines.runtime.errors import UserError

TICK = 1 / 3600


def ward(patients, folder):
    """Each patient is a list of (hour, variable, value), and stays for twenty days."""
    ids = range(len(patients))
    stays = pd.DataFrame({"stay_id": ids, "subject_id": ids, "start_time": ENTRY})
    events = [
        (stay, ENTRY + round(hour * 3600) * SECOND, variable, value)
        for stay, rows in enumerate(patients)
        for hour, variable, value in [(0, "heart_rate", 80), *rows]
    ]
    stays.assign(end_time=ENTRY + 480 * HOUR).to_csv(folder / "stays.csv", index=False)
    pd.DataFrame(events, columns=["stay_id", "time", "variable", "value"]).to_csv(
        folder / "events.csv", index=False
    )
    return folder


def onsets(cases, task, workspace, tmp_path):
    sql = Sql(ward([rows for rows, _ in cases.values()], tmp_path), workspace, task)
    found = sql.query("screening").set_index("stay_id")["hours_to_outcome"].round(2)
    return dict(zip(cases, found.sort_index().replace(np.nan, None), strict=True))


def creatinine(*results):
    return [(hour, "creatinine", value) for hour, value in results]


def urine(ml, hours, kg=100):
    return [(30, "weight", kg), *((hour, "urine", ml) for hour in hours)]


AKI = {
    "a rise of 0.3": (creatinine((1, 0.9), (9, 1.2)), 9),
    "a rise of 0.29": (creatinine((1, 0.9), (9, 1.19)), None),
    "in 48 hours": (creatinine((1, 0.9), (49, 1.2)), 49),
    "in just over": (creatinine((1, 0.9), (49 + TICK, 1.2)), None),
    "1.5-fold in 7 days": (creatinine((1, 0.8), (169, 1.2)), 169),
    "1.5-fold in just over": (creatinine((1, 0.8), (169 + TICK, 1.2)), None),
    "1.49-fold": (creatinine((1, 0.8), (100, 1.19)), None),
    "a fall": (creatinine((1, 3), (9, 1)), None),
    "before the ICU": (creatinine((-30, 1), (-2, 1.4)), -2),
    "after the ICU": (creatinine((470, 1), (481, 2)), None),
    "little urine for 6 hours": (urine(49, range(1, 9)), 6),
    "exactly 0.5 mL/kg/h": (urine(50, range(1, 9)), None),
    "little urine for 5 hours": (urine(10, range(2, 7)), None),
    "urine every 4 hours": (urine(190, range(1, 14, 4)), 9),
    "a long gap in charting": (urine(200, [1, 13]), None),
    "no weight": (urine(1, range(1, 9))[1:], None),
    "dialysis": ([(3, "dialysis", 0), (12, "dialysis", 1)], 12),
}


def test_when_kidney_injury_begins(workspace, tmp_path):
    assert onsets(AKI, "aki", workspace, tmp_path) == {k: at for k, (_, at) in AKI.items()}


def test_the_stages_of_kidney_injury(workspace, tmp_path):
    patients = [creatinine((1, 1), (99, top)) for top in (1.99, 2, 2.99, 3)]
    patients += [creatinine((1, 3.7), (9, 4)), urine(40, range(1, 12)), urine(40, range(1, 13))]
    patients += [urine(30, range(1, 30)), urine(29, range(1, 25)), urine(0, range(1, 13))]
    stages = Sql(ward(patients, tmp_path), workspace, "aki").query("kdigo_stages")
    assert stages.groupby("admission_id")["stage"].max().tolist() == [1, 2, 2, 3, 3, 1, 2, 2, 3, 3]


def infection(antibiotic, culture, failure=100.5):
    return [(antibiotic, "antibiotic", 1), (culture, "culture", 1), (failure, "platelets", 99)]


SEPSIS = {
    "organ failure, then suspicion": (infection(112, 110), 110),
    "suspicion, then organ failure": (infection(90, 92), 100),
    "a culture 72 hours before": (infection(162, 90), 100),
    "a culture just earlier": (infection(162 + TICK, 90), None),
    "a culture 24 hours after": (infection(101, 125), 101),
    "a culture just later": (infection(101, 125 + TICK), None),
    "failure 24 hours after": (infection(76, 76), 100),
    "failure later": (infection(75.9, 76), None),
    "failure that counts until 48 hours before": (infection(171.9, 172), 171.9),
    "failure earlier": (infection(172, 172), None),
    "one point": ([*infection(100, 100)[:2], (100, "platelets", 100)], None),
    "no culture": (infection(100, 100)[::2], None),
    "from the start": (infection(2, -3, failure=-1), 0),
}


def test_when_sepsis_begins(workspace, tmp_path):
    assert onsets(SEPSIS, "sepsis", workspace, tmp_path) == {k: at for k, (_, at) in SEPSIS.items()}


POINTS = {
    "platelets": {150: 0, 149: 1, 100: 1, 99: 2, 50: 2, 49: 3, 20: 3, 19: 4},
    "bilirubin": {1.1: 0, 1.2: 1, 1.9: 1, 2: 2, 5.9: 2, 6: 3, 11.9: 3, 12: 4},
    "creatinine": {1.1: 0, 1.2: 1, 1.9: 1, 2: 2, 3.4: 2, 3.5: 3, 4.9: 3, 5: 4},
    "gcs": {15: 0, 14: 1, 13: 1, 12: 2, 10: 2, 9: 3, 6: 3, 5: 4},
    "mean_bp": {70: 0, 69: 1},
    "dobutamine": {0: 0, 1: 2},
    "dopamine": {5: 2, 5.1: 3, 15: 3, 15.1: 4},
    "epinephrine": {0.1: 3, 0.11: 4},
    "norepinephrine": {0: 0, 0.1: 3, 0.11: 4},
}


def gas(ratio, oxygen_at=29, ventilated_at=None):
    tube = [] if ventilated_at is None else [(ventilated_at, "ventilated", 1)]
    return [(30, "pao2", ratio / 2), (oxygen_at, "fio2", 0.5), *tube]


def test_each_threshold_of_sofa(workspace, tmp_path):
    cases = [([(30, name, value)], n) for name, own in POINTS.items() for value, n in own.items()]
    cases += [(gas(ratio), n) for ratio, n in {400: 0, 399: 1, 300: 1, 299: 2, 99: 2}.items()]
    cases += [(gas(ratio, 29, 29), n) for ratio, n in {200: 2, 199: 3, 100: 3, 99: 4}.items()]
    cases += [(gas(99, 26), 2), (gas(99, 26 - TICK), 0), (gas(99, 30 + TICK), 0)]
    cases += [(gas(99, 29, 16 + TICK), 4), (gas(99, 29, 16), 2)]
    cases += [(urine(ml / 24, range(31)), n) for ml, n in {501: 0, 499: 3, 201: 3, 199: 4}.items()]
    cases += [([(7, "gcs", 3)], 4), ([(7 - TICK, "gcs", 3)], 0), ([(31, "gcs", 3)], 0)]
    cases += [([(9, "gcs", 3), (29, "gcs", 14), (29, "platelets", 99)], 6)]
    sofa = Sql(ward([rows for rows, _ in cases], tmp_path), workspace, "sepsis", hours=40).query(
        "sofa_scores"
    )
    found = sofa[sofa["hour"] == 30].set_index("stay_id")["value"].reindex(range(len(cases)))
    assert found.fillna(0).tolist() == [points for _, points in cases]


def hourly(hospital, workspace, variable):
    table = hospital.sql(workspace, protocol="clinical").query("hourly")
    return dict(table.loc[table["variable"] == variable, ["hour", "value"]].to_numpy())


def test_sofa_as_a_score_waits_for_the_result_and_as_a_label_does_not(workspace):
    hospital = Hospital().admit(1)
    for item, points in (184, 1), (723, 2), (454, 2):
        hospital.chart(1, ENTRY + HOUR, points, item, stored=ENTRY + 4 * HOUR)
    sofa = hospital.sql(workspace, protocol="clinical").query("sofa")
    assert sofa.groupby("as_known")["hour"].min().to_dict() == {False: 1, True: 4}
    assert hourly(hospital, workspace, "gcs") == {4: 5}


def test_an_infusion_is_a_rate_by_the_kilogram_while_it_runs_and_then_zero(workspace):
    hospital = Hospital().admit(1)
    for start, end, rate, unit, status in [
        (1, 2, 0.2, "mcg/kg/min", "Changed"),
        (2, 4.5, 8, "mcg/min", "FinishedRunning"),
        (8, 9, 0.9, "mcg/kg/min", "Rewritten"),
    ]:
        hospital.add(
            "INPUTEVENTS_MV",
            1,
            221906,
            ENTRY + start * HOUR,
            ENTRY + end * HOUR,
            rate,
            unit,
            80,
            status,
        )
    assert hourly(hospital, workspace, "norepinephrine") == {1: 0.2, 2: 0.1, 3: 0.1, 4: 0.05, 5: 0}


def test_irrigant_is_taken_from_urine_and_a_venous_gas_is_no_arterial_one(workspace):
    hospital = Hospital().admit(1)
    for item, ml in (227488, 1000), (227489, 1100), (226559, 30):
        hospital.add("OUTPUTEVENTS", 1, item, ENTRY + HOUR, ml)
    for hour, pressure, specimen in (1, 90, "ART"), (2, 40, "VEN"):
        time = ENTRY + hour * HOUR
        hospital.lab(1, time, pressure, 50821).lab(1, time, None, 50800, words=specimen)
    assert hourly(hospital, workspace, "urine") == {1: 130}
    assert hourly(hospital, workspace, "pao2") == {1: 90}


def test_a_table_that_is_not_needed_is_not_read_and_one_that_is_missing_is_named(
    workspace, tmp_path
):
    folder = Hospital().admit(1).write(tmp_path / "files")
    with pytest.raises(UserError, match=r"no file.* outputevents"):
        Sql(folder, workspace, "aki").query("cohort")
    (folder / "OUTPUTEVENTS.csv").write_text("<html>")
    assert len(Sql(folder, workspace).query("cohort")) == 1
    (folder / "OUTPUTEVENTS.csv").unlink()
    with Sql(folder, workspace, protocol="clinical").reading() as reading:
        notes = reading.request.lacking(reading.source)
        assert any("outputevents" in note and "urine" in note for note in notes)
        assert [task.name for task in reading.source.tasks()] == ["mortality", "mrsa"]


@pytest.mark.slow
def test_kidney_injury_from_the_raw_files_to_a_report(open_data, workspace):
    workspace.save_study(
        "a", {"task": "aki", "protocol": "alarm", "min_cell": 1, "use_treatments": False}
    )
    source = "--source", open_data / "mimic-iv-demo", "--workspace", workspace.root
    result = earlyward("run", "--study", "a", *source, "--quick", "--repeats", 1)
    assert result.exit_code == 0, result.output
    folder = workspace.study_folder("a")
    variables = {*pd.read_parquet(folder / "hourly.parquet")["variable"]}
    assert {"urine", "pao2", "gcs", "weight"} <= variables
    assert not {"norepinephrine", "antibiotic", "ventilated"} & variables
    assert "sofa" in {*pd.read_parquet(folder / "scores.parquet")["score"]}
    page = " ".join((folder / "report.html").read_text().split())
    assert "creatinine, urine output, weight and height" in page
