"""What a monitor keeps of one stay between updates."""

from bisect import bisect_left
from dataclasses import dataclass, field

import numpy as np

from pipelines.training.family import State

HOUR = 3_600_000_000
"""Times are in microseconds."""
_MEMORIES_KEPT = 24

Event = tuple[int, int, float]
"""Its time, its variable's place among the model's, and its value."""


@dataclass
class Bed:
    last_seen: int
    events: list[Event] = field(default_factory=list)
    """In order, and each once."""
    time_zero: int = 0
    traits: bytes = b""
    memories: dict[int, State] = field(default_factory=dict)
    """The model's memory after so many hours, from which it can go on."""
    risks: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Of the hours that have finished, as they were given at the time."""

    def add(self, event: Event) -> None:
        """A late event takes its own hour, so whatever followed that is worked out again."""
        place = bisect_left(self.events, event)
        if self.events[place : place + 1] == [event]:
            return
        self.events.insert(place, event)
        hour = (event[0] - self.time_zero) // HOUR
        if 0 <= hour < max(self.memories, default=0):
            self.memories = {n: memory for n, memory in self.memories.items() if n <= hour}

    def describe(self, time_zero: int, traits: bytes) -> None:
        if (time_zero, traits) != (self.time_zero, self.traits):
            self.time_zero, self.traits, self.memories = time_zero, traits, {}

    @property
    def start(self) -> int:
        return max(self.memories, default=0)

    def events_of(self, first: int, end: int) -> list[Event]:
        """In those hours of the stay."""
        low, high = (bisect_left(self.events, (self.time_zero + n * HOUR,)) for n in (first, end))
        return self.events[low:high]

    def remember(self, n_hours: int, memory: State) -> None:
        self.memories[n_hours] = memory
        if len(self.memories) > _MEMORIES_KEPT:
            del self.memories[min(self.memories)]
