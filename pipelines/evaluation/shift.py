"""How some stays differ from those that a model was trained on."""

import numpy as np
import pandas as pd

from pipelines.dataset.charts import Charts
from pipelines.dataset.preparation import Preparation
from pipelines.evaluation.disclosure import Disclosure

_COLUMNS = ["variable", "median_then", "median_now", "shift", "charted_then", "charted_now"]


def shift_table(prepared: Preparation, charts: Charts, stays: Disclosure) -> pd.DataFrame:
    """`shift` is the values' mean normal score by the training data, where it was 0."""
    names = [*prepared.variables, *["age"] * ("age" in prepared.traits)]
    stay, n_hours, rows = charts.stay, charts.is_recorded.sum(), []
    for column, name in enumerate(names):
        is_known, quantiles = ~np.isnan(charts.values[:, column]), prepared.quantiles[:, column]
        values, charted = charts.values[is_known, column], round(is_known.sum() / n_hours, 3)
        now = np.nan, np.nan
        if stays[np.unique(stay[is_known])].is_small or not len(values):
            charted = np.nan if len(values) else 0
        else:
            moved = (
                prepared.scores_of(column, values).mean()
                - prepared.scores_of(column, quantiles).mean()
            )
            now = np.median(values), moved
        then = np.nan if prepared.charted is None else prepared.charted[column].round(3)
        rows.append((name, np.median(quantiles), *now, then, charted))
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return table.sort_values("shift", key=abs, ascending=False, kind="stable", ignore_index=True)
