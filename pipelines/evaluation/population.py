"""Who is in a cohort, who was left out, and what was measured."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pipelines.dataset.cohort import Cohort
from pipelines.dataset.places import places_among
from pipelines.dataset.variables import VALID, Hourly
from pipelines.evaluation.disclosure import Disclosure
from pipelines.evaluation.groups import groupings


def population_tables(cohort: Cohort, hourly: Hourly, min_cell: int) -> dict[str, pd.DataFrame]:
    dropped = hourly.readings[hourly.readings["outcome"] != VALID]
    # By variable, a count of readings could be one of stays, and give away what is withheld.
    dropped = dropped.groupby("outcome", as_index=False)[["n_readings"]].sum()
    return {
        "cohort": sizes(cohort.stays, min_cell),
        "attrition": attrition(cohort, min_cell),
        "baseline": baseline(cohort.stays, hourly.values, min_cell),
        "dropped_readings": dropped.assign(
            n_readings=dropped["n_readings"].where(dropped["n_readings"] >= min_cell)
        ),
    }


def sizes(stays: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """One row: the stays, their patients and those with the outcome."""
    everyone, is_positive = _disclosure(stays, min_cell), stays["label"].to_numpy(bool)
    # The stays less the patients are a count too.
    returning = everyone[stays["subject_id"].duplicated()]
    low, high = everyone.bounds(is_positive)
    row = {
        "n_stays": everyone.count,
        "n_patients": np.nan if np.isnan(returning.count + everyone.count) else everyone.n_patients,
        "n_positive": low if low == high else np.nan,
        "is_timed": stays["hours_to_outcome"].notna().any(),
    }
    return pd.DataFrame([row])


def attrition(cohort: Cohort, min_cell: int) -> pd.DataFrame:
    """`step, left_out, remaining`. A rule that left few out is joined to the next."""
    applied = [rule for rule in cohort.rules if (cohort.left_out["rule"] == rule).any()]
    rule = pd.Index(applied).get_indexer(pd.Index(cohort.left_out["rule"]))
    runs = _disclosure(cohort.left_out, min_cell).pooled(rule, len(applied)) if applied else []
    remaining = len(cohort.stays) + len(rule)
    rows = [("Hospital admissions", 0.0, float(remaining))]
    for run in runs:
        n = np.isin(rule, run).sum()
        remaining -= n
        rows.append(("; or ".join(applied[each] for each in run), n, remaining))
    if _disclosure(cohort.stays, min_cell).is_small or (applied and not runs):
        rows = [("Hospital admissions", 0, np.nan), ("Left out", np.nan, np.nan)]
    return pd.DataFrame(rows, columns=["step", "left_out", "remaining"])


def baseline(stays: pd.DataFrame, hourly: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """For each class, or for all stays if one is small: its groups, and its first values."""
    everyone, labels = _disclosure(stays, min_cell), stays["label"].to_numpy()
    if any(everyone[labels == each].is_small or each not in labels for each in (0, 1)):
        labels = np.full(len(stays), -1)
    first = hourly.drop_duplicates(["stay_id", "variable"])
    first = first.pivot(index="stay_id", columns="variable", values="value").reindex(
        stays["stay_id"]
    )
    groups, rows = list(groupings(stays, labels, min_cell)), []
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


def coverage(stays: pd.DataFrame, hourly: pd.DataFrame, min_cell: int) -> pd.DataFrame:
    """`variable, hour, share`: of the stays that last so long, for the ten commonest."""
    patient_of, tables = pd.factorize(stays["subject_id"])[0], []
    stay = places_among(stays, hourly)
    n_lasting = np.bincount(stays["n_hours"] - 1)[::-1].cumsum()[::-1]
    counts = hourly["variable"].value_counts()
    for name in sorted(counts.index[counts > 0][:10]):
        rows = np.flatnonzero(hourly["variable"] == name)
        hour = hourly["hour"].to_numpy()[rows]
        # A row for each hour and a column for each patient, whose stays are added up.
        seen = csr_array((np.ones(len(rows)), (hour, patient_of[stay[rows]])))
        cells = pd.DataFrame({"size": seen.sum(axis=1), "nunique": np.diff(seen.indptr)})
        cells = cells[cells["size"] > 0]
        # Hundredths, so that nearly all stays cannot be told from all.
        share = (cells["size"] / n_lasting[cells.index]).round(2)
        tables.append((name, share.where(cells["nunique"] >= min_cell)))
    shares = [(name, hour, each) for name, share in tables for hour, each in share.items()]
    return pd.DataFrame(shares, columns=["variable", "hour", "share"])


def _quartiles(values: np.ndarray, rows: Disclosure) -> dict[str, float]:
    is_known = ~np.isnan(values)
    if rows[is_known].is_small or not is_known.any():
        return {}
    found = np.quantile(values[is_known], [0.25, 0.5, 0.75])
    return dict(zip(("q1", "median", "q3"), found, strict=True))


def _disclosure(rows: pd.DataFrame, min_cell: int) -> Disclosure:
    return Disclosure(rows["subject_id"].to_numpy(), min_cell)
