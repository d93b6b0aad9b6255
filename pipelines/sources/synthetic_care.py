"""Invent the tables of urine, infusions and prescriptions for the synthetic admissions.

Urine fails in some patients, and more often in those who die. Most MRSA carriers, who are feverish,
get a blood culture and an antibiotic with their swab, and some of them a vasopressor.
"""

import numpy as np
import pandas as pd

from pipelines.config.catalogue import VARIABLES

_IDS = ["SUBJECT_ID", "HADM_ID"]
_MINUTE = np.timedelta64(1, "m")


def care_tables(cases: pd.DataFrame, cultures: pd.DataFrame, seed: int) -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng([seed, 1])
    swabs = cultures.dropna(subset=["HADM_ID", "CHARTTIME"]).drop_duplicates("HADM_ID")
    swabbed = cases.merge(swabs[["HADM_ID", "CHARTTIME"]].astype({"HADM_ID": int}))
    treated = swabbed[rng.random(len(swabbed)) < np.where(swabbed["mrsa"], 0.9, 0.1)]
    shocked = treated.sample(frac=0.7, random_state=rng)
    dialysed = cases[cases["mortality"]].sample(frac=0.1, random_state=rng)
    cultured = treated[[*_IDS, "CHARTTIME"]].assign(
        CHARTDATE=treated["CHARTTIME"].dt.normalize(), SPEC_TYPE_DESC="BLOOD CULTURE"
    )
    return {
        "MICROBIOLOGYEVENTS": pd.concat([cultures, cultured]),
        "DIAGNOSES_ICD": dialysed[_IDS].sample(frac=0.2, random_state=0).assign(ICD9_CODE="5856"),
        "OUTPUTEVENTS": _urine(cases, rng),
        "PRESCRIPTIONS": treated[_IDS].assign(
            STARTDATE=treated["CHARTTIME"].dt.floor("D"), DRUG="Vancomycin", ROUTE="IV"
        ),
        "INPUTEVENTS_MV": shocked[_IDS].assign(
            ITEMID=VARIABLES["norepinephrine"].infusion[-1],
            STARTTIME=shocked["CHARTTIME"] + 120 * _MINUTE,
            ENDTIME=shocked["CHARTTIME"] + 600 * _MINUTE,
            RATE=rng.uniform(0.03, 0.3, len(shocked)).round(2),
            RATEUOM="mcg/kg/min",
        ),
        "INPUTEVENTS_CV": dialysed[_IDS].assign(
            ITEMID=VARIABLES["dopamine"].infusion[0],
            CHARTTIME=dialysed["OUTTIME"] - 180 * _MINUTE,
            RATE=5.0,
            RATEUOM="mcgkgmin",
        ),
        "PROCEDUREEVENTS_MV": dialysed[_IDS].assign(
            ITEMID=VARIABLES["dialysis"].procedure[0],
            STARTTIME=dialysed["OUTTIME"] - 240 * _MINUTE,
            ENDTIME=dialysed["OUTTIME"],
        ),
    }


def weights(cases: pd.DataFrame) -> pd.DataFrame:
    """As rows of the chart."""
    times = dict.fromkeys(["CHARTTIME", "STORETIME"], cases["INTIME"])
    return cases[_IDS].assign(ITEMID=VARIABLES["weight"].chart[0], VALUENUM=_kg(cases), **times)


def _kg(cases: pd.DataFrame) -> pd.Series:
    return 55.0 + cases["SUBJECT_ID"] * 7 % 50


def _urine(cases: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Every three hours, for up to four days."""
    hours = np.arange(3, 97, 3)
    fails = rng.random(len(cases)) < np.where(cases["mortality"], 0.7, 0.2)
    onset = np.where(fails, rng.uniform(6, 60, len(cases)), np.inf)[:, None]
    rate = 1.1 - 0.9 * np.clip(1 - (onset - hours) / 24, 0, 1)  # In mL/kg/h.
    ml = 3 * _kg(cases).to_numpy()[:, None] * rate * rng.lognormal(0, 0.2, rate.shape)
    rows = cases.loc[cases.index.repeat(len(hours)), [*_IDS, "INTIME", "OUTTIME"]]
    rows["CHARTTIME"] = rows["INTIME"] + np.tile(hours, len(cases)) * 60 * _MINUTE
    rows = rows.assign(ITEMID=VARIABLES["urine"].output[0], VALUE=ml.ravel().round())
    return rows[rows["CHARTTIME"] < rows["OUTTIME"]].drop(columns=["INTIME", "OUTTIME"])
