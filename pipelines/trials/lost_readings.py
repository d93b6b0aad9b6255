"""Tell an export that is half written, by the values that it has lost since the last step."""

from datetime import datetime, timedelta

import numpy as np

from pipelines.runtime.errors import UserError
from pipelines.storage.trial import Trial, TrialState

PATIENCE = timedelta(hours=6)
"""A loss that lasts so long is how the source now is, and must not stop the trial for good."""
_MOST_LOST, _LEAST_VALUES = 0.1, 10


def must_wait(
    trial: Trial,
    state: TrialState,
    now: datetime,
    before: np.ndarray,
    still: np.ndarray,
    is_open: np.ndarray,
) -> np.ndarray:
    """The stays that have lost most of their values. It refuses the step if the ward has lost many.

    `before` and `still` count each stay's values in its logged hours, then and now.
    """
    has_lost = (before >= _LEAST_VALUES) & (still < before / 2)
    n_lost = (before - still).clip(min=0)[is_open].sum()
    are_many = n_lost > max(_MOST_LOST * before[is_open].sum(), _LEAST_VALUES)
    state.lost_since = (state.lost_since or now) if are_many or has_lost[is_open].any() else None
    if state.lost_since and abs(now - state.lost_since) >= PATIENCE:
        return has_lost & ~is_open
    if are_many:
        trial.save(state)
        raise UserError(
            "The source has lost many readings of the open stays since the last step, so it may "
            "be half written. Nothing was logged. The next step catches up once they are back, or "
            f"after {PATIENCE // timedelta(hours=1)} hours without them."
        )
    return has_lost
