"""The suites for the source tables, as staging presents them."""

from collections.abc import Collection, Mapping, Sequence

import pandas as pd

from pipelines.config.catalogue import variable_named
from pipelines.dataset.variables import RARE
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
from pipelines.validation.unread_items import NO_YIELD, NO_YIELD_FIX, yields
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
    "A file may be incomplete, be from another release, or spell its ids another way, as 7 for "
    "007. Export all the tables together."
)
_UNTIMED = (
    "An alarm needs to know when the outcome came. Give the time, or choose another `protocol`."
)
_UNUSED = "The others are not used."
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
_DEATHS = {
    "discharged alive": (
        "A patient who died in the admission is not discharged as alive.",
        "The admission counts as a death.",
    ),
    "timed apart": (
        "A death and its discharge are timed within an hour of each other.",
        "The time of death is used.",
    ),
    "a date alone": (
        "A death has a time of day.",
        "It is timed at the admission's end if that is on the day, and otherwise at the day's end.",
    ),
    "admitted after death": (
        "No admission begins after its patient's death.",
        "Such admissions, mostly of organ donors, are left out.",
    ),
}
"""The conflicts that `sql/staging/admissions.sql` settles."""
_OUTCOMES = (
    must(counts_none("n_blank"), "None is blank.", "Fill it in with 0 or 1, or remove the stay."),
    must(counts_none("n_miscoded"), "Each is 0 or 1.", "Recode the others."),
    should(
        counts_none("n_far_outside"),
        "In a stay with no end, the onset is near the readings.",
        "The others are kept. Check their dates.",
    ),
)
_STAYS = (
    must(is_present("stay_id"), "Each has an id.", _UNNAMED),
    must(is_unique("stay_id"), "No id is repeated.", _REPEATED),
    must(is_true("has_admission"), "Each belongs to a known admission of its patient.", _UNLINKED),
    should(is_true("has_entry_time"), "Each has an entry time.", "The others are left out."),
    should(
        is_true("is_in_time_order"),
        "Leaving does not come before entering.",
        "The clinical protocol leaves the others out. If there are many, check the export.",
    ),
    should(
        is_true("has_likely_end"),
        "The end is near the last reading.",
        "The others count as ending at their last reading. Check their dates.",
    ),
    should(is_present("age"), "The patient's age is known.", "The others count as adults."),
    should(
        is_between("age", 0, 120),
        "The age is between 0 and 120.",
        "MIMIC-III shows patients over 89 as 300 years old. They stay in, as 90.",
    ),
)
_CLOCK = should(
    is_true("has_time_of_day"),
    "Entry times have a time of day.",
    "All are at midnight. If the export dropped the times, every hour is wrong.",
)
_READINGS = (
    should(counts_none("n_without_time"), "Each has a time.", _UNUSED),
    should(counts_none("n_far_outside"), "Each is dated near its stay.", _UNUSED),
    should(
        counts_none("n_outside_stays"),
        "Each that names only its patient falls in one of their stays.",
        _UNUSED,
    ),
    should(
        counts_none("n_before_start"),
        "Each is known at or after time zero.",
        "The others are no inputs. A label can use them as a baseline.",
    ),
    should(
        counts_none("n_after_end"),
        "Each is known by the end of the first stay.",
        "An alarm and the clinical protocol do not use the others.",
    ),
    should(
        counts_none("n_corrected"),
        "Each is a final value.",
        "The others were corrected or withdrawn. A label uses the final value, and an input the "
        "value that was known at the time.",
    ),
    should(
        counts_none("n_irrigant"),
        "Urine can be told from bladder irrigant.",
        "The others are dropped, and urine output is not judged in the 6 hours after them.",
    ),
    should(counts_none("n_marked_as_error"), "None is marked as an error.", _DROPPED),
    should(counts_none("n_without_number"), "None lacks a number.", _DROPPED),
    should(counts_none("n_out_of_range"), "None is outside its plausible range.", _DROPPED),
    should(counts_none("n_not_mapped"), "None is of a test that a mapping leaves out.", _UNUSED),
    should(
        counts_none("n_converted"), "Each is in the catalogue's unit.", "The others are converted."
    ),
    should(
        counts_none("n_bounds"), "None is a bound, such as <5.", "The bound is used as the value."
    ),
    should(
        counts_none("n_copies"),
        "None is a copy of a laboratory result.",
        "The result counts once, from when it was first known.",
    ),
    should(
        counts_none("n_placeholders"),
        "None is a placeholder.",
        "A verbal score that stands for a tube counts as ventilated, and as no score.",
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
        Suite("ICU stays", stays, _STAYS),
        Suite("ICU stays", stays[["has_time_of_day"]].fillna(False).agg(["any"]), [_CLOCK]),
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


def onset_rules(is_alarm: bool, lie_inside_stays: bool) -> list[Rule]:
    """An alarm learns from the onsets, so there a wrong one stops training."""
    rule, fix = must if is_alarm else should, "Correct the time or the label."
    rules = [must(counts_none("n_untimed"), "Each label of 1 has an onset.", _UNTIMED)] * is_alarm
    if lie_inside_stays:
        rules += [
            rule(counts_none("n_timed_negatives"), "No label of 0 has an onset.", fix),
            rule(counts_none("n_before_start"), "No onset is before its stay's start.", fix),
            rule(counts_none("n_after_end"), "No onset is after its stay's end.", fix),
        ]
    return rules


def _deaths_suite(admissions: pd.DataFrame) -> Suite:
    conflicts = admissions.loc[admissions["has_death"], "death_conflict"]
    table = pd.DataFrame({name: conflicts.ne(name) for name in _DEATHS}, dtype=bool)
    return Suite("Deaths", table, [should(is_true(name), *said) for name, said in _DEATHS.items()])


def _placed_suite(readings: pd.DataFrame) -> Suite:
    rule = must(
        counts_at_most("n_misplaced", MOST_MISPLACED * readings["n_rows"].sum()),
        f"At least {1 - MOST_MISPLACED:.0%} have a stay, and a time near it.",
        MISPLACED_FIX,
    )
    return Suite("Readings", readings.assign(n_misplaced=n_misplaced(readings)), [rule])


def _yield_suite(found: pd.DataFrame) -> Suite:
    claims = {
        "has_labs": "The laboratory's rows give results.",
        "has_vitals": "The chart's rows give vital signs.",
    }
    rules = [must(is_true(k), claims[k], f"{NO_YIELD[k]} {NO_YIELD_FIX}") for k in claims]
    return Suite("Source", found, rules)


def _register_suite(counts: pd.DataFrame) -> Suite:
    rules = (
        must(
            counts_at_most("n_unplaced", MOST_UNPLACED_OUTCOMES * counts["n_rows"].sum()),
            f"At least {1 - MOST_UNPLACED_OUTCOMES:.0%} have a time, and a patient with a stay.",
            "Check that the ids are spelt as the stays' are. If the table also covers other "
            "patients, keep only this export's.",
        ),
        should(counts_none("n_unplaced"), "Each has a time, and a patient with a stay.", _UNUSED),
        should(
            counts_none("n_outside_stays"),
            "Each falls in one of its patient's stays.",
            "The others, such as a death after discharge, make no label.",
        ),
    )
    return Suite("Rows of the table of outcomes", counts, rules)


def _events_suite(subject: str, counts: pd.DataFrame, *rules: Rule) -> Suite:
    # A few strays are what a live export has when its tables are written minutes apart.
    unknown, tolerated = "n_of_unknown_admission", 0.01 * counts["n_rows"].sum()
    links = (
        must(
            counts_at_most(unknown, tolerated), "At most 1% name an unknown admission.", _UNLINKED
        ),
        should(counts_none(unknown), "None names an unknown admission.", _UNUSED),
        should(counts_none("n_without_admission"), "Each names its admission.", _UNUSED),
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
            "Most readings of each lie in its plausible range.",
            f"Check the unit of {', '.join(units) or 'each'}. Convert it, or rename it.",
        ),
        should(
            is_between("n_without_number", 0, 0.5),
            "Most readings of each are numbers.",
            f"Words are dropped. Check {', '.join(wordy) or 'each'}.",
        ),
    )
    impossible = impossible_units(readings)
    unlikely = {k: v for k, v in unlikely_units(readings, stated).items() if k not in stated}
    with_units, names = readings.dropna(subset="unit")["variable"].unique(), totals.index
    possible = must(
        is_true("is_possible"),
        "Each can be in the unit that it states.",
        " ".join(impossible.values()),
    )
    likely = must(
        is_true("is_likely"),
        "Each that states no unit can be in the catalogue's.",
        " ".join(unlikely.values()),
    )
    common = should(
        counts_none("n_rare"),
        "None has a name that only a few patients have.",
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
