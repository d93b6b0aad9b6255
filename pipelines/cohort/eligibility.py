"""Apply a study's criteria: which stays they leave out, and from when the rest are at risk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.cohort.criteria import Rule
from pipelines.cohort.request import Request

Query = Callable[[str], pd.DataFrame]
UNSETTLED = "whose criteria are not yet settled"


@dataclass(frozen=True)
class Assessment:
    broken: pd.DataFrame
    """A column for each rule, by its title: whether it leaves the stay out."""
    first_hour: np.ndarray
    """(stays,): the first hour at whose end all of the stay's criteria are settled."""
    in_hindsight: list[str]
    """The names of the rules that could not have been applied at the bedside."""


def assess(stays: pd.DataFrame, rules: Sequence[Rule], query: Query, is_live: bool) -> Assessment:
    """If it `is_live`, nothing that became known later leaves out a stay that has a prediction."""
    broken, first_hour, in_hindsight = {}, stays["first_hour"].to_numpy(int), []
    for number, rule in enumerate(rules):
        if not rule.file or (is_live and rule.is_known_at_discharge):
            in_hindsight.append(rule.name)
            continue
        met = query(f"criterion_{number}")
        place = pd.Index(met["stay_id"]).get_indexer(pd.Index(stays["stay_id"]))
        hour = np.append(met["met_hour"].to_numpy(float), np.nan)[place]
        is_met, is_late = place >= 0, rule.is_known_at_discharge
        if rule.is_inclusion and not is_late:
            # A reading that became known in hour h is among the inputs of that hour's prediction.
            first_hour = np.fmax(first_hour, np.floor(hour)).astype(int)
        elif rule.within_hours is not None:
            first_hour = np.maximum(first_hour, int(np.ceil(rule.within_hours)) - 1)
        elif not is_late:
            # With no window, an exclusion is settled only if it is known by the first prediction.
            is_known_later = hour >= stays["first_hour"].to_numpy() + 1
            is_met, is_late = is_met & ~(is_known_later & is_live), bool(is_known_later.any())
        is_late |= bool((is_met & np.isnan(hour)).any())
        broken[rule.title] = is_met != rule.is_inclusion
        in_hindsight += [rule.name] * is_late
    return Assessment(pd.DataFrame(broken, stays.index, dtype=bool), first_hour, in_hindsight)


def new_cohort(
    stays: pd.DataFrame, request: Request, query: Query
) -> tuple[pd.DataFrame, dict[str, int], list[str]]:
    """Those of the eligible stays that are in a model's cohort, how many each rule left out, and
    what the model's user must know."""
    found = assess(stays, request.criteria, query, is_live=True)
    counts = dict(_outside_by_design(request, query))
    is_out = np.zeros(len(stays), bool)
    for rule in request.criteria:
        if rule.title in found.broken:
            counts[f"outside the criterion “{rule.name}”"] = (
                found.broken[rule.title] & ~is_out
            ).sum()
            is_out |= found.broken[rule.title].to_numpy()
    kept = stays.assign(first_hour=found.first_hour)[~is_out].reset_index(drop=True)
    notes = [
        f"The model's criterion “{rule.name}” "
        + (
            "depends on what is known only later in the stay, or at discharge"
            if rule.file
            else "is not in the model's file"
        )
        + ", so it cannot be applied here. Stays that the study would have left out get risks too."
        for rule in request.criteria
        if rule.name in found.in_hindsight
    ]
    return kept, counts, notes


def _outside_by_design(request: Request, query: Query) -> Iterator[tuple[str, int]]:
    cohort = request.cohort
    if cohort.stays == "first_of_patient" or cohort.time_zero != "icu_entry":
        stays = query("first_stays")
        stays = stays[~stays["too_young"] & ~stays["died_before_entry"]]
        yield "not the patient's first", stays["later_stay"].sum()
        yield "with no time zero yet", (stays["time_zero"].isna() & ~stays["later_stay"]).sum()
