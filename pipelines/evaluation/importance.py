"""Which variables a model relies on: what it loses when one is swapped between stays."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from pipelines.evaluation.bootstrap import Estimate, resample
from pipelines.evaluation.risk_quality import auroc_and_auprc
from pipelines.progress import Progress

# Each variable takes a pass over all the values, so the work grows with the square of their number.
_VALUES_SCORED = 11_000_000  # about twelve seconds of the blend
_LEAST_COLUMNS = 40  # the trees cost as much on fewer
_LEAST_STAYS = 60
_VALUES_AT_ONCE = 2_000_000


def affordable_stays(labels: np.ndarray, hours: int, n_columns: int, seed: int) -> np.ndarray:
    """Rows to permute. AUROC ignores prevalence, so the commoner class is thinned first."""
    # A study of many thousands trains for long enough that it can spare a minute here.
    budget = _VALUES_SCORED * np.clip(len(labels) / 1000, 1, 4)
    n = max(_LEAST_STAYS, int(budget / (hours * n_columns * max(n_columns, _LEAST_COLUMNS))))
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
    names = list(dict.fromkeys(columns))

    def swapped(name: str | None) -> np.ndarray:
        return np.where([each == name for each in columns], observed[donors], observed)

    # A call to a forest has a fixed cost that a small test split would pay many times over.
    trials, aurocs = [None, *names], []
    for batch in gen_batches(len(trials), max(1, _VALUES_AT_ONCE // observed.size)):
        risks = risk_of(np.concatenate([swapped(name) for name in trials[batch]]))
        aurocs += [
            auroc_and_auprc(own, labels, weights)[0] for own in risks.reshape(-1, len(stays))
        ]
        progress(batch.stop / len(trials))
    falls = [Estimate.of(aurocs[0] - auroc) for auroc in aurocs[1:]]
    return dict(sorted(zip(names, falls, strict=True), key=lambda fall: -fall[1].value))
