"""Where one study's steps keep their results.

Steps work in folders named after the data, the settings and the code. A step therefore cannot read
what was made from anything else, and a run that fails leaves the public files alone.
"""

import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pipelines.catalogue import TASKS, Task, task_of_column
from pipelines.dataset.series import Series
from pipelines.errors import UserError
from pipelines.files import code_version, digest, replacing, write_text
from pipelines.publication import REPORT, TABLES, VALIDATION_PAGE, Publication
from pipelines.snapshot import Snapshot, last_snapshot
from pipelines.study import Study
from pipelines.training_settings import Training
from pipelines.workspace import Workspace


@dataclass(frozen=True)
class Build:
    workspace: Workspace
    name: str
    study: Study
    source: Snapshot
    is_quick: bool = False

    @classmethod
    def current(cls, workspace: Workspace, name: str, is_quick: bool = False) -> "Build":
        """The build for the study's settings and its source as last read."""
        study = workspace.study(name)
        snapshot = last_snapshot(workspace.builds(name), study)
        if snapshot is None:
            raise _not_made_yet(name, "source tables")
        return cls(workspace, name, study, snapshot, is_quick)

    @property
    def task(self) -> Task:
        return task_of_column(self.study.task) if self.source.is_own else TASKS[self.study.task]

    @property
    def training(self) -> Training:
        return self.study.training.quick() if self.is_quick else self.study.training

    @property
    def public(self) -> Path:
        return self.workspace.study_folder(self.name)

    @property
    def publication(self) -> Publication:
        return Publication(self.public)

    @property
    def extracted(self) -> Path:
        """Holds the cohort, the series and their validation."""
        settings = self.study.model_dump(exclude=Study.AFTER_VALIDATION)
        version = digest(code_version("pipelines"), self.source.version, settings)
        return self.workspace.builds(self.name) / f"extraction-{version}"

    @property
    def trained(self) -> Path:
        """Holds the models and their scores."""
        code = code_version("earliest_model", "calchas_model")
        return self.extracted / f"training-{digest(code, self.training, self.is_quick)}"

    @property
    def training_id(self) -> str | None:
        """Set once training is over. A forced training has the same folder and another id."""
        path = self.trained / "id"
        return path.read_text(encoding="utf-8") if path.exists() else None

    def seal_training(self) -> str:
        if self.training_id is None:
            write_text(self.trained / "id", uuid.uuid4().hex)
        return str(self.training_id)

    @property
    def trained_origin(self) -> str:
        """What the public files are marked with once this training is published."""
        return f"{self.extracted.name}/{self.training_id}"

    def query(self, name: str) -> pd.DataFrame:
        """The result of one of the files in `sql/`."""
        return pd.read_parquet(self.need(self.source.path(self.extracted.parent, name)))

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
        return Series.assemble(
            cohort, hourly, splits, means, self.study.hours, self.study.is_clinical
        )

    def offer_extraction(self) -> Path:
        """Publish what is extracted, unless that would displace a report. Say where it is."""
        if not self.publication.has(REPORT):
            self.publish_extraction()
        return self.public if self.is_published else self.extracted

    def publish_extraction(self) -> None:
        if self.is_published and self.publication.has(REPORT):
            self.publication.amend(self.extracted / VALIDATION_PAGE)
        else:
            files = [self.extracted / name for name in (*TABLES, VALIDATION_PAGE)]
            self.publication.replace(filter(Path.exists, files), self.extracted.name)

    @property
    def is_published(self) -> bool:
        """Whether the public cohort is this build's."""
        return self.publication.origin.startswith(self.extracted.name)

    def discard_others(self) -> None:
        """Free the space of work on other data or settings. Model versions are kept elsewhere."""
        snapshot = self.source.path(self.extracted.parent, "cohort").parent
        folders = {*self.extracted.parent.glob("*-*"), *self.extracted.glob("training-*")}
        for folder in folders - {snapshot, self.extracted, self.trained}:
            shutil.rmtree(folder, ignore_errors=True)


def _not_made_yet(name: str, what: str) -> UserError:
    return UserError(
        f"Study {name} has no {what} for its present source and settings. "
        f"Materialize the upstream assets too, or use `earlyward run --study {name}`."
    )
