"""A folder of results, as data frames."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from pipelines.runtime.errors import UserError
from pipelines.storage.publication import REPORT, Headline


@dataclass(frozen=True)
class StudyResults:
    """Each attribute is the public file of its name, read when it is first asked for."""

    folder: Path
    headline: Headline | None = None
    keeper: object = field(default=None, compare=False)
    """A temporary folder lasts as long as this does."""

    def __repr__(self) -> str:
        said = self.headline
        return "\n".join([said.cohort, *said.caveats, *said.answer]) if said else str(self.folder)

    @property
    def report(self) -> Path:
        return self._path(REPORT)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return pd.read_csv(self._path("summary.csv"))

    @cached_property
    def metrics(self) -> pd.DataFrame:
        return pd.read_csv(self._path("metrics.csv"))

    @cached_property
    def cohort(self) -> pd.DataFrame:
        return pd.read_parquet(self._path("cohort.parquet"))

    @cached_property
    def hourly(self) -> pd.DataFrame:
        return pd.read_parquet(self._path("hourly.parquet"))

    @cached_property
    def splits(self) -> pd.DataFrame:
        return pd.read_parquet(self._path("splits.parquet"))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return pd.read_parquet(self._path("predictions.parquet"))

    @cached_property
    def scores(self) -> pd.DataFrame:
        return pd.read_parquet(self._path("scores.parquet"))

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {path.stem: pd.read_csv(path) for path in sorted(self._path("tables").glob("*.csv"))}

    def _path(self, name: str) -> Path:
        if not (self.folder / name).exists():
            raise UserError(f"{self.folder} has no {name}. A study gets it from a whole run.")
        return self.folder / name
