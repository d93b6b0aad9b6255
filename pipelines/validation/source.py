"""The suites for the source tables, as staging presents them."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from pipelines.cohort.hourly import RARE
from pipelines.config.catalogue import variable_named
from pipelines.validation.expect import (
    Rule,
    Suite,
    counts_at_most,
    counts_none,
    is_between,
    is_present,
    is_true,
    is_unique,
    must,
    should,
)
from pipelines.validation.units import impossible_units, unlikely_units
from pipelines.validation.unread_items import NO_YIELD_FIX, yields
from pipelines.validation.unused_rows import (
    MISPLACED_FIX,
    MOST_MISPLACED,
    MOST_UNPLACED_OUTCOMES,
    n_misplaced,
)

_MIN_READINGS_TO_JUDGE = 100

_REPEATED = "Remove the repeated rows. Two exports may have been joined."
_UNNAMED = "Give these rows their ids, or remove them."
_UNLINKED = (
    "A file may be incomplete, come from another release, or format its ids differently, such as "
    "7 instead of 007. Export all the tables together."
)
_UNTIMED = (
    "An alarm needs the time at which the outcome began. Add that time to the data, or choose "
    "another `protocol`."
)
_UNUSED = "They are not used."
_DROPPED = "They are dropped."

_PATIENTS = (
    must(is_present("subject_id"), "Patients without an id", _UNNAMED),
    must(is_unique("subject_id"), "Patients with a repeated id", _REPEATED),
)
_ADMISSIONS = (
    must(is_present("admission_id"), "Admissions without an id", _UNNAMED),
    must(is_unique("admission_id"), "Admissions with a repeated id", _REPEATED),
    must(is_true("has_patient"), "Admissions of an unknown patient", _UNLINKED),
    should(
        is_true("is_in_time_order"),
        "Admissions that end before they begin",
        "Patients who died before their stay began are left out. MIMIC has some such records, "
        "mostly of organ donors.",
    ),
)
_DEATHS = {
    "discharged alive": (
        "Deaths in an admission whose discharge is recorded as alive",
        "The admission counts as a death.",
    ),
    "timed apart": (
        "Deaths timed over an hour from their discharge",
        "The time of death is used.",
    ),
    "a date alone": (
        "Deaths with a date but no time of day",
        "The death is timed at the end of the admission if that is on the same day, and "
        "otherwise at the end of the day.",
    ),
    "admitted after death": (
        "Admissions that begin after the patient's death",
        "Such admissions, mostly of organ donors, are left out.",
    ),
}
"""The conflicts that `sql/staging/admissions.sql` settles."""
_OUTCOMES = (
    must(counts_none("n_blank"), "Blank outcomes", "Fill it in with 0 or 1, or remove the stay."),
    must(counts_none("n_miscoded"), "Outcomes other than 0 or 1", "Recode them."),
    should(
        counts_none("n_far_outside"),
        "Onsets long after the last reading of a stay with no end",
        "They are kept. Check their dates.",
    ),
)
_STAYS = (
    must(is_present("stay_id"), "Stays without an id", _UNNAMED),
    must(is_unique("stay_id"), "Stays with a repeated id", _REPEATED),
    must(
        is_true("has_admission"),
        "Stays of an unknown admission, or of another patient's",
        _UNLINKED,
    ),
    should(is_true("has_entry_time"), "Stays without an entry time", "They are left out."),
    should(
        is_true("is_in_time_order"),
        "Stays that end before they begin",
        "The clinical protocol leaves them out. If there are many, check the export.",
    ),
    should(
        is_true("has_likely_end"),
        "Stays whose end is far from their last reading",
        "They count as ending at their last reading. Check their dates.",
    ),
    should(is_present("age"), "Stays without an age", "They count as adults."),
    should(
        is_between("age", 0, 120),
        "Stays with an age under 0 or over 120",
        "MIMIC-III shows patients over 89 as 300 years old. Such patients are kept, with an age "
        "of 90.",
    ),
)
_CLOCK = should(
    is_true("has_time_of_day"),
    "Entry times that are all at midnight",
    "They are used as given. If the export dropped the times, every hour is wrong.",
)
_READINGS = (
    should(counts_none("n_without_time"), "Readings without a time", _UNUSED),
    should(counts_none("n_far_outside"), "Readings dated far outside their stay", _UNUSED),
    should(
        counts_none("n_outside_stays"),
        "Readings that name only a patient, and fall outside that patient's stays",
        _UNUSED,
    ),
    should(
        counts_none("n_before_start"),
        "Readings from before the stay began",
        "Models do not use these readings. An outcome's definition can use them as a baseline, "
        "such as a baseline creatinine.",
    ),
    should(
        counts_none("n_after_end"),
        "Readings from after the admission's first stay",
        "The alarm and clinical protocols do not use them.",
    ),
    should(
        counts_none("n_corrected"),
        "Readings that were later corrected or withdrawn",
        "The outcome is defined from the final value, but a model sees the value that was known "
        "at the time.",
    ),
    should(
        counts_none("n_irrigant"),
        "Urine readings mixed with bladder irrigant",
        "They are dropped, and urine output is not judged in the 6 hours after them.",
    ),
    should(counts_none("n_marked_as_error"), "Readings marked as an error", _DROPPED),
    should(counts_none("n_without_number"), "Readings without a number", _DROPPED),
    should(counts_none("n_out_of_range"), "Readings outside the plausible range", _DROPPED),
    should(counts_none("n_not_mapped"), "Readings of a test that the mapping leaves out", _UNUSED),
    should(
        counts_none("n_converted"),
        "Readings in another unit than the catalogue's",
        "They are converted.",
    ),
    should(
        counts_none("n_without_unit"),
        "Weights or heights without a unit",
        "They are dropped, since they could be in either of two. To keep them, state `units`.",
    ),
    should(
        counts_none("n_bounds"),
        "Readings given as a bound, such as <5",
        "The bound is used as the value.",
    ),
    should(
        counts_none("n_copies"),
        "Charted copies of a laboratory result",
        "The result counts once, from when it was first known.",
    ),
    should(
        counts_none("n_placeholders"),
        "Readings that are placeholders",
        "A GCS verbal score that records intubation is treated as missing, and the patient "
        "counts as ventilated.",
    ),
)


def source_suites(
    checked: Mapping[str, pd.DataFrame],
    needs: Collection[str],
    units: Mapping[str, str],
    read: Collection[str],
    onset_rules: Sequence[Rule] = (),
) -> list[Suite]:
    """`checked` holds the results of `sql/checks/`, and `needs` are the task's.

    `read` are the variables that the study reads.
    """
    stays, readings = checked["checked_stays"], checked["checked_readings"]
    suites = [
        Suite("Patients", checked["patients"], _PATIENTS),
        Suite("Admissions", checked["checked_admissions"], _ADMISSIONS),
        _deaths_suite(checked["checked_admissions"]),
        Suite("Stays", stays, _STAYS),
        Suite("Source", stays[["has_time_of_day"]].fillna(False).agg(["any"]), [_CLOCK]),
        Suite("Outcomes", checked["checked_outcomes"], [*_OUTCOMES, *onset_rules]),
        _events_suite("Readings", readings, *_READINGS),
        _placed_suite(readings),
        _yield_suite(yields(checked["source_items"], readings, read)),
        *_variable_suites(readings, units),
    ]
    if "checked_register" in checked:
        suites += [_register_suite(checked["checked_register"])]
    if "cultures" in needs:
        suites += [_events_suite("Microbiology results", checked["checked_cultures"])]
    return suites


def onset_rules(are_needed: bool, lie_inside_stays: bool) -> list[Rule]:
    """An alarm learns from the onsets, so there a wrong one stops training."""
    rule, fix = must if are_needed else should, "Correct the time or the label."
    rules = [must(counts_none("n_untimed"), "Labels of 1 without an onset", _UNTIMED)] * are_needed
    if lie_inside_stays:
        rules += [
            rule(counts_none("n_timed_negatives"), "Labels of 0 with an onset", fix),
            rule(counts_none("n_before_start"), "Onsets before the stay's start", fix),
            rule(counts_none("n_after_end"), "Onsets after the stay's end", fix),
        ]
    return rules


def _deaths_suite(admissions: pd.DataFrame) -> Suite:
    conflicts = admissions.loc[admissions["has_death"], "death_conflict"]
    table = pd.DataFrame({name: conflicts.ne(name) for name in _DEATHS}, dtype=bool)
    return Suite("Deaths", table, [should(is_true(name), *said) for name, said in _DEATHS.items()])


def _placed_suite(readings: pd.DataFrame) -> Suite:
    rule = must(
        counts_at_most("n_misplaced", MOST_MISPLACED * readings["n_rows"].sum()),
        f"Over {MOST_MISPLACED:.0%} of readings without a stay, or without a time near it",
        MISPLACED_FIX,
    )
    return Suite("Readings", readings.assign(n_misplaced=n_misplaced(readings)), [rule])


def _yield_suite(found: pd.DataFrame) -> Suite:
    faults = {
        "has_labs": "Laboratory rows that give no known result",
        "has_vitals": "Charted rows that give no known vital sign",
    }
    rules = [must(is_true(k), faults[k], NO_YIELD_FIX) for k in faults]
    return Suite("Source", found, rules)


def _register_suite(counts: pd.DataFrame) -> Suite:
    rules = (
        must(
            counts_at_most("n_unplaced", MOST_UNPLACED_OUTCOMES * counts["n_rows"].sum()),
            f"Over {MOST_UNPLACED_OUTCOMES:.0%} of outcomes without a time or a known patient",
            "Check that the ids have the same format as in the stays table. If the outcomes "
            "table also covers patients outside this export, remove their rows.",
        ),
        should(counts_none("n_unplaced"), "Outcomes without a time or a known patient", _UNUSED),
        should(
            counts_none("n_outside_stays"),
            "Outcomes outside their patient's stays, such as a death after discharge",
            "They make no label.",
        ),
    )
    return Suite("Rows of the table of outcomes", counts, rules)


def _events_suite(subject: str, counts: pd.DataFrame, *rules: Rule) -> Suite:
    # A few strays are what a live export has when its tables are written minutes apart.
    unknown, tolerated = "n_of_unknown_admission", 0.01 * counts["n_rows"].sum()
    links = (
        must(
            counts_at_most(unknown, tolerated),
            f"Over 1% of {subject.lower()} of an unknown admission",
            _UNLINKED,
        ),
        should(counts_none(unknown), f"{subject} of an unknown admission", _UNUSED),
        should(counts_none("n_without_admission"), f"{subject} without an admission's id", _UNUSED),
    )
    return Suite(subject, counts, links + rules)


def _variable_suites(readings: pd.DataFrame, stated: Mapping[str, str]) -> list[Suite]:
    totals = readings.groupby("variable")[["n_rows", "n_out_of_range", "n_without_number"]].sum()
    judged = totals[(totals["n_rows"] >= _MIN_READINGS_TO_JUDGE) & (totals.index != RARE)]
    shares = judged[["n_out_of_range", "n_without_number"]].div(judged["n_rows"], axis=0)
    implausible, wordy = (shares.index[shares[each] > 0.5] for each in shares)
    units = [f"{name} (expected: {variable_named(name).unit or 'none'})" for name in implausible]
    rules = (
        must(
            is_between("n_out_of_range", 0, 0.5),
            "Variables with most readings outside the plausible range",
            f"Check the unit of {', '.join(units) or 'each'}. Convert it, or rename it.",
        ).of(implausible),
        should(
            is_between("n_without_number", 0, 0.5),
            "Variables with most readings in words",
            "Readings that are text rather than numbers are dropped. Check the export.",
        ).of(wordy),
    )
    impossible = impossible_units(readings)
    unlikely = {k: v for k, v in unlikely_units(readings, stated).items() if k not in stated}
    with_units, names = readings.dropna(subset="unit")["variable"].unique(), totals.index
    possible = must(
        is_true("is_possible"),
        "Variables in a unit that cannot be converted",
        " ".join(impossible.values()),
    ).of(impossible)
    likely = must(
        is_true("is_likely"),
        "Variables that state no unit, and seem to be in another than the catalogue's",
        " ".join(unlikely.values()),
    ).of(unlikely)
    common = should(
        counts_none("n_rare"),
        "Readings under a name that only a few patients have",
        "They are left out, and the names are shown nowhere. A smaller `min_cell` keeps more.",
    )
    return [
        Suite(
            "Variables",
            pd.DataFrame(
                {"is_possible": [name not in impossible for name in with_units]}, dtype=bool
            ),
            [possible],
        ),
        Suite("Variables", pd.DataFrame({"is_likely": ~names.isin(unlikely)}), [likely]),
        Suite("Variables", shares, rules),
        Suite("Readings", totals.assign(n_rare=totals["n_rows"] * (names == RARE)), [common]),
    ]
