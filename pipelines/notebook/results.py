"""A folder of results, as data frames."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from pipelines.runtime.errors import UserError
from pipelines.storage.publication import REPORT, Headline


@dataclass(frozen=True)
class StudyResults:
    """The results of a study or of an external validation, as pandas data frames.

    Get one from `run`, `results` or `evaluate`, and print it to see the main findings in words.
    Each table is read from its file when you first use it. If that file was not written, you get a
    `UserError`.

    `cohort`, `hourly`, `splits`, `predictions` and `scores` hold data of individual patients, so
    protect them as you do the source.

    Examples
    --------
    Compare the models' AUROCs, and find the report::

        study = api.results("sepsis-alarm")
        print(study.summary.query("measure == 'auroc'"))
        print(study.report)
    """

    folder: Path
    """The folder of result files. Its `figures/` has the report's figures as SVG and PDF."""
    headline: Headline | None = None
    """The main findings and their caveats, which printing this object shows."""
    keeper: object = field(default=None, compare=False)
    """Keeps a temporary `folder` from being deleted while these results are in use."""

    def __repr__(self) -> str:
        said = self.headline
        return "\n".join([said.cohort, *said.caveats, *said.answer]) if said else str(self.folder)

    @property
    def report(self) -> Path:
        """The path of the report, which is one HTML file to open in a browser."""
        return self._path(REPORT)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The headline results, with a row for each `model` and `measure`.

        `value` is the estimate, and `low` and `high` are its 95% confidence interval. The model
        called `deployed` is the one that was chosen for use, and the others are its comparators.
        """
        return pd.read_csv(self._path("summary.csv"))

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The test results, such as `auroc`, of each model and setting in each repeat."""
        return pd.read_csv(self._path("metrics.csv"))

    @cached_property
    def cohort(self) -> pd.DataFrame:
        """A row for each eligible stay, before any sampling.

        `label` is the outcome (1 or 0), and `onset_hour` is when it began, in hours since ICU
        admission.
        """
        return pd.read_parquet(self._path("cohort.parquet"))

    @cached_property
    def hourly(self) -> pd.DataFrame:
        """The observed hourly values, before gaps are filled.

        The columns are `stay_id`, `hour`, `variable` and `value`. The first hour is 0.
        """
        return pd.read_parquet(self._path("hourly.parquet"))

    @cached_property
    def splits(self) -> pd.DataFrame:
        """Whether each stay was used for training, validation or testing in each repeat.

        The columns are `repeat`, `stay_id` and `split`.
        """
        return pd.read_parquet(self._path("splits.parquet"))

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """The hourly risks of the test stays, and the decisions made from them.

        There is a row for each `repeat`, `model`, `stay_id` and `hour`. Use it to compute measures
        that the report does not give.
        """
        return pd.read_parquet(self._path("predictions.parquet"))

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The ward scores, such as NEWS2, at each hour.

        The columns are `stay_id`, `hour`, `score` (its name) and `value`.
        """
        return pd.read_parquet(self._path("scores.parquet"))

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the report, by name. `list(study.tables)` gives the names."""
        return {path.stem: pd.read_csv(path) for path in sorted(self._path("tables").glob("*.csv"))}

    def _path(self, name: str) -> Path:
        if not (self.folder / name).exists():
            raise UserError(f"{self.folder} has no {name}. A study gets it from a whole run.")
        return self.folder / name
