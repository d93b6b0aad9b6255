"""Who is in a cohort, who was left out, and what was measured."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pipelines.cohort.hourly import VALID, Hourly
from pipelines.cohort.places import columns_among, with_places
from pipelines.cohort.selection import Cohort
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.groups import groupings
from pipelines.runtime.batches import Batches
from pipelines.validation.counts import count_range, rough_count

_SHARE_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5)


def population_tables(cohort: Cohort, hourly: Hourly, min_cell: int) -> dict[str, pd.DataFrame]:
    counts = reading_counts(hourly, min_cell)
    criteria = {"criteria": criteria_table(cohort)} if cohort.criteria else {}
    return criteria | {
        "cohort": sizes(cohort.stays, min_cell),
        "attrition": attrition(cohort, min_cell),
        "baseline": baseline(cohort.stays, hourly.values, min_cell, cohort.subgroups),
        "dropped_readings": counts[counts["outcome"] != VALID].reset_index(drop=True),
    }


def criteria_table(cohort: Cohort) -> pd.DataFrame:
    """`criterion, role, definition, is_applied, is_in_hindsight`."""
    rows = [
        (
            rule.name,
            "Inclusion" if rule.is_inclusion else "Exclusion",
            rule.definition,
            bool(rule.file),
            rule.name in cohort.in_hindsight,
        )
        for rule in cohort.criteria
    ]
    columns = ["criterion", "role", "definition", "is_applied", "is_in_hindsight"]
    return pd.DataFrame(rows, columns=columns)


def reading_counts(hourly: Hourly, min_cell: int) -> pd.DataFrame:
    """`outcome, n_readings, rounded`: how many were valid, and how many dropped for what.

    An exact count, less the validation page's or another step's, could be a small one. So
    `n_readings` is given only where nothing is protected.
    """
    totals = hourly.readings.groupby("outcome", as_index=False)[["n_readings"]].sum()
    rounded = [rough_count(n, min_cell) for n in totals["n_readings"]]
    return totals.assign(rounded=rounded, **({"n_readings": np.nan} if min_cell > 1 else {}))


def sizes(stays: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """One row: the stays, their patients and those with the outcome.

    A small count is NaN, and `stays` and `positive` then say in words what may be said of it.
    """
    everyone, is_positive = _disclosure(stays, min_cell), stays["label"].to_numpy(bool)
    # The stays less the patients are a count too.
    returning = everyone[stays["subject_id"].duplicated()]
    low, high = everyone.bounds(is_positive)
    row = {
        "n_stays": everyone.count,
        "n_patients": np.nan if np.isnan(returning.count + everyone.count) else everyone.n_patients,
        "n_positive": low if low == high else np.nan,
        "is_timed": stays["hours_to_outcome"].notna().any(),
        "stays": _few(len(stays), min_cell) if np.isnan(everyone.count) else f"{len(stays):,}",
        "positive": _bound(low, high, len(stays)),
    }
    return pd.DataFrame([row])


def attrition(cohort: Cohort, min_cell: int) -> pd.DataFrame:
    """`step, left_out, remaining, bound`. A rule that left few out is joined to the next.

    Where a count is NaN, `bound` stands for it: for the admissions in the first row, and for those
    left out in the others.
    """
    applied = [rule for rule in cohort.rules if (cohort.left_out["rule"] == rule).any()]
    rule = pd.Index(applied).get_indexer(pd.Index(cohort.left_out["rule"]))
    runs = _disclosure(cohort.left_out, min_cell).pooled(rule, len(applied)) if applied else []
    steps = [
        ("; or ".join(applied[each] for each in run), np.isin(rule, run).sum()) for run in runs
    ]
    n_stays, is_small = len(cohort.stays), _disclosure(cohort.stays, min_cell).is_small
    rows: list[tuple[str, float, float, str]]
    if applied and not runs:
        total = f"over {n_stays:,}" if not is_small else "a small number"
        if not is_small and len(rule) < min_cell:
            total = f"{n_stays + 1:,} to {n_stays + min_cell - 1:,}"
        few = _few(len(rule), min_cell) + " admissions" * (len(rule) >= min_cell)
        rows = [("; or ".join(applied), np.nan, np.nan if is_small else n_stays, few)]
        rows.insert(0, (cohort.screened, 0, np.nan, total))
    elif is_small:
        # The admissions' bound says no more than the rows below it do.
        least = sum(count_range(n, min_cell)[0] for _, n in steps)
        rows = [(cohort.screened, 0, np.nan, f"at least {least:,}" if least else "a small number")]
        rows += [(step, np.nan, np.nan, rough_count(n, min_cell)) for step, n in steps]
    else:
        rows = [(cohort.screened, 0, n_stays + len(rule), "")]
        for step, n in steps:
            rows.append((step, n, rows[-1][2] - n, ""))
    for title in (
        each.title for each in cohort.criteria if each.file and each.title not in applied
    ):
        earlier = cohort.rules[: cohort.rules.index(title)]
        at = max((n for n, row in enumerate(rows) if row[0].startswith((*earlier,))), default=0)
        rows.insert(at + 1, (title, 0, rows[at][2], ""))
    table = pd.DataFrame(rows, columns=["step", "left_out", "remaining", "bound"])
    return table.astype({"left_out": float, "remaining": float})


def baseline(
    stays: pd.DataFrame, hourly: Batches, min_cell: int, subgroups: Sequence[str] = ()
) -> pd.DataFrame:
    """For each class, or for all stays if one is small: its groups, and its first values."""
    everyone, labels = _disclosure(stays, min_cell), stays["label"].to_numpy()
    if any(everyone[labels == each].is_small or each not in labels for each in (0, 1)):
        labels = np.full(len(stays), -1)
    first = hourly.map(lambda batch: batch.drop_duplicates(["stay_id", "variable"])).whole()
    first = first.pivot(index="stay_id", columns="variable", values="value").reindex(
        stays["stay_id"]
    )
    groups, rows = list(groupings(stays, labels, min_cell, subgroups)), []
    for label in [] if everyone.is_small else np.unique(labels):
        own = labels == label
        row = {"label": label}
        rows.append(row | {"section": "all", "name": "Stays", "n": own.sum()})
        # The share with an age would undo the joining of a small band with those who have none.
        if stays["age"].notna().any():
            age = _quartiles(stays["age"].to_numpy(float)[own], everyone[own])
            rows.append(row | {"section": "all", "name": "Age, years"} | age)
        for title, names, group_of in groups:
            for group, name in enumerate(names):
                n = (group_of[own] == group).sum()
                rows.append(row | {"section": title, "name": name, "n": n, "value": n / own.sum()})
        for name in first.columns:
            values = first[name].to_numpy(float)[own]
            measured = everyone[own].share(~np.isnan(values))._asdict()
            described = measured | _quartiles(values, everyone[own])
            rows.append(row | {"section": "first value", "name": name} | described)
    columns = ["label", "section", "name", "n", "value", "low", "high", "q1", "median", "q3"]
    return pd.DataFrame(rows, columns=columns)


def coverage(stays: pd.DataFrame, hourly: Hourly, min_cell: int) -> pd.DataFrame:
    """`variable, hour, share`: of the stays that last so long, for the ten commonest."""
    n_lasting, names = np.bincount(stays["n_hours"] - 1)[::-1].cumsum()[::-1], hourly.variables
    patient_of, shape = pd.factorize(stays["subject_id"])[0], (len(names), len(n_lasting))
    n_values, n_patients = np.zeros((2, np.prod(shape)), int)
    pairs = np.zeros(0, int)  # Of a cell and a patient, until the cell has enough patients.
    for batch, stay in with_places(stays, hourly.values):
        cell = columns_among(names, batch) * shape[1] + batch["hour"].to_numpy()
        n_values += np.bincount(cell, minlength=len(n_values))
        few = (n_patients < min_cell)[cell]
        pairs = pd.unique(np.append(pairs, cell[few] * len(stays) + patient_of[stay[few]]))
        n_patients = np.maximum(n_patients, np.bincount(pairs // len(stays), None, len(n_values)))
        pairs = pairs[n_patients[pairs // len(stays)] < min_cell]
    n_values, n_patients = n_values.reshape(shape), n_patients.reshape(shape)
    # A step spans a small group, so that nearly all stays cannot be told from all.
    step = np.array([*_SHARE_STEPS, 1])[np.searchsorted(_SHARE_STEPS, (min_cell - 1) / n_lasting)]
    shares = ((n_values / n_lasting / step).round() * step).round(2)
    shares[n_patients < min_cell] = np.nan
    rows = [
        (names[at], hour, shares[at, hour])
        for at in sorted(np.argsort(-n_values.sum(axis=1), kind="stable")[:10])
        for hour in np.flatnonzero(n_values[at])
    ]
    return pd.DataFrame(rows, columns=["variable", "hour", "share"])


def _few(n_rows: int, min_cell: int) -> str:
    """A count of the rows of a few patients, who may have many."""
    return f"fewer than {min_cell}" + " patients'" * (n_rows >= min_cell)


def _bound(low: int, high: int, whole: int) -> str:
    if low == high:
        return f"{low:,}"
    if low > 0:
        return f"at least {low:,}"
    return f"fewer than {high + 1:,}" if high < whole else ""


def _quartiles(values: np.ndarray, rows: Disclosure) -> dict[str, float]:
    is_known = ~np.isnan(values)
    if rows[is_known].is_small or not is_known.any():
        return {}
    found = np.quantile(values[is_known], [0.25, 0.5, 0.75])
    return dict(zip(("q1", "median", "q3"), found, strict=True))


def _disclosure(rows: pd.DataFrame, min_cell: int) -> Disclosure:
    return Disclosure(rows["subject_id"].to_numpy(), min_cell)
