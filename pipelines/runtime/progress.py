"""How long work says how far it is, without knowing who listens."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

Progress = Callable[[float], None]
"""Called with the fraction done, from 0 to 1."""


class Display(Protocol):
    def step(self, title: str) -> AbstractContextManager[Progress]:
        """Show one step of a run while the block lasts."""


def unwatched(fraction: float) -> None:
    """The progress of work that nobody is waiting for."""


def portion(progress: Progress, before: float, size: float, total: float) -> Progress:
    """The progress of one piece of a larger job."""
    return lambda fraction: progress((before + fraction * size) / total)
