"""Cohorts, times and hourly values equal a row-by-row computation, on every engine."""

import pytest
from hospital import Sql
from hypothesis import given, settings
from hypothesis import strategies as st
from naive_cohort import EVERY_FEATURE, assert_as_naive, random_hospital, settings_of
from postgres import PASSWORD

from pipelines.storage.workspace import Workspace

WINDOWS = st.sampled_from([1, 2.25, 4])


@pytest.mark.parametrize(
    ("stays", "time_zero"),
    [
        ("first_of_admission", {"variable": "spo2", "at_least": 70, "at_most": 90}),
        ("first_of_patient", "hospital_admission"),
        ("all", "icu_entry"),
    ],
)
@settings(derandomize=True, deadline=None, max_examples=2, phases=["generate"])
@given(st.integers(0, 999), st.integers(0, 5), WINDOWS, WINDOWS)
def test_random_rules(tmp_path_factory, stays, time_zero, seed, lookback, to_include, to_exclude):
    (older, low), [high] = EVERY_FEATURE["include"], EVERY_FEATURE["exclude"]
    cohort = {
        "stays": stays,
        "time_zero": time_zero,
        "lookback_hours": lookback,
        "include": [older, low | {"within_hours": to_include}],
        "exclude": [high | {"within_hours": to_exclude}],
    }
    hospital, workspace = random_hospital(seed), Workspace.open(tmp_path_factory.mktemp("a") / "w")
    assert_as_naive(hospital.sql(workspace, **settings_of(cohort)), hospital, cohort)


@pytest.mark.slow
def test_on_postgres(server, workspace, tmp_path, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    hospital = random_hospital(1)
    url = server.load("cohorts", {"mimiciii": hospital.write(tmp_path / "files")})
    assert_as_naive(Sql(url, workspace, **settings_of(EVERY_FEATURE)), hospital, EVERY_FEATURE)


@pytest.mark.slow
def test_on_spark(workspace, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    hospital, cohort = random_hospital(1), EVERY_FEATURE | {"stays": "first_of_patient"}
    sql = hospital.sql(workspace, engine="spark", **settings_of(cohort))
    assert_as_naive(sql, hospital, cohort)
