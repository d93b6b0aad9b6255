"""The report scores what was really logged, against what was known at the last step."""

import re

import numpy as np
import pandas as pd
import pytest
from live_ward import MODEL, at, charted_late
from onsets import START, hours, onset_tables, write
from sklearn.metrics import roc_auc_score

from pipelines.api import evaluate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FIRST_ID = 73_000_000


def busy(n_stays=400, hours_apart=1.25):
    """A ward that admits a patient so often."""
    tables = onset_tables(n_stays, seed=5, first_id=FIRST_ID)
    for table in tables.values():
        earlier = hours((7 - hours_apart) * (table["stay_id"] - FIRST_ID))
        for name in table.select_dtypes("datetime"):
            table[name] -= earlier
    tables["stays"]["care_unit"] = np.where(tables["stays"]["hospital"] == "North", "<i>A", "B")
    return tables


def summary(ward):
    ward.command("report")
    return ward.table("summary").set_index(["model", "measure"])["value"]


def test_a_finished_replay_has_the_results_of_evaluate_and_shows_no_patient(begin, tmp_path):
    ward = begin(charted_late(busy(hours_apart=1)))
    ward.command("replay", "--from", at(0))
    found = summary(ward)
    expected = evaluate(MODEL, ward.folder, output=tmp_path / "external").summary
    expected = expected.set_index(["model", "measure"])["value"]["deployed"]
    for measure in "auroc", "auprc", "utility", "observed_to_expected":
        assert found["deployed", measure] == pytest.approx(expected[measure], abs=1e-3)
    assert found["hindsight", "auroc"] > found["deployed", "auroc"]
    assert found["development", "auroc"] > 0.5
    assert not ward.table("tables/drift")["flagged"].any()

    log, shifts = ward.log, ward.table("tables/alerts_by_shift")
    n_days = (log["issued_at"].max() - log["issued_at"].min()) / hours(24)
    assert shifts["alerts_per_shift"].sum() * n_days == pytest.approx(log["alert"].sum(), rel=0.03)
    assert {*ward.table("tables/alerts_by_unit")["care_unit"]} == {"<i>A", "B"}
    assert ward.table("tables/sample_size")["more_events"].max() > 0
    page = re.sub(r"data:image[^\"]*", "", (ward.trial / "report.html").read_text())
    assert "<i>A" not in page
    for text in page, *(path.read_text() for path in ward.trial.rglob("*.csv")):
        assert not re.search(rf"\b7[34]000\d\d\d\b|{START.year}-", text)


def test_open_stays_are_censored_and_no_later_outcome_is_seen(begin):
    tables, now = busy(hours_apart=0.1), at(45)
    ward = begin(tables)
    ward.command("replay", "--from", at(0), "--until", now)
    rows = ward.log.merge(tables["stays"])
    made_at = rows["start_time"] + hours(rows["hour"] + 1)
    onset = rows["shock_time"].where(rows["shock_time"] <= now)
    is_settled = onset.notna() | (rows["end_time"] <= now) | (made_at + hours(6) <= now)
    is_scored = is_settled & ~(onset < rows["issued_at"])
    assert (~is_settled).mean() > 0.1
    expected = roc_auc_score((onset < made_at + hours(6))[is_scored], rows["risk"][is_scored])
    assert summary(ward)["deployed", "auroc"] == pytest.approx(expected, abs=1e-4)


def test_an_alarm_that_was_logged_after_the_onset_earns_nothing(begin):
    ward = begin(busy(200))
    ward.command("step", "--now", at(0))
    ward.command("step", "--now", at(400))
    found = summary(ward)
    assert found["hindsight", "sensitivity"] > 0.5
    assert found["deployed", "sensitivity"] < 0.15  # Small counts are shown as a range.
    assert found["deployed", "utility"] <= 0


def test_drift_needs_no_outcomes_and_names_the_variable(begin):
    tables = busy(500, hours_apart=1)
    events, ward = tables["events"], begin(tables)
    is_changed = events["time"] >= at(168)
    events["value"] *= np.where(is_changed & events["variable"].eq("systolic_bp"), 0.7, 1)
    is_lost = is_changed & events["variable"].eq("urine")
    is_lost |= is_changed & events["variable"].eq("respiratory_rate") & (events.index % 3 > 0)
    stays = tables["stays"].drop(columns=["shock", "shock_time"])
    write({"stays": stays, "events": events[~is_lost]}, ward.folder)
    ward.command("replay", "--from", at(0), "--until", at(3 * 168))
    assert "urine" in ward.command("report")
    flags = ward.table("tables/drift").query("flagged and variable not in ['risk', 'alert']")
    assert flags.groupby(["variable", "check"])["week"].agg(list).to_dict() == {
        ("respiratory_rate", "frequency"): [1, 2],
        ("systolic_bp", "values"): [1, 2],
        ("urine", "frequency"): [1, 2],
    }
    assert "auroc" not in {*ward.table("summary").query("model == 'deployed'")["measure"]}


def test_a_unit_that_is_wrong_from_the_start_is_flagged_in_the_first_week(begin):
    tables = busy(40)
    tables["events"]["value"] *= np.where(tables["events"]["variable"].eq("systolic_bp"), 0.133, 1)
    ward = begin(tables)
    ward.command("replay")
    ward.command("report")
    flags = ward.table("tables/drift").query("flagged")[["week", "variable", "check"]]
    assert flags.to_numpy().tolist() == [[0, "systolic_bp", "values"]]


def test_the_alert_load_counts_stays_that_have_left_the_export(begin):
    ward = begin(busy(200, hours_apart=1))
    ward.command("replay", "--from", at(0))
    ward.tables = {k: v[v["stay_id"] > FIRST_ID + 150] for k, v in ward.tables.items()}
    ward.export(pd.Timestamp.max)
    ward.command("report")
    log, shifts = ward.log, ward.table("tables/alerts_by_shift")
    n_days = (log["issued_at"].max() - log["issued_at"].min()) / hours(24)
    assert shifts["alerts_per_shift"].sum() * n_days == pytest.approx(log["alert"].sum(), rel=0.03)
    assert not ward.table("tables/drift")["flagged"].any()


def test_a_young_trial_withholds_what_rests_on_few_patients(begin):
    ward = begin()
    ward.command("replay")
    ward.command("report")
    assert ward.table("tables/alerts_by_shift")["alerts_per_shift"].isna().all()
    assert ward.table("summary").query("model == 'deployed'")["value"].isna().all()
    assert pd.isna(ward.table("tables/drift")["change"]).all()
