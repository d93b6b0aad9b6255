"""Each suite finds the fault that is planted, and only that."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hospital import ENTRY, HOUR, Hospital

from pipelines.cohort.splits import draw_splits
from pipelines.config.protocols import thesis
from pipelines.config.tasks import TASKS
from pipelines.features.dataset import assemble_dataset
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.studies.steps.extract import CHECKS
from pipelines.validation.cohort import cohort_suites
from pipelines.validation.dataset import series_suites
from pipelines.validation.expect import Suite, is_between, judge, must
from pipelines.validation.findings import Validation, findings_table
from pipelines.validation.source import source_suites


def broken(findings, status):
    return {
        (each.subject, each.found): each.n_breaches for each in findings if each.status == status
    }


def source_findings(hospital, workspace, task="mortality"):
    checked = hospital.sql(workspace, task=task).queries(*CHECKS, "checked_cultures")
    return judge(source_suites(checked, TASKS[task].needs, {}, ["heart_rate"]))


SOURCE_FAULTS = [
    (lambda h: h.rows["PATIENTS"].append((1, ENTRY, 0)), "Patients", "Patients with a repeated id"),
    (lambda h: h.rows["PATIENTS"].append((None, ENTRY, 0)), "Patients", "Patients without an id"),
    (lambda h: h.rows["PATIENTS"].pop(), "Admissions", "Admissions of an unknown patient"),
    (
        lambda h: h.rows["ADMISSIONS"].extend(h.rows["ADMISSIONS"][:1]),
        "Admissions",
        "Admissions with a repeated id",
    ),
    (lambda h: h.admit(3, flag=2), "Outcomes", "Outcomes other than 0 or 1"),
    (lambda h: h.admit(3, flag=None), "Outcomes", "Blank outcomes"),
    (lambda h: h.stay(2, 10, ENTRY), "Stays", "Stays with a repeated id"),
    (
        lambda h: h.stay(9, 90, ENTRY),
        "Stays",
        "Stays of an unknown admission, or of another patient's",
    ),
    (lambda h: h.chart(9, ENTRY, 80), "Readings", "Over 1% of readings of an unknown admission"),
    (
        lambda h: [h.chart(1, ENTRY, 500, item=676) for _ in range(100)],
        "Variables",
        "Variables with most readings outside the plausible range",
    ),
]


@pytest.mark.parametrize(("spoil", "subject", "found"), SOURCE_FAULTS)
def test_a_fault_in_the_source_fails_its_rule(workspace, spoil, subject, found):
    hospital = Hospital().admit(1).admit(2)
    spoil(hospital)
    assert (subject, found) in broken(source_findings(hospital, workspace), "failed")


def test_a_stray_culture_fails_only_the_task_that_uses_cultures(workspace):
    hospital = Hospital().admit(1).culture(9, 80293)
    assert broken(source_findings(hospital, workspace), "failed") == {}
    assert broken(source_findings(hospital, workspace, "mrsa"), "failed") == {
        ("Microbiology results", "Over 1% of microbiology results of an unknown admission"): 1
    }


def test_mimics_oddities_are_warnings_with_counts(workspace):
    hospital = Hospital().admit(1, born=ENTRY.replace(year=1850)).admit(2, flag=1).stay(2, 21, None)
    hospital.chart(1, ENTRY, 0).chart(1, ENTRY, 999).chart(1, ENTRY, 80, error=1)
    hospital.stay(2, 22, ENTRY, left=ENTRY - HOUR)
    findings = source_findings(hospital, workspace)
    assert broken(findings, "failed") == {}
    assert broken(findings, "warning") == {
        ("Stays", "Stays without an entry time"): 1,
        ("Stays", "Stays that end before they begin"): 1,
        ("Stays", "Stays without an age"): 1,
        ("Stays", "Stays with an age under 0 or over 120"): 1,
        ("Readings", "Readings marked as an error"): 1,
        ("Readings", "Readings outside the plausible range"): 2,
    }


def test_a_finding_names_its_variable_its_rows_and_what_was_done(workspace):
    hospital = Hospital().admit(1).admit(2).admit(3, flag=2).chart(1, ENTRY, None, item=618)
    for _ in range(15):
        hospital.chart(1, ENTRY, 999)
    findings = source_findings(hospital, workspace)
    exact, rounded = (findings_table(findings, n).set_index("finding") for n in (1, 11))
    assert exact.index[0] == "Outcomes other than 0 or 1"
    assert exact.loc["Readings without a number", "variable"] == "respiratory_rate"
    wild = "Readings outside the plausible range"
    assert exact.loc[wild].tolist() == ["heart_rate", "15 of 19", "They are dropped."]
    assert rounded.loc[wild, "rows"] == "11 to 20 of 11 to 20"
    # The refusal goes to the terminal and to the UI's log.
    refusal = Validation(findings={"source": findings}).listed_failures
    assert "Outcomes other than 0 or 1: fewer than 11." in refusal


IDS = np.arange(20)
COHORT = pd.DataFrame(
    {"stay_id": IDS, "subject_id": IDS, "admission_id": IDS, "label": IDS % 2, "age": 50}
).assign(n_hours=3, first_hour=0)


@pytest.mark.parametrize(
    ("cohort", "faults"),
    [
        (COHORT, []),
        (COHORT[:0], ["An empty cohort"]),
        (COHORT.assign(stay_id=1), ["Repeated stays"]),
        (COHORT.assign(label=IDS % 3), ["Labels other than 0 or 1"]),
        (COHORT.assign(age=15), ["Patients younger than 16"]),
    ],
)
def test_the_cohort_suite(cohort, faults):
    assert [
        found for _, found in broken(judge(cohort_suites(cohort, min_age=16)), "failed")
    ] == faults


def test_a_check_that_examined_nothing_is_not_run(workspace):
    findings = source_findings(Hospital().admit(1), workspace)
    assert {found for _, found in broken(findings, "not run")} == {
        "Stays that end before they begin",
        "Variables in a unit that cannot be converted",
        "Variables with most readings outside the plausible range",
        "Variables with most readings in words",
        "Deaths with a date but no time of day",
        "Deaths in an admission whose discharge is recorded as alive",
        "Deaths timed over an hour from their discharge",
        "Admissions that begin after the patient's death",
        "Charted rows that give no known vital sign",
        "Laboratory rows that give no known result",
    }


def test_an_expectation_that_cannot_be_evaluated_is_no_pass():
    with pytest.raises(UserError, match="could not evaluate"):
        judge([Suite("Words", pd.DataFrame({"a": ["x"]}), [must(is_between("a", 0, 1), "", "")])])


def test_the_series_suite():
    hourly = pd.DataFrame({"stay_id": IDS, "hour": 0, "variable": "spo2", "value": 97.0})
    splits = draw_splits(COHORT, repeats=2, seed=0)
    design = thesis.PROTOCOL.design
    dataset = assemble_dataset(COHORT, Batches.of(hourly), splits, design, min_cell=11)

    def failures(dataset=dataset, cohort=COHORT, hourly=hourly):
        return [
            found
            for _, found in broken(
                judge(series_suites(dataset, design, cohort, Batches.of(hourly), splits)), "failed"
            )
        ]

    assert failures() == []
    assert failures(cohort=COHORT.assign(subject_id=IDS // 10)) == [
        "Patients in two splits of one repeat"
    ]
    assert failures(hourly=hourly.assign(hour=3)) == ["Hourly values outside the window"]
    assert failures(hourly=hourly.assign(stay_id=1)) == ["Repeated hourly values"]
    assert failures(hourly=hourly.assign(value=101)) == [
        "Hourly values outside the plausible range"
    ]
    unfilled = [replace(each, means=each.means * np.nan) for each in dataset.preparations]
    assert failures(replace(dataset, preparations=unfilled)) == [
        "Splits with a gap left after imputation"
    ]
    assert failures(replace(dataset, labels=0 * IDS)) == [
        "Splits with only one class",
        "Splits with unbalanced classes",
    ]
    suites = series_suites(dataset, design, COHORT, Batches.of(hourly), splits)
    assert broken(judge(suites), "warning") == {
        ("Variables", "Variables charted in under half of the hours"): 1
    }
