"""The suite for the source tables, as staging presents them."""

from collections.abc import Callable

import pandas as pd

from pipelines.validation.expect import (
    check,
    counts_at_most,
    counts_none,
    is_between,
    is_present,
    is_true,
    is_unique,
    must,
    should,
)
from pipelines.validation.findings import Finding

_MIN_READINGS_TO_JUDGE_UNITS = 100

_REPEATED = "Remove the repeated rows. Two exports may have been joined."
_UNNAMED = "Give these rows their ids, or remove them."
_UNLINKED = "A file may be incomplete or from another release. Export all the tables together."
_DROPPED = "They are dropped."

_PATIENTS = (
    must(is_present("subject_id"), "Each has an id.", _UNNAMED),
    must(is_unique("subject_id"), "No id is repeated.", _REPEATED),
)
_ADMISSIONS = (
    must(is_present("admission_id"), "Each has an id.", _UNNAMED),
    must(is_unique("admission_id"), "No id is repeated.", _REPEATED),
    must(is_true("has_patient"), "Each belongs to a known patient.", _UNLINKED),
    should(
        is_true("is_in_time_order"),
        "Discharge does not come before admission.",
        "MIMIC has some, mostly organ donors. Those who died before the ICU stay are left out.",
    ),
)
_DEATHS = (
    should(
        is_true("death_agrees"),
        "A death flag comes with a time of death, and the reverse.",
        "MIMIC has some. The flag decides the label.",
    ),
)
_OUTCOMES = (
    must(counts_none("n_blank"), "None is blank.", "Fill it in with 0 or 1, or remove the stay."),
    must(counts_none("n_miscoded"), "Each is 0 or 1.", "Recode the others."),
)
_STAYS = (
    must(is_present("stay_id"), "Each has an id.", _UNNAMED),
    must(is_unique("stay_id"), "No id is repeated.", _REPEATED),
    must(is_true("has_admission"), "Each belongs to a known admission of its patient.", _UNLINKED),
    should(is_true("has_entry_time"), "Each has an entry time.", "The others are left out."),
    should(
        is_true("is_in_time_order"),
        "Leaving does not come before entering.",
        "Only the entry time is used. If there are many, check the export.",
    ),
    should(is_present("age"), "The patient's age is known.", "The others count as adults."),
    should(
        is_between("age", 0, 120),
        "The age is between 0 and 120.",
        "MIMIC-III shows patients over 89 as 300 years old. They stay in, as 90.",
    ),
)
_LINKED_EVENTS = (
    should(
        counts_none("n_of_unknown_admission"), "None names an unknown admission.", "It is not used."
    ),
    must(
        counts_at_most("n_of_unknown_admission", 0.01),
        "At most 1% name an unknown admission.",
        _UNLINKED,
    ),
    should(counts_none("n_without_admission"), "Each names its admission.", "Others are not used."),
)
_READINGS = (
    *_LINKED_EVENTS,
    should(counts_none("n_without_time"), "Each has a time.", "The others are not used."),
    should(counts_none("n_marked_as_error"), "None is marked as an error.", _DROPPED),
    should(counts_none("n_without_number"), "None lacks a number.", _DROPPED),
    should(counts_none("n_out_of_range"), "None is outside its plausible range.", _DROPPED),
)


def validate_source(query: Callable[[str], pd.DataFrame], label_needs: str) -> list[Finding]:
    """`query` gives the result of a file in `sql/`. `label_needs` is the task's `needs`."""
    admission_rules = _ADMISSIONS + (_DEATHS if label_needs == "deaths" else ())
    readings = query("checked_readings")
    findings = [
        *check("Patients", query("patients"), _PATIENTS),
        *check("Admissions", query("checked_admissions"), admission_rules),
        *check("ICU stays", query("checked_stays"), _STAYS),
        *check("Outcomes", query("checked_outcomes"), _OUTCOMES),
        *check("Readings", readings, _READINGS),
        *_validate_units(readings),
    ]
    if label_needs == "cultures":
        findings += check("Microbiology results", query("checked_cultures"), _LINKED_EVENTS)
    return findings


def _validate_units(readings: pd.DataFrame) -> list[Finding]:
    judged = readings[readings["n_rows"] >= _MIN_READINGS_TO_JUDGE_UNITS]
    shares = judged.assign(out_of_range=judged["n_out_of_range"] / judged["n_rows"])
    suspects = ", ".join(sorted(shares.loc[shares["out_of_range"] > 0.5, "variable"])) or "each"
    rule = must(
        is_between("out_of_range", 0, 0.5),
        "Most readings of each lie in its plausible range.",
        f"Check the unit of {suspects}.",
    )
    return check("Variables", shares, [rule]) if len(shares) else []
