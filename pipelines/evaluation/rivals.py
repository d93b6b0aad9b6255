"""An alarm's comparators, set to give as many alerts as the model on the stays that test it."""

import numpy as np
import pandas as pd

from pipelines.dataset.scores import with_ties_broken
from pipelines.evaluation.thresholds import for_burden
from pipelines.evaluation.watch import Watch

HOUR_ALONE = "hour_alone"


def at_burden(watch: Watch, ranks: np.ndarray, burden: float) -> np.ndarray:
    """The alarm that sounds in the hours of highest rank, at the nearest burden that it can."""
    ranks = with_ties_broken(ranks, watch.stay)
    return ranks >= for_burden(watch, ranks, burden).risk


def hour_rule(watch: Watch, hours: int, burden: float) -> np.ndarray:
    """The ranks of "from hour h on" or of "up to hour h", whichever catches more at this burden.

    It needs no training, so any stored model can be compared with it.
    """

    def n_caught(ranks: np.ndarray) -> int:
        return int(watch.firsts(at_burden(watch, ranks, burden) & watch.targets).sum())

    return max(_hour_ranks(watch, hours).values(), key=n_caught)


def described_hour_rule(
    watch: Watch, hours: int, ranks: np.ndarray, alarm: np.ndarray
) -> pd.DataFrame:
    """One row of `sounds` and `hour`, or none if these ranks are a trained model's."""
    sounding = watch.onsets.hour[alarm & watch.at_risk]
    rows = [
        (sounds, sounding.min() if sounds == "from" else sounding.max())
        for sounds, own in _hour_ranks(watch, hours).items()
        if len(sounding) and np.array_equal(own, ranks)
    ]
    return pd.DataFrame(rows, columns=["sounds", "hour"])


def _hour_ranks(watch: Watch, hours: int) -> dict[str, np.ndarray]:
    """Like a ward's score, a share of the highest that is possible."""
    late = (watch.onsets.hour / hours).clip(max=1)
    return {"from": late, "up to": 1 - late}
