"""Describe a cohort: who was left out, and a fingerprint of who and what is in."""

import hashlib

import pandas as pd

from pipelines.study import Study


def attrition_table(counts: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Lay out the result of `sql/attrition.sql` in the order in which its rules apply."""
    rules = {
        "all": "Hospital admissions",
        "no_icu_stay": "No ICU stay, or no entry time",
        "too_young": f"Younger than {study.min_age}",
        "died_before_entry": "Died before entering the ICU",
        "no_vital_sign": f"No valid vital sign in the first {study.hours} h",
    }
    if study.is_clinical:
        rules["died_in_window"] = f"Died in the first {study.hours} h"
        rules["left_in_window"] = f"Left the ICU in the first {study.hours} h"
        if study.task != "mortality":
            rules["outcome_in_window"] = f"Had the outcome by hour {study.hours}"
    by_outcome = counts.set_index("outcome")["n_admissions"]
    left_out = by_outcome.reindex(list(rules), fill_value=0).to_numpy()
    return pd.DataFrame(
        {
            "step": list(rules.values()),
            "left_out": left_out,
            "remaining": by_outcome.sum() - left_out.cumsum(),
        }
    )


def fingerprint(*tables: pd.DataFrame) -> str:
    """The same for the same rows in the same order, whatever files they came from."""
    checksum = hashlib.sha256()
    for table in tables:
        checksum.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return checksum.hexdigest()[:16]


def data_fingerprint(cohort: pd.DataFrame, hourly: pd.DataFrame) -> str:
    """Of the stays, their labels and their values. Engines differ below the rounding."""
    return fingerprint(cohort[["stay_id", "subject_id", "label"]], hourly.round({"value": 6}))
