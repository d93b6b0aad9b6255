"""Which variables a model relies on: what it loses when one is swapped between stays."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from pipelines.evaluation.bootstrap import Estimate, resample
from pipelines.evaluation.risk_quality import auroc_and_auprc
from pipelines.progress import Progress

# Each variable takes a pass over all the values, so the work grows with the square of their number.
_MAX_VALUES_SCORED = 40_000_000
_MIN_STAYS, _MAX_STAYS = 100, 2000


def affordable_stays(labels: np.ndarray, hours: int, n_columns: int, seed: int) -> np.ndarray:
    """Rows to permute. AUROC ignores prevalence, so the commoner class is thinned first."""
    n = int(np.clip(_MAX_VALUES_SCORED / (hours * n_columns**2), _MIN_STAYS, _MAX_STAYS))
    order = np.random.default_rng(seed).permutation(len(labels))
    place_in_class = pd.Series(order).groupby(labels[order]).cumcount()
    return np.sort(order[np.argsort(place_in_class, kind="stable")[:n]])


def importances(
    risk_of: Callable[[np.ndarray], np.ndarray],
    observed: np.ndarray,
    columns: Sequence[str],
    stays: pd.DataFrame,
    seed: int,
    progress: Progress,
) -> dict[str, Estimate]:
    """The fall in AUROC when each stay gets another's whole series of a variable, largest first.

    `columns` names the last axis of `observed`. Columns of one name move together.
    """
    labels, weights = stays["label"].to_numpy(bool), resample(stays["subject_id"], seed)
    donors = np.random.default_rng(seed).permutation(len(stays))
    intact, _ = auroc_and_auprc(risk_of(observed), labels, weights)
    names, falls = list(dict.fromkeys(columns)), {}
    for done, name in enumerate(names, 1):
        swapped, own = observed.copy(), [each == name for each in columns]
        swapped[:, :, own] = observed[:, :, own][donors]
        falls[name] = Estimate.of(intact - auroc_and_auprc(risk_of(swapped), labels, weights)[0])
        progress(done / len(names))
    return dict(sorted(falls.items(), key=lambda fall: -fall[1].value))
