"""The monitor reads events by the rules of `predict`, however they are spread over updates."""

import warnings
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from onsets import START, hours, onset_tables

from pipelines.api import UserError, load_model
from pipelines.config.catalogue import LONGEST_SILENCE
from pipelines.notebook.model import deployed_in
from pipelines.serving.monitor import Monitor
from pipelines.sources.formats.spelling import Spelling

FILE = Path(__file__).parents[1] / "stored/format-2/studies/alarm/models/1/model.safetensors"
STAYS = pd.DataFrame(
    {"stay_id": [1], "subject_id": 1, "start_time": START, "age": 70, "sex": "F"}
).assign(end_time=START + hours(12))
PREDICTED = {}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def model():
    """The stored alarm, made to read a GCS where it was taught a respiratory rate."""
    stored = load_model(FILE)
    deployed = deployed_in(stored)
    prepared = deployed.preparation
    quantiles = prepared.quantiles.copy()
    quantiles[:, 1] = np.linspace(3, 15, len(quantiles))
    variables = [name.replace("respiratory_rate", "gcs") for name in prepared.variables]
    prepared = replace(prepared, variables=variables, quantiles=quantiles)
    return replace(stored, _deployed=replace(deployed, preparation=prepared))


def events(*rows):
    """Each is its hour, variable and value, and maybe its id and the hour when it was known."""
    filled = [row + (None, np.nan)[len(row) - 3 :] for row in rows]
    table = pd.DataFrame(filled, columns=["time", "variable", "value", "event_id", "known_time"])
    times = {name: START + hours(table[name].astype(float)) for name in ("time", "known_time")}
    return table.assign(stay_id=1, **times)


def risks(model, sent):
    """Many cases begin alike, so each prediction is kept."""
    if (key := sent.to_csv()) not in PREDICTED:
        PREDICTED[key] = model.predict({"stays": STAYS, "events": sent})["risk"].to_numpy()
    return PREDICTED[key]


USUAL = events(*[(hour + 0.1, "systolic_bp", 100 + hour) for hour in range(12)])
FIRST = (1.2, "heart_rate", 150, "a")
UPDATES = {
    "a correction": [[FIRST], [(1.2, "heart_rate", 60, "a", 4.5)]],
    "a late correction": [[FIRST], [(1.2, "heart_rate", 60, "a", 1.5)]],
    "a correction without a time": [[FIRST], [(1.2, "heart_rate", 60, "a")]],
    "two corrections": [[FIRST], [(1.2, "heart_rate", 60, "a")], [(1.2, "heart_rate", 99, "a")]],
    "a withdrawal": [[FIRST], [(1.2, "heart_rate", None, "a", 1.8)]],
    "a withdrawal without a time": [[FIRST], [(1.2, "heart_rate", None, "a")]],
    "a corrected amount": [[(1.2, "urine", 55, "u")], [(1.2, "urine", 15, "u")]],
    "a GCS in parts": [[(1.2, "gcs_eye", 1)], [(1.2, "gcs_verbal", 1)], [(1.2, "gcs_motor", 2)]],
    "a corrected part": [
        [(1.2, "gcs_eye", 4), (1.2, "gcs_verbal", 5), (1.2, "gcs_motor", 6, "m")],
        [(1.2, "gcs_motor", 1, "m")],
    ],
    "two equal amounts": [[FIRST], [(4.2, "urine", 25), (4.2, "urine", 25)]],
    "equal amounts with their own ids": [[(1.2, "urine", 25, "u")], [(1.2, "urine", 25, "v")]],
}


@pytest.mark.parametrize("updates", UPDATES.values(), ids=UPDATES)
def test_each_update_gives_what_predict_gives_on_the_rows_so_far(model, updates):
    monitor, sent = model.monitor(), USUAL
    monitor.update(STAYS, USUAL, START + hours(1))
    for done, rows in zip([1, 4, 7], updates, strict=False):
        before, sent = sent, pd.concat([sent, events(*rows)])
        found = monitor.update(STAYS, events(*rows), START + hours(done + 3))
        assert found["hour"].tolist() == [done, done + 1, done + 2]
        np.testing.assert_allclose(found["risk"], risks(model, sent)[done : done + 3], rtol=1e-6)
    assert not np.allclose(found["risk"], risks(model, before)[done : done + 3], rtol=1e-6)
    # To send everything again changes nothing.
    found = monitor.update(STAYS, sent, START + hours(12))
    np.testing.assert_allclose(found["risk"], risks(model, sent)[done + 3 :], rtol=1e-6)


