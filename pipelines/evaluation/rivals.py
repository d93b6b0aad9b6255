"""An alarm's comparators, set to give as many alerts as the model on the stays that test it."""

import numpy as np
import pandas as pd

from pipelines.decisions.thresholds import for_burden
from pipelines.decisions.timeline import Timeline
from pipelines.features.scores import with_ties_broken

HOUR_ALONE = "hour_alone"


def at_burden(timeline: Timeline, ranks: np.ndarray, burden: float) -> np.ndarray:
    """Threshold a comparator's scores so that its alert rate is closest to `burden`."""
    ranks = with_ties_broken(ranks, timeline.stay)
    return ranks >= for_burden(timeline, ranks, burden).risk


def hour_rule(timeline: Timeline, hours: int, burden: float) -> np.ndarray:
    """The ranks of "from hour h on" or of "up to hour h", whichever catches more at this burden.

    It needs no training, so any stored model can be compared with it.
    """

    def n_caught(ranks: np.ndarray) -> int:
        return int(timeline.firsts(at_burden(timeline, ranks, burden) & timeline.targets).sum())

    return max(_hour_ranks(timeline, hours).values(), key=n_caught)


def described_hour_rule(
    timeline: Timeline, hours: int, ranks: np.ndarray, alarm: np.ndarray
) -> pd.DataFrame:
    """One row of `sounds` and `hour`, or none if these ranks are a trained model's."""
    sounding = timeline.onsets.hour[alarm & timeline.at_risk]
    rows = [
        (sounds, sounding.min() if sounds == "from" else sounding.max())
        for sounds, own in _hour_ranks(timeline, hours).items()
        if len(sounding) and np.array_equal(own, ranks)
    ]
    return pd.DataFrame(rows, columns=["sounds", "hour"])


def _hour_ranks(timeline: Timeline, hours: int) -> dict[str, np.ndarray]:
    """Scores from 0 to 1 that depend only on the hour: one rises with it, and one falls."""
    late = (timeline.onsets.hour / hours).clip(max=1)
    return {"from": late, "up to": 1 - late}
