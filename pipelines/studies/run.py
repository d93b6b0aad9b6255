"""One study in one workspace, and where its work is kept."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pipelines.config.study import Study
from pipelines.runtime.files import digest
from pipelines.storage.publication import Headline, Label, Publication
from pipelines.storage.values import Values
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace
from pipelines.validation.findings import STAGES


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    name: str
    is_quick: bool = False

    @cached_property
    def study(self) -> Study:
        study = self.workspace.study(self.name)
        return study.quick() if self.is_quick else study

    @property
    def folder(self) -> Path:
        return self.workspace.study_folder(self.name)

    @property
    def values(self) -> Values:
        return Values(self.folder / "assets")

    @property
    def publication(self) -> Publication:
        return Publication(self.folder)

    @property
    def registry(self) -> Registry:
        return Registry(self.workspace, self.name)

    @property
    def data_version(self) -> str:
        return digest(*map(self.values.version, ("cohort", "first_hours", "balanced_splits")))

    @property
    def findings_version(self) -> str:
        return digest(*(self.values.version(f"{stage}_findings") for stage in STAGES))

    def label(self, headline: Headline, state: str = "") -> Label:
        return Label(
            data=self.data_version, findings=self.findings_version, state=state, headline=headline
        )