def test_a_ward_with_timely_corrections_has_the_rows_of_predict(model):
    tables, rng = onset_tables(5, seed=3), np.random.default_rng(0)
    stays, first = tables["stays"], tables["events"].reset_index(names="event_id")
    first = first.assign(known_time=first["time"] + hours(rng.uniform(0, 2, len(first))))
    again = first.sample(frac=0.3, random_state=0)
    again = again.assign(
        known_time=again["known_time"] + hours(rng.uniform(0.1, 5, len(again))),
        value=(again["value"] * 0.8).mask(rng.random(len(again)) < 0.3),
    )
    sent, monitor, rows = pd.concat([first, again]), model.monitor(), []
    for now in START + hours(np.arange(0, 75, 2.5)):
        new = sent[sent["known_time"].between(now - hours(4), now, "left")]
        rows.append(monitor.update(stays[stays["start_time"] <= now], new, now))
    expected = model.predict({"stays": stays, "events": sent})
    expected.attrs = {}
    found = pd.concat(rows).sort_values(["stay_id", "hour"], ignore_index=True)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-6)


def test_hours_that_are_not_read_again_are_those_that_would_not_change(model):
    """Events of every kind come in any order, and are compared with a monitor that starts anew."""
    rng, n, n_stays = np.random.default_rng(0), 4000, 150
    stays = pd.concat([STAYS.assign(stay_id=each, subject_id=each) for each in range(n_stays)])
    time = rng.integers(-1, 12, n) + 0.5
    names = ["gcs_eye", "gcs_verbal", "gcs_motor", "gcs", "heart_rate", "urine"]
    sent = pd.DataFrame({"stay_id": rng.integers(n_stays, size=n), "time": time})
    sent = sent.assign(variable=rng.choice(names, n), event_id=np.arange(n))
    parts = [sent[:600].assign(variable=name) for name in names[:3]]
    sent = pd.concat([sent[600:], *parts]).reset_index(drop=True).assign(event_id=lambda x: x.index)
    sent = pd.concat([sent, sent[sent["stay_id"] % 2 == 0].sample(300, random_state=0)])
    n, is_heart = len(sent), sent["variable"] == "heart_rate"
    known = sent["time"] + rng.choice([np.nan, 0.1, 1, 3], n)
    sent = sent.assign(
        value=(rng.uniform(3, 4, n) * np.where(is_heart, 30, 1)) * rng.choice([1, 1, 1, np.nan], n),
        update=np.floor(sent["time"] + rng.choice([-2, 0, 0, 0, 0, 1, 3], n)).clip(0, 11) // 2,
        time=START + hours(sent["time"]),
        known_time=START + hours(known),
    ).sort_values("update", kind="stable")
    monitor = model.monitor()
    for update, new in sent.groupby("update"):
        now = START + hours(2 * update + 2)
        stays = stays.assign(age=70 + update)
        stays.iloc[:5, 2] = START + hours(update / 10)  # A start is mended, again and again.
        found = monitor.update(stays, new, now)
        anew = model.monitor().update(stays, sent[sent["update"] <= update], now)
        expected = found[["stay_id", "hour"]].merge(anew)
        np.testing.assert_allclose(found["risk"], expected["risk"], rtol=1e-6)


@pytest.mark.parametrize("stays", [STAYS, STAYS.drop(columns="end_time")], ids=["ended", "open"])
def test_a_reading_in_a_wrong_year_or_of_no_stay_changes_no_row(model, stays):
    stray = events(FIRST, FIRST).assign(stay_id=[1, 2], time=[pd.Timestamp("2204-05-17"), START])
    monitor = model.monitor()
    rows = [monitor.update(stays, new, START + hours(n)) for new, n in [(USUAL, 3), (stray, 12)]]
    np.testing.assert_allclose(pd.concat(rows)["risk"], risks(model, USUAL), rtol=1e-6)


