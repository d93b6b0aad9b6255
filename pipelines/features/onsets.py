"""Which hours of a stay are at risk of an outcome, and which come shortly before it."""

from dataclasses import dataclass

import numpy as np

HOURS_AFTER_ONSET = 3
"""A stay is followed so long past its onset, since the Challenge's utility still counts them."""


@dataclass(frozen=True)
class Onsets:
    """For some rows. The row of hour h is a prediction that is made at h + 1."""

    hour: np.ndarray
    onset: np.ndarray
    """Of the row's stay, in hours from time zero. NaN if the outcome never came."""
    horizon: int

    @property
    def lead(self) -> np.ndarray:
        """The hours from the prediction to the onset."""
        return self.onset - (self.hour + 1)

    @property
    def at_risk(self) -> np.ndarray:
        return ~(self.lead < 0)

    @property
    def targets(self) -> np.ndarray:
        return self.at_risk & (self.lead < self.horizon)

    def __getitem__(self, rows: np.ndarray) -> "Onsets":
        return Onsets(self.hour[rows], self.onset[rows], self.horizon)

    def gains(self, stretch: float = 1) -> np.ndarray:
        """What an alarm earns over silence, by the rule of Challenge 2019 (Reyna and others, 2020).

        `stretch` lengthens the hours before the onset, which the rule sets for a horizon of six.
        """
        t = self.hour - self.onset
        t = np.where(t < 0, t / stretch, t)
        alarm = np.where(t <= -6, np.maximum((t + 12) / 6, -0.05), (3 - t) / 9)
        silence = np.where(t <= -6, 0, -2 * (t + 6) / 9)
        return np.where(np.isnan(t), -0.05, (alarm - silence) * (t <= HOURS_AFTER_ONSET))
