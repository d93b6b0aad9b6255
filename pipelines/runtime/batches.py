"""A table that may be too long to hold in memory."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import pandas as pd


class Batches:
    """Its rows come as one or more data frames, which are made anew for each pass over them."""

    def __init__(
        self, make: Callable[[], Iterable[pd.DataFrame]], n_rows: int | None = None
    ) -> None:
        self._make, self._n_rows = make, n_rows

    @classmethod
    def of(cls, *frames: pd.DataFrame) -> "Batches":
        return cls(lambda: frames)

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter(self._make())

    def map(self, function: Callable[[pd.DataFrame], pd.DataFrame]) -> "Batches":
        return Batches(lambda: map(function, self))

    def whole(self) -> pd.DataFrame:
        return pd.concat(self, ignore_index=True)

    @property
    def n_rows(self) -> int:
        return sum(map(len, self)) if self._n_rows is None else self._n_rows

    def ahead(self) -> Iterator[pd.DataFrame]:
        """A pass in which another thread makes each batch while the one before it is in use."""
        with ThreadPoolExecutor(1) as aside:
            batches = iter(self)
            following = aside.submit(next, batches, None)
            while (batch := following.result()) is not None:
                following = aside.submit(next, batches, None)
                yield batch