@pytest.mark.parametrize("now", [None, pd.NaT, np.datetime64("NaT"), float("nan"), 5, "", "NaT"])
def test_an_update_without_a_time_is_refused_and_changes_nothing(model, now):
    monitor = model.monitor()
    with pytest.raises(UserError, match="Give the time"):
        monitor.update(STAYS, events(FIRST), now)
    found = monitor.update(STAYS, USUAL, START + hours(12))
    np.testing.assert_allclose(found["risk"], risks(model, USUAL), rtol=1e-6)


@pytest.mark.parametrize(
    ("day", "clock", "expected"),
    [
        ("2031-10-26", ["01:30", "02:30", "02:10", "02:40", "03:00"], [1, 2, 3, 3, 4]),
        ("2031-10-26", ["02:30", "02:30", "03:30"], [2, 2, 4]),
        ("2031-03-30", ["01:30", "03:00", "04:00"], [1, 2, 3]),
    ],
)
def test_a_local_clock_may_change(model, day, clock, expected):
    stays = STAYS.drop(columns="end_time").assign(start_time=f"{day} 00:00")
    monitor = Monitor(deployed_in(model), Spelling(timezone="Europe/Berlin"), {})
    rows = [monitor.update(stays, pd.DataFrame(), f"{day} {time}") for time in clock]
    assert np.cumsum([len(each) for each in rows]).tolist() == expected
    with pytest.raises(UserError, match="cannot go back"):
        monitor.update(stays, pd.DataFrame(), f"{day} 01:45")


def test_a_datetime_can_say_that_it_is_the_repeated_hour(model):
    stays = STAYS.drop(columns="end_time").assign(start_time="2031-10-26 00:00")
    monitor = Monitor(deployed_in(model), Spelling(timezone="Europe/Berlin"), {})
    assert len(monitor.update(stays, pd.DataFrame(), datetime(2031, 10, 26, 2, 30, fold=1))) == 3


def said(monitor, stays, new, hour):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        monitor.update(stays, new, START + hours(hour))
    return " ".join(str(each.message) for each in caught)


def test_a_variable_that_never_arrives_is_named_once_a_day(model):
    monitor, stays = model.monitor(), STAYS.drop(columns="end_time")
    variables = deployed_in(model).preparation.variables

    def named(readings, hour):
        warnings = said(monitor, stays, readings, hour)
        return {name for name in variables if name in warnings}

    assert named(USUAL, 1) == {"heart_rate", "gcs", "urine"}
    assert named(events(FIRST, (1.2, "gcs", 9)), 2) == set()
    assert named(USUAL[:0], 25) == {"urine"}
    assert named(events((30, "urine", 20)), 50) == set()


def test_a_warning_is_not_repeated_for_the_same_rows(model):
    stays = pd.concat([STAYS, STAYS.assign(stay_id=2, age=3)])
    monitor, new = model.monitor(), pd.concat([USUAL, events(FIRST).assign(stay_id=9)])
    first = said(monitor, stays, new, 1)
    assert "younger than" in first
    assert "unknown stays" in first
    assert said(monitor, stays, new, 2) == ""


def test_a_long_stay_and_a_bare_withdrawal_are_no_cause_for_a_warning(model):
    monitor, stays, end = model.monitor(), STAYS.drop(columns="end_time"), 2 * LONGEST_SILENCE
    past = [(hour, name, 14) for hour in range(0, end, 100) for name in ("gcs", "urine")]
    monitor.update(stays, pd.concat([USUAL, events(FIRST, *past)]), START + hours(end))
    new = events((end + 0.5, "heart_rate", 80), (np.nan, None, None, "a", end + 0.5))
    assert said(monitor, stays, new, end + 1) == ""
    assert said(monitor, stays, events((10 * end, "heart_rate", 80)), end + 2) != ""
