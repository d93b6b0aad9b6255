"""What a model's results say about it wherever it goes."""

import math
from collections.abc import Iterable
from dataclasses import asdict

import pandas as pd

from pipelines.models.provenance import DataSet, ShownFigure
from pipelines.protocols.evaluator import BEFORE, DEPLOYED, Tables
from pipelines.reporting.formats import MEASURES, Row, keyed, known, only
from pipelines.sources.source import Origin

UNDERTRAINED = "The model came from a quick run, so it is undertrained."
NO_COUNT_IN = ("auroc", "calibration_slope", "observed_to_expected")
"""The measures from which no count of patients can be worked out."""
SHARES = ("sensitivity", "specificity", "ppv")
_AT_THE_THRESHOLD = ("sensitivity", "alerts_per_100_bed_days", "ppv", "specificity", "hours_seen")


def data_set_of(origin: Origin, tables: Tables, notices: Iterable[str]) -> DataSet:
    n_stays = only(tables["cohort"]).n_stays
    size = int(n_stays) if known(n_stays) else None
    return DataSet(origin.description, size, shown_figures(tables), [*notices], origin.is_icu)


def shown_figures(tables: Tables, model: str = DEPLOYED) -> list[ShownFigure]:
    """Rates come from the page's tables, which tell a range from an exact figure."""
    summary = keyed(tables["summary"], model=model)
    if only(tables["test_set"]).is_withheld:
        return [rounded(summary["auroc"])]
    rates = keyed(tables["models"], model=model) if "models" in tables else {}
    calls = {DEPLOYED: "operating_point", BEFORE: "calls_before"}.get(model, f"calls_{model}")
    if calls in tables:
        rates |= keyed(tables[calls])
    rows = [summary["auroc"], *map(rates.get, _AT_THE_THRESHOLD)]
    rows += [
        *map(summary.get, (*NO_COUNT_IN[1:], "auprc", "utility")),
        rates.get("median_lead_hours"),
    ]
    return [rounded(row) for row in rows if row is not None]


def rounded(row: Row) -> ShownFigure:
    """To the decimals that a page prints, since further ones could give a count away."""
    decimals = 2 if row.measure in SHARES else MEASURES[row.measure][1]
    low, high = (float(end) if math.isfinite(end) else None for end in (row.low, row.high))
    if math.isfinite(row.value):
        ends = (end and round(end, decimals) for end in (low, high))
        return ShownFigure(row.measure, round(float(row.value), decimals), *ends)
    steps = 10**decimals  # Bounds are rounded outward, so that they stay true.
    low = low and math.floor(round(low * steps, 6)) / steps
    return ShownFigure(row.measure, None, low, high and math.ceil(round(high * steps, 6)) / steps)


def as_table(figures: list[ShownFigure]) -> pd.DataFrame:
    table = pd.DataFrame(map(asdict, figures), columns=["measure", "value", "low", "high"])
    return table.astype(dict.fromkeys(("value", "low", "high"), float))


def notices_of(tables: Tables, is_quick: bool, concerns: Iterable[str]) -> list[str]:
    """Warnings that stay with a model wherever it is tested, such as that of a quick run."""
    return [
        *[UNDERTRAINED] * is_quick,
        *(f"The checks of the training data warned: {each}" for each in concerns),
        *["The original test set was too small for its figures to mean much."]
        * bool(only(tables["test_set"]).is_too_small),
    ]
