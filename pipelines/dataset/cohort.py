"""Describe a cohort: who was left out, and a fingerprint of who and what is in."""

import hashlib

import pandas as pd


def attrition_table(counts: pd.DataFrame, min_age: int, hours: int) -> pd.DataFrame:
    """Lay out the result of `sql/attrition.sql` in the order in which its rules apply."""
    rules = {
        "all": "Hospital admissions",
        "no_icu_stay": "No ICU stay, or no entry time",
        "too_young": f"Younger than {min_age}",
        "died_before_entry": "Died before entering the ICU",
        "no_vital_sign": f"No valid vital sign in the first {hours} h",
    }
    by_outcome = counts.set_index("outcome")["n_admissions"]
    left_out = by_outcome.reindex(list(rules), fill_value=0).to_numpy()
    return pd.DataFrame(
        {
            "step": list(rules.values()),
            "left_out": left_out,
            "remaining": by_outcome.sum() - left_out.cumsum(),
        }
    )


def fingerprint(cohort: pd.DataFrame, hourly: pd.DataFrame) -> str:
    """The same for the same stays, labels and values, whatever files they came from."""
    checksum = hashlib.sha256()
    for table in cohort[["stay_id", "subject_id", "label"]], hourly.round({"value": 6}):
        checksum.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return checksum.hexdigest()[:16]
