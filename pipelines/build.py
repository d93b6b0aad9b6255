"""Where one study's steps keep their results, and how results become public.

Steps work in a folder named after the source's files and the study's settings. A step therefore
cannot read what was made from other data, and a run that fails leaves the public files alone.
"""

import shutil
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from pipelines.dataset.series import Series
from pipelines.engines.embedded import run_on_duckdb
from pipelines.engines.queries import Queries
from pipelines.errors import UserError
from pipelines.files import digest, replacing, write_text
from pipelines.sources.ingest import Ingested
from pipelines.study import Study, Training
from pipelines.workspace import Workspace

VALIDATION_PAGE = "validation.html"
REPORT = "report.html"
METRICS = "metrics.csv"

_EXTRACTED = ("cohort.parquet", "hourly.parquet", "splits.parquet", VALIDATION_PAGE)


@dataclass(frozen=True)
class Build:
    workspace: Workspace
    name: str
    study: Study
    source: Ingested
    is_quick: bool = False

    @classmethod
    def current(cls, workspace: Workspace, name: str, is_quick: bool = False) -> "Build":
        """The build for the study's settings and its source as last ingested."""
        study, record = workspace.study(name), _source_record(workspace, name)
        source = Ingested.model_validate_json(record.read_bytes()) if record.exists() else None
        if source is None or source.source != study.source:
            raise _not_made_yet(name, "source tables")
        return cls(workspace, name, study, source, is_quick)

    def make_current(self) -> None:
        write_text(_source_record(self.workspace, self.name), self.source.model_dump_json())

    @property
    def training(self) -> Training:
        return self.study.training.quick() if self.is_quick else self.study.training

    @property
    def public(self) -> Path:
        return self.workspace.study_folder(self.name)

    @property
    def extracted(self) -> Path:
        """Holds the cohort, the series and their validation."""
        settings = self.study.model_dump(exclude={"training"})
        return self.public / "builds" / digest(version("earlyward"), self.source.version, settings)

    @property
    def trained(self) -> Path:
        """Holds the models, their scores and the report."""
        return self.extracted / f"training-{digest(self.training.model_dump())}"

    def query(self, name: str) -> pd.DataFrame:
        """Run one of the files in `sql/` on the study's source."""
        parameters = self.study.model_dump(include={"hours", "min_age"})
        statement = Queries(self.source.layout, self.study.task, parameters).statement(name)
        tables = {
            table: self.need(self.workspace.root / ingested.file)
            for table, ingested in self.source.tables.items()
        }
        return run_on_duckdb(statement, tables, spill=self.public / ".spill")

    def need(self, path: Path) -> Path:
        """An earlier step's file."""
        if not path.exists():
            raise _not_made_yet(self.name, path.name.split(".")[0].replace("_", " "))
        return path

    def read(self, name: str, folder: Path | None = None) -> pd.DataFrame:
        return pd.read_parquet(self.need((folder or self.extracted) / f"{name}.parquet"))

    def write(self, name: str, table: pd.DataFrame, folder: Path | None = None) -> None:
        table.attrs["synthetic"] = self.source.is_synthetic
        with replacing((folder or self.extracted) / f"{name}.parquet") as draft:
            table.to_parquet(draft, index=False)

    def series(self) -> Series:
        cohort, hourly, splits, means = map(self.read, ("cohort", "hourly", "splits", "means"))
        return Series.assemble(cohort, hourly, splits, means, self.study.hours)

    def offer_extraction(self) -> Path:
        """Publish what is extracted, unless that would displace a report. Say where it is."""
        if (self.public / REPORT).exists() and not self._is_published():
            return self.extracted
        self.publish_extraction()
        return self.public

    def publish_extraction(self) -> None:
        """Results on other data leave the public folder first. Their build keeps them."""
        if not self._is_published():
            self._withdraw(REPORT, METRICS, *_EXTRACTED)
        for name in _EXTRACTED:
            if (self.extracted / name).exists():
                self.publish(self.extracted / name)
        write_text(self.public / ".published", self.extracted.name)

    def publish_results(self) -> None:
        self.publish_extraction()
        self._withdraw(REPORT)  # A report never stands beside another training's metrics.
        self.publish(self.trained / METRICS)
        self.publish(self.trained / REPORT)

    def publish(self, path: Path) -> None:
        with replacing(self.public / path.name) as draft:
            shutil.copyfile(path, draft)

    def _withdraw(self, *names: str) -> None:
        for name in names:
            (self.public / name).unlink(missing_ok=True)

    def _is_published(self) -> bool:
        record = self.public / ".published"
        return record.exists() and record.read_text() == self.extracted.name


def _source_record(workspace: Workspace, name: str) -> Path:
    return workspace.study_folder(name) / "builds" / "source.json"


def _not_made_yet(name: str, what: str) -> UserError:
    return UserError(
        f"Study {name} has no {what} for its present source and settings. "
        f"Materialize the upstream assets too, or use `earlyward run --study {name}`."
    )
