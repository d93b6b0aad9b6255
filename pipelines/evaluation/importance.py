"""Which variables a model relies on: what it loses when one is swapped between stays."""

import numpy as np
import pandas as pd

from pipelines.decisions.deployed import DeployedModel
from pipelines.evaluation.bootstrap import Estimate, Sample, table_of
from pipelines.evaluation.risk_quality import Risks
from pipelines.features.dataset import Split
from pipelines.features.time_series import TimeSeries
from pipelines.runtime.progress import Progress

# Each variable takes a pass over all the values, so the work grows with the square of their number.
_VALUES_SCORED = 7_000_000  # about twelve seconds of the blend
_LEAST_COLUMNS = 40  # the trees cost as much on fewer
_LEAST_STAYS = 60


def affordable_stays(labels: np.ndarray, hours: int, n_columns: int, seed: int) -> np.ndarray:
    """Stays to permute. AUROC ignores prevalence, so the commoner class is thinned first."""
    # A study of many thousands trains for long enough that it can spare a minute here.
    budget = _VALUES_SCORED * np.clip(len(labels) / 1000, 1, 4)
    n = max(_LEAST_STAYS, int(budget / (hours * n_columns * max(n_columns, _LEAST_COLUMNS))))
    order = np.random.default_rng(seed).permutation(len(labels))
    place_in_class = pd.Series(order).groupby(labels[order]).cumcount()
    return np.sort(order[np.argsort(place_in_class, kind="stable")[:n]])


def importances(deployed: DeployedModel, test: Split, progress: Progress) -> pd.DataFrame:
    """The fall in AUROC when each stay gets another's whole series of a variable, largest first."""
    preparation, seed = deployed.preparation, deployed.study.seed
    # `sex=female` and `sex=male` move together.
    columns = np.array([name.partition("=")[0] for name in preparation.columns])
    stays = affordable_stays(test.labels, deployed.study.hours, len(columns), seed)
    series, sample = test.series.take(stays), Sample.of(pd.Series(test.patients[stays]), seed)
    donors = series.take(np.random.default_rng(seed).permutation(len(stays))).values

    def auroc(values: np.ndarray) -> np.ndarray:
        risks = deployed.model.risks(TimeSeries(values, series.lengths))[
            series.lengths.cumsum() - 1
        ]
        return Risks(risks, test.labels[stays] == 1, sample).areas["auroc"]

    whole, names, falls = auroc(series.values), dict.fromkeys(columns.tolist()), {}
    for index, name in enumerate(names):
        progress(index / len(names))
        falls[name] = Estimate.of(whole - auroc(np.where(columns == name, donors, series.values)))
    table = table_of(falls, "variable").assign(is_sample=len(stays) < len(test.labels))
    return table.sort_values("value", ascending=False, kind="stable")
