"""Every model's test predictions, of which only one model's are put together at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from pipelines.runtime.batches import Batches


@dataclass(frozen=True)
class Predictions(Mapping[str, pd.DataFrame]):
    """Each model's rows of predictions.parquet."""

    by_repeat: Mapping[str, list[pd.DataFrame]]

    def __getitem__(self, model: str) -> pd.DataFrame:
        repeats = range(len(self.by_repeat[model]))
        return pd.concat((self._rows(model, each) for each in repeats), ignore_index=True)

    def __iter__(self) -> Iterator[str]:
        return iter(self.by_repeat)

    def __len__(self) -> int:
        return len(self.by_repeat)

    @property
    def batches(self) -> Batches:
        keys = [(model, n) for model, own in self.by_repeat.items() for n in range(len(own))]
        return Batches(lambda: (self._rows(*key) for key in keys))

    def _rows(self, model: str, repeat: int) -> pd.DataFrame:
        rows = self.by_repeat[model][repeat]
        labelled = rows.assign(repeat=repeat, model=pd.Series(model, rows.index, "category"))
        return labelled[["repeat", "model", *rows.columns]]
