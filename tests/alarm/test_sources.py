"""Sources with an onset: Challenge 2019 in each of its forms, and a hospital's own tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
from hospital import ENTRY, HOUR, Hospital, Sql, earlyward
from onsets import ALARM, hours, onset_tables, write

from pipelines.runtime.errors import UserError

HEADER = (
    "HR|O2Sat|Temp|SBP|MAP|DBP|Resp|EtCO2|BaseExcess|HCO3|FiO2|pH|PaCO2|SaO2|AST|BUN|Alkalinephos|"
    "Calcium|Chloride|Creatinine|Bilirubin_direct|Glucose|Lactate|Magnesium|Phosphate|Potassium|"
    "Bilirubin_total|TroponinI|Hct|Hgb|PTT|WBC|Fibrinogen|Platelets|Age|Gender|Unit1|Unit2|"
    "HospAdmTime|ICULOS|SepsisLabel"
)
SEPSIS = {"task": "sepsis", "protocol": "alarm"}


def record(clock, labels):
    rows = [
        f"{70 + t}|{'NaN|' * 33}60|1|1|0|-2.5|{t}|{y}" for t, y in zip(clock, labels, strict=True)
    ]
    return "\n".join([HEADER, *rows, ""])


@pytest.fixture
def challenge(tmp_path):
    folder = tmp_path / "challenge/training_setA"
    folder.mkdir(parents=True)
    (folder / "p000001.psv").write_text(record(range(1, 9), [0] * 8))
    (folder / "p000002.psv").write_text(record(range(4, 16), [0] * 3 + [1] * 9))
    return folder


@pytest.mark.parametrize("form", ["sets", "set", "gztar", "zip"])
def test_every_form_of_the_challenge_gives_the_same_stays(challenge, workspace, form):
    source = challenge.parent if form != "set" else challenge
    if form in ("gztar", "zip"):
        shutil.make_archive(challenge, form, challenge.parent, challenge.name)
        shutil.rmtree(challenge)
    found = Sql(source, workspace, **SEPSIS).queries("cohort", "hourly")
    cohort, second = found["cohort"], found["hourly"].query("stay_id == 'p000002'")
    assert cohort[["stay_id", "label", "hospital"]].to_numpy().tolist() == [
        ["p000001", 0, "A"],
        ["p000002", 1, "A"],
    ]
    np.testing.assert_equal(cohort["onset_hour"].to_numpy(), [np.nan, 12])
    assert second[["hour", "value"]].to_numpy().tolist() == [[t - 1, 70 + t] for t in range(4, 16)]


def test_a_bare_folder_without_labels_can_be_predicted_for(challenge, workspace):
    folder = challenge.rename(challenge.with_name("ward"))
    for path in folder.iterdir():
        path.write_text("\n".join(row.rpartition("|")[0] for row in path.read_text().splitlines()))
    stays = Sql(folder, workspace, is_prediction=True, **SEPSIS).query("followed_stays")
    assert stays[["first_hour", "n_hours"]].to_numpy().tolist() == [[0, 8], [3, 15]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (record([1, 2, 4], [0] * 3), "gap or a repeat in ICULOS"),
        (record([1, 2, 2], [0] * 3), "gap or a repeat in ICULOS"),
        (record([1, 2], [1, 0]), "goes back to 0"),
        (record([1, 2], [0, 0]).replace("Temp|", "Fever|"), "other columns"),
        (record([1, 2], [0, 0])[:-9], "cut off"),
    ],
)
def test_a_damaged_record_is_refused_without_its_name(challenge, workspace, text, cause):
    (challenge / "p000003.psv").write_text(text)
    with pytest.raises(UserError, match=cause) as refusal:
        Sql(challenge, workspace, **SEPSIS).query("cohort")
    assert "p000003" not in str(refusal.value)


def test_death_on_mimic_has_an_onset_and_a_short_stay_stays_in(workspace):
    hospital = Hospital().admit(1, died=ENTRY + 30.5 * HOUR, flag=1).admit(2, entered=None)
    hospital.stay(2, 20, ENTRY, left=ENTRY + 2 * HOUR)
    hospital.admit(3, died=ENTRY + HOUR / 2, flag=1).chart(3, ENTRY, 80)
    sql = hospital.sql(workspace, protocol="alarm")
    np.testing.assert_equal(
        sql.query("cohort")[["onset_hour", "n_hours"]].to_numpy(), [[30.5, 31], [np.nan, 2]]
    )
    assert "Existing case" in sql.left_out()[3]


def test_a_clinical_window_leaves_out_existing_cases(workspace, tmp_path):
    tables = onset_tables(60)
    stays = tables["stays"]
    to_onset, to_end = (
        (stays[c] - stays["start_time"]) / hours(1) for c in ("shock_time", "end_time")
    )
    sql = Sql(write(tables, tmp_path / "ward"), workspace, task="shock", protocol="clinical")
    assert ((to_onset < 10) & (to_end >= 10)).any()
    assert {*sql.query("cohort")["stay_id"]} == {
        *stays["stay_id"][~(to_onset < 10) & (to_end >= 10)]
    }


@pytest.mark.parametrize(
    ("label", "onset", "cause"),
    [(1, -1, "before"), (1, 500, "after"), (0, 2, "Labels of 0"), (1, np.nan, "Labels of 1")],
)
def test_an_onset_that_cannot_be_true_is_refused(workspace, tmp_path, label, onset, cause):
    tables = onset_tables(60)
    stays = tables["stays"]
    stays.loc[0, ["shock", "shock_time"]] = (
        label,
        stays["start_time"][0] + pd.to_timedelta(onset, "h"),
    )
    workspace.save_study("a", ALARM | {"source": str(write(tables, tmp_path / "ward"))})
    result = earlyward("extract", "--study", "a", "--workspace", workspace.root)
    assert result.exit_code == 1
    assert "Validation failed" in result.output
    assert cause in result.output
