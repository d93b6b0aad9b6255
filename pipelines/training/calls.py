"""From risks to calls."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pipelines.dataset.charts import Charts
from pipelines.training.deployed import DeployedModel

Caller = Callable[[DeployedModel, Charts, np.ndarray], dict[str, Any]]
"""Gives the columns that follow `risk` in a prediction. No row depends on a later one."""


def one_call(deployed: DeployedModel, charts: Charts, risks: np.ndarray) -> dict[str, Any]:
    """`halted` turns true at the hour of a stay's call, and `label` is that call."""
    hours, stay, hour = deployed.study.hours, charts.stay, charts.hour
    # A rule reads whole windows. What fills the hours that are still to come changes nothing.
    place = stay * hours + hour
    window = Charts(
        np.full((len(charts) * hours, charts.values.shape[1]), np.nan), np.full(len(charts), hours)
    )
    path = np.full(len(window.values), 0.5)
    window.values[place], path[place] = charts.values, risks
    seen = deployed.model.hours_seen(deployed.setting, window, path)
    labels = (path[window.starts + seen - 1] > deployed.threshold).astype(np.int64)
    halted = hour + 1 >= seen[stay]
    return {"halted": halted, "label": pd.arrays.IntegerArray(labels[stay], ~halted)}
