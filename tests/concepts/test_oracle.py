"""The labels and SOFA on the demos, against what mimic-code's concepts give."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hospital import Sql

from pipelines.config.catalogue import VARIABLES
from pipelines.config.items import ITEM_ROLES

HOUR = pd.Timedelta(hours=1)


def oracle(open_data, edition, name):
    table = pd.read_parquet(open_data / f"mimic-code-concepts/mimic-{edition}/{name}.parquet")
    return table.rename(columns=str.lower).rename(columns={"icustay_id": "stay_id"})


def agreement(open_data, workspace, edition, task, theirs, **settings):
    sql = Sql(open_data / f"mimic-{edition}-demo", workspace, task, protocol="alarm", **settings)
    stays = sql.query("screening").dropna(subset="stay_id").set_index("stay_id")
    ours = stays["hours_to_outcome"].to_numpy(float)
    theirs = ((theirs.reindex(stays.index) - stays["time_zero"]) / HOUR).to_numpy(float)
    agrees = (
        (np.isnan(ours) & np.isnan(theirs))
        | ((ours < 1) & (theirs < 1))
        | (abs(ours - theirs) <= 2)
    )
    print(f"{task} on MIMIC-{edition.upper()}: {agrees.sum()} of {len(agrees)}")
    print(np.column_stack([ours, theirs])[~agrees].round(1).tolist())
    return agrees.mean()


def injuries(open_data, edition):
    stages = oracle(open_data, edition, "kdigo_stages")
    return stages[stages["aki_stage"] > 0].groupby("stay_id")["charttime"].min()


# The oracle departs from KDIGO in ways that docs/outcomes.md lists.
@pytest.mark.parametrize(("edition", "least"), [("iv", 0.91), ("iii", 0.68)])
def test_kidney_injury(open_data, workspace, edition, least):
    assert agreement(open_data, workspace, edition, "aki", injuries(open_data, edition)) >= least


def test_those_ways_are_what_parts_the_two_on_mimic_iii(open_data, workspace):
    label = (Path(__file__).parents[2] / "docs/aki_of_mimic_iii.sql").read_text()
    shares = {
        edition: agreement(
            open_data,
            workspace,
            edition,
            "aki_of_mimic_iii",
            injuries(open_data, edition),
            label=label,
        )
        for edition in ("iii", "iv")
    }
    assert shares["iii"] >= 0.9 > shares["iv"]


def test_sepsis(open_data, workspace):
    cases = oracle(open_data, "iv", "sepsis3").set_index("stay_id")
    theirs = cases[["suspected_infection_time", "sofa_time"]].max(axis=1)
    assert (
        agreement(open_data, workspace, "iv", "sepsis", theirs, count_screening_swabs=True) >= 0.92
    )
    sql = Sql(open_data / "mimic-iv-demo", workspace, "sepsis")
    assert sql.query("screening")["label"].sum() == 45


def test_sofa(open_data, workspace):
    found = Sql(open_data / "mimic-iv-demo", workspace, "sepsis").queries("first_stays", "sofa")
    theirs = oracle(open_data, "iv", "sofa").merge(found["first_stays"])
    theirs["hour"] = ((theirs["endtime"] - theirs["time_zero"]) / HOUR).round().astype(int) - 1
    theirs = theirs[(theirs["hour"] >= 0) & (theirs["endtime"] <= theirs["left_at"])]
    both = theirs.merge(found["sofa"].query("not as_known"), "left", ["admission_id", "hour"])
    is_near = (both["total"].fillna(0) - both["sofa_24hours"]).abs() <= 1
    print(f"SOFA: {is_near.mean():.3f} of {len(both)} hours")
    assert len(both) > 10_000
    assert is_near.mean() >= 0.85


LABELS = {
    "heart_rate": "heart rate", "respiratory_rate": "resp", "spo2": "spo2|o2 saturation",
    "systolic_bp": r"systolic|^arterial bp( #2)?$|^manual bp$|^nbp$", "diastolic_bp": "diastolic",
    "mean_bp": "mean", "gcs_eye": "eye", "gcs_verbal": "verbal", "gcs_motor": "motor",
    "fio2": "fio2|inspired o2|^oxygen$", "ventilated": "ventilator mode|o2 delivery",
    "urine": "urine|foley|void|cath|suprapubic|nephrostomy|stent|ileoconduit|irrigant",
    "weight": "weight|wt", "height": "height|admit ht", "white_cells": "white blood|wbc",
    "platelets": "platelet count", "alp": "alkaline phos", "pao2": "^po2", "paco2": "^pco2",
    "sao2": "oxygen saturation", "calcium": "calcium, total", "bilirubin": "bilirubin, total",
    "bilirubin_direct": "bilirubin, direct", "dialysis": "dialysis|crrt",
    "norepinephrine": "norepinephrine|levophed", "epinephrine": "^epinephrine",
    "phenylephrine": "phenylephrine|neosynephrine", "oxygen_flow": "o2 flow",
}  # fmt: skip


def test_each_itemid_is_what_the_dictionaries_say(open_data):
    paths = (
        "iii-demo/D_ITEMS",
        "iii-demo/D_LABITEMS",
        "iv-demo/icu/d_items",
        "iv-demo/hosp/d_labitems",
    )
    items = pd.concat(
        pd.read_csv(open_data / f"mimic-{path}.csv.gz").rename(columns=str.lower) for path in paths
    )
    wrong = []
    for name, variable in VARIABLES.items():
        for itemid in variable.itemids:
            labels = items.loc[items["itemid"] == itemid, "label"].str.lower()
            if not labels.str.contains(
                LABELS.get(name, name.replace("_", " ")).replace("( ", "(?: ")
            ).any():
                wrong.append((name, itemid, labels.tolist()))
    assert wrong == []
    assert items["itemid"].isin(ITEM_ROLES).groupby(items["itemid"]).any().sum() == len(ITEM_ROLES)
    derived = {"avpu", "gcs", "antibiotic", "culture", "supplemental_oxygen"}
    assert {name for name, variable in VARIABLES.items() if not variable.itemids} == derived
