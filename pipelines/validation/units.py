"""Whether a variable's readings are in the unit that they are taken to be in."""

import math
from collections.abc import Mapping

import pandas as pd

from pipelines.config.catalogue import VARIABLES, variable_named
from pipelines.config.units import Unit, plain_unit

LEAST_PATIENTS = 5
"""Fewer may all be as ill as their values say."""
_LONGEST_UNIT = 16


def impossible_units(readings: pd.DataFrame) -> dict[str, str]:
    """The variables that state one, with what to do. `readings` are `sql/checks/`'s counts."""
    found = {}
    for name, rows in readings.dropna(subset="unit").groupby("variable"):
        # Whatever is longer than a unit may be a note on a patient.
        units = [unit if len(unit) <= _LONGEST_UNIT else "a long text" for unit in rows["unit"]]
        if rows["has_unknown_unit"].any():
            wrong = [
                unit for unit, is_it in zip(units, rows["has_unknown_unit"], strict=True) if is_it
            ]
            known = [
                each.name for each in variable_named(str(name)).all_units.values() if each.name
            ]
            found[str(name)] = (
                f"{name} cannot be in {' or '.join(wrong)}. Its units are {', '.join(known)}."
            )
        elif name not in VARIABLES and len(rows) > 1:
            found[str(name)] = (
                f"{name} is in {' and '.join(units)}, and is not in the catalogue, so it cannot "
                "be converted. Convert its readings to one unit, or use a separate variable name "
                "for each unit."
            )
    return found


def unlikely_units(
    readings: pd.DataFrame, stated: Mapping[str, str], least_patients: int = LEAST_PATIENTS
) -> dict[str, str]:
    """The variables whose bulk has no unit and cannot be in the one assumed, with what to do."""
    found = {}
    for row in readings[readings["unit"].isna()].to_dict("records"):
        variable, n_numbers = (
            variable_named(row["variable"]),
            row["n_rows"] - row["n_without_number"],
        )
        if (
            not variable.usual
            or row["n_unusual"] <= n_numbers / 2
            or row["n_patients"] < least_patients
        ):
            continue
        assumed = variable.all_units.get(
            plain_unit(stated.get(variable.name, "")), Unit(variable.unit)
        )
        raw, (low, high) = (
            math.exp(row["log_of_unusual"]) / assumed.factor + assumed.zero,
            variable.usual,
        )
        if likely := [
            each for each in variable.all_units.values() if low <= each.convert(raw) <= high
        ]:
            found[variable.name] = (
                f"Most readings of {variable.name} cannot be in {assumed.name}, and are probably "
                f"in {likely[0].name}. Add a column unit to the events, or set `units` to "
                f'{{ {variable.name} = "{likely[0].name}" }}. If they are in {assumed.name} after '
                "all, set `units` to that."
            )
    return found
