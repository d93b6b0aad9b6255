"""How some stays differ from those that a model was trained on."""

import numpy as np
import pandas as pd

from pipelines.config.catalogue import variable_named
from pipelines.evaluation.disclosure import Disclosure
from pipelines.features.preparation import Preparation
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.mapped import rows_from

_COLUMNS = [
    "variable", "unit", "median_then", "median_now", "shift",
    "charted_then", "charted_now", "frequency_shift",
]  # fmt: skip


def shift_table(prepared: Preparation, series: TimeSeries, stays: Disclosure) -> pd.DataFrame:
    """A row for each variable, the most changed first, in either its values or its frequency.

    `shift` is the values' mean normal score by the training data, where it was 0.
    `frequency_shift` is Cohen's h of the share of hours with a value. Both are in standard
    deviations. Age is not measured by the hour, and so has no frequency.
    """
    names = [*prepared.variables, *["age"] * ("age" in prepared.static_features)]
    columns, stay, rows = [*prepared.variables, *prepared.static_features], series.stay, []
    is_recorded = series.is_recorded
    for name in names:
        column, is_hourly = columns.index(name), name in prepared.variables
        cells = rows_from(series.table[:, column], series.rows_in_table)
        is_known, quantiles = ~np.isnan(cells), prepared.quantiles[:, column]
        values, charted = cells[is_known], round(is_known[is_recorded].mean(), 3)
        now = np.nan, np.nan
        if stays[np.unique(stay[is_known])].is_small or not len(values):
            charted = np.nan if len(values) else 0
        else:
            moved = (
                prepared.scores_of(column, values).mean()
                - prepared.scores_of(column, quantiles).mean()
            )
            now = np.median(values), moved
        median = np.median(quantiles)
        if not quantiles.any() and not prepared.charted[column]:
            median, now = np.nan, (now[0], np.nan)  # Training never saw it.
        then = prepared.charted[column].round(3)
        # What only a few patients have ranks as if none had it, which tells nothing of how few.
        change = 2 * (np.arcsin(np.sqrt(np.nan_to_num(charted))) - np.arcsin(np.sqrt(then)))
        frequency = (then, charted, change) if is_hourly else (np.nan,) * 3
        unit = variable_named(name).unit if is_hourly else "years"
        rows.append((name, unit, median, *now, *frequency))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    size = table[["shift", "frequency_shift"]].abs().max(axis=1)
    return table.loc[size.sort_values(ascending=False, kind="stable").index].reset_index(drop=True)
