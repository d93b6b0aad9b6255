"""Which inputs of an older model are no longer read as they were when it was trained."""

from collections.abc import Collection

import pandas as pd

from pipelines.config.catalogue import VARIABLES

MEANT_OTHERWISE = ("urine", "gcs_verbal")
"""Under rules 1, amounts were averaged, and a tube was a verbal score of 1."""

# fmt: off
_NARROWER = {
    "weight": (20, 400), "height": (100, 250), "platelets": (0, 10_000), "white_cells": (0, 1000),
    "sodium": (0, 200), "anion_gap": (0, 10_000), "urea_nitrogen": (0, 300), "bilirubin": (0, 150),
    "ptt": (0, 150), "pt": (0, 150), "cholesterol": (0, 2000), "troponin_i": (0, 1000),
    "troponin_t": (0, 1000), "paco2": (0, 300),
}
"""The ranges under rules 1 that have since been widened."""
# fmt: on
_NEW = (
    "etco2",
    "base_excess",
    "calcium",
    "phosphate",
    "bilirubin_direct",
    "fibrinogen",
    "dialysis",
    "antibiotic",
    "culture",
    "norepinephrine",
    "epinephrine",
    "phenylephrine",
    "dopamine",
    "dobutamine",
    "vasopressin",
)
"""Under rules 1 these were a hospital's own names, with no unit and no range."""


def corrected_inputs(
    variables: Collection[str], readings: pd.DataFrame, hourly: pd.DataFrame
) -> list[str]:
    """Those of a model from rules 1 that this source now gives other values of."""
    # A stated Fahrenheit is mostly MIMIC's, which was always converted.
    converted = readings["n_converted"].where(readings["unit"] != "f", 0)
    counts = converted + readings[["n_copies", "n_bounds", "n_found_by_patient"]].sum(axis=1)
    changed = {*readings.loc[counts > 0, "variable"]}
    changed |= {*readings.loc[readings["n_out_of_range"] > 0, "variable"]} & {*_NEW}
    if readings["n_placeholders"].any():
        changed |= {"gcs_verbal", "ventilated"}
    for name, values in hourly.groupby("variable")["value"]:
        low, high = _NARROWER.get(str(name), (-float("inf"), float("inf")))
        is_amount = name in VARIABLES and VARIABLES[str(name)].is_amount
        if is_amount or not values.between(low, high, "right").all():
            changed.add(name)
    return [name for name in variables if name in changed]
