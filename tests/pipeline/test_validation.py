"""Each suite finds the fault that is planted, and only that."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hospital import ENTRY, HOUR, Hospital

from pipelines.config.protocols import thesis
from pipelines.config.tasks import TASKS
from pipelines.dataset.series import assemble_series
from pipelines.dataset.splits import draw_splits
from pipelines.runtime.errors import UserError
from pipelines.steps.extract import CHECKS
from pipelines.validation.cohort import cohort_suites
from pipelines.validation.expect import Suite, is_between, judge, must
from pipelines.validation.series import series_suites
from pipelines.validation.source import source_suites


def broken(findings, status):
    return {
        (each.subject, each.claim): each.n_breaches for each in findings if each.status == status
    }


def source_findings(hospital, workspace, task="mortality"):
    checked = hospital.sql(workspace, task=task).queries(*CHECKS, "checked_cultures")
    return judge(source_suites(checked, TASKS[task].needs, {}))


SOURCE_FAULTS = [
    (lambda h: h.rows["PATIENTS"].append((1, ENTRY, 0)), "Patients", "No id is repeated."),
    (lambda h: h.rows["PATIENTS"].append((None, ENTRY, 0)), "Patients", "Each has an id."),
    (lambda h: h.rows["PATIENTS"].pop(), "Admissions", "Each belongs to a known patient."),
    (
        lambda h: h.rows["ADMISSIONS"].extend(h.rows["ADMISSIONS"][:1]),
        "Admissions",
        "No id is repeated.",
    ),
    (lambda h: h.admit(3, flag=2), "Outcomes", "Each is 0 or 1."),
    (lambda h: h.admit(3, flag=None), "Outcomes", "None is blank."),
    (lambda h: h.stay(2, 10, ENTRY), "ICU stays", "No id is repeated."),
    (
        lambda h: h.stay(9, 90, ENTRY),
        "ICU stays",
        "Each belongs to a known admission of its patient.",
    ),
    (lambda h: h.chart(9, ENTRY, 80), "Readings", "At most 1% name an unknown admission."),
    (
        lambda h: [h.chart(1, ENTRY, 500, item=676) for _ in range(100)],
        "Variables",
        "Most readings of each lie in its plausible range.",
    ),
]


@pytest.mark.parametrize(("spoil", "subject", "claim"), SOURCE_FAULTS)
def test_a_fault_in_the_source_fails_its_rule(workspace, spoil, subject, claim):
    hospital = Hospital().admit(1).admit(2)
    spoil(hospital)
    assert (subject, claim) in broken(source_findings(hospital, workspace), "failed")


def test_a_stray_culture_fails_only_the_task_that_uses_cultures(workspace):
    hospital = Hospital().admit(1).culture(9, 80293)
    assert broken(source_findings(hospital, workspace), "failed") == {}
    assert broken(source_findings(hospital, workspace, "mrsa"), "failed") == {
        ("Microbiology results", "At most 1% name an unknown admission."): 1
    }


def test_mimics_oddities_are_warnings_with_counts(workspace):
    hospital = Hospital().admit(1, born=ENTRY.replace(year=1850)).admit(2, flag=1).stay(2, 21, None)
    hospital.chart(1, ENTRY, 0).chart(1, ENTRY, 999).chart(1, ENTRY, 80, error=1)
    hospital.stay(2, 22, ENTRY, left=ENTRY - HOUR)
    findings = source_findings(hospital, workspace)
    assert broken(findings, "failed") == {}
    assert broken(findings, "warning") == {
        ("Admissions", "A death flag comes with a time of death, and the reverse."): 1,
        ("ICU stays", "Each has an entry time."): 1,
        ("ICU stays", "Leaving does not come before entering."): 1,
        ("ICU stays", "The patient's age is known."): 1,
        ("ICU stays", "The age is between 0 and 120."): 1,
        ("Readings", "None is marked as an error."): 1,
        ("Readings", "None is outside its plausible range."): 2,
    }


IDS = np.arange(20)
COHORT = pd.DataFrame(
    {"stay_id": IDS, "subject_id": IDS, "admission_id": IDS, "label": IDS % 2, "age": 50}
).assign(n_hours=3)


@pytest.mark.parametrize(
    ("cohort", "claims"),
    [
        (COHORT, []),
        (COHORT[:0], ["It has at least one stay."]),
        (COHORT.assign(stay_id=1), ["No stay is repeated."]),
        (COHORT.assign(admission_id=1), ["No admission has two stays."]),
        (COHORT.assign(label=IDS % 3), ["The label is 0 or 1."]),
        (COHORT.assign(age=15), ["No patient is younger than 16."]),
    ],
)
def test_the_cohort_suite(cohort, claims):
    assert [
        claim for _, claim in broken(judge(cohort_suites(cohort, min_age=16)), "failed")
    ] == claims


def test_a_check_that_examined_nothing_is_not_run(workspace):
    findings = source_findings(Hospital().admit(1), workspace)
    assert {claim for _, claim in broken(findings, "not run")} == {
        "Leaving does not come before entering.",
        "Each can be in the unit that it states.",
        "Most readings of each lie in its plausible range.",
        "Most readings of each are numbers.",
    }


def test_an_expectation_that_cannot_be_evaluated_is_no_pass():
    with pytest.raises(UserError, match="could not evaluate"):
        judge([Suite("Words", pd.DataFrame({"a": ["x"]}), [must(is_between("a", 0, 1), "", "")])])


def test_the_series_suite():
    hourly = pd.DataFrame({"stay_id": IDS, "hour": 0, "variable": "spo2", "value": 97.0})
    splits = draw_splits(COHORT, repeats=2, seed=0)
    design = thesis.PROTOCOL.design
    series = assemble_series(COHORT, hourly, splits, design, min_cell=11)

    def failures(series=series, cohort=COHORT, hourly=hourly):
        return [
            claim
            for _, claim in broken(
                judge(series_suites(series, design, cohort, hourly, splits)), "failed"
            )
        ]

    assert failures() == []
    assert failures(cohort=COHORT.assign(subject_id=IDS // 10)) == [
        "None is in two splits of a repeat."
    ]
    assert failures(hourly=hourly.assign(hour=3)) == ["Each lies inside the window."]
    assert failures(hourly=hourly.assign(stay_id=1)) == ["A stay has one per hour and variable."]
    assert failures(hourly=hourly.assign(value=101)) == [
        "Each lies in its variable's plausible range."
    ]
    unfilled = [replace(each, means=each.means * np.nan) for each in series.preparations]
    assert failures(replace(series, preparations=unfilled)) == [
        "None has a gap left after imputation."
    ]
    assert failures(replace(series, labels=0 * IDS)) == [
        "Each holds both classes.",
        "Each has balanced classes.",
    ]
    assert broken(judge(series_suites(series, design, COHORT, hourly, splits)), "warning") == {
        ("Variables", "Each is charted in at least half of the hours."): 1
    }
