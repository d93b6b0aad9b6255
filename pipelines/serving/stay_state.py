"""What a monitor keeps of one stay between updates, beside its events."""

from dataclasses import dataclass, field

import numpy as np

from pipelines.models.model import State

_MEMORIES_KEPT = 24


@dataclass
class StayState:
    last_seen: int
    values: np.ndarray = field(default_factory=lambda: np.empty((0, 1)))
    """Its rows of the charts, as the model last read them."""
    time_zero: int = 0
    n_events: int = 0
    """The start of the stay at that time, and how many events the monitor had been sent."""
    memories: dict[int, State] = field(default_factory=dict)
    """The model's memory after so many hours, from which it can go on."""
    risks: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Of the hours that have finished, as they were given at the time."""
    last_alert: float = np.nan
    """The hour of the latest alert that was given out."""

    def revise(self, values: np.ndarray) -> None:
        """A late event or a correction changes an hour, so what followed it is worked out again."""
        old, new = self.values, values[: len(self.values)]
        changed = np.flatnonzero(((old != new) & ~(np.isnan(old) & np.isnan(new))).any(axis=1))
        if len(changed):
            self.memories = {n: memory for n, memory in self.memories.items() if n <= changed[0]}
        self.values = values.copy()  # A view would keep the whole ward's array alive.

    @property
    def start(self) -> int:
        return max(self.memories, default=0)

    def remember(self, n_hours: int, memory: State) -> None:
        self.memories[n_hours] = memory
        if len(self.memories) > _MEMORIES_KEPT:
            del self.memories[min(self.memories)]
