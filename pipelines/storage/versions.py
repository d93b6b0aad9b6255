"""The list of a study's model versions. One file holds it, so each change is whole."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from pipelines.runtime.errors import UserError
from pipelines.runtime.files import replacing, write_text
from pipelines.storage.workspace import Workspace

MODEL, PATIENTS, PROFILE = "model.safetensors", "patients.parquet", "profile.json"


class Version(BaseModel):
    number: int
    trained_at: datetime
    training_id: str
    is_quick: bool
    is_synthetic: bool
    settings: dict[str, Any]
    source: str
    """Its kind, in words."""
    fingerprint: str
    n_stays: int
    variables: list[str]
    model: str
    metrics: dict[str, float]
    """Of that model, on its test split."""
    standing: str
    """Whether it became the current model when it was trained, and why."""


class Versions(BaseModel):
    kept: list[Version] = []
    promoted: list[int] = []
    """Those that have been current, in order. The last one is."""

    @property
    def current(self) -> Version | None:
        return self.numbered(self.promoted[-1]) if self.promoted else None

    @property
    def next_number(self) -> int:
        return self.kept[-1].number + 1 if self.kept else 1

    def numbered(self, number: int) -> Version:
        for version in self.kept:
            if version.number == number:
                return version
        numbers = ", ".join(str(version.number) for version in self.kept)
        raise UserError(f"There is no version {number}. Choose from {numbers}.")


@dataclass(frozen=True)
class Registry:
    workspace: Workspace
    study_name: str

    @classmethod
    def of_trained(cls, workspace: Workspace, name: str) -> "Registry":
        """For a name that a user typed. Its models outlive its entry in the studies file."""
        trained = [path.parts[-3] for path in workspace.root.glob("studies/*/models/versions.json")]
        if name not in trained:
            advice = (
                f"Choose {' or '.join(sorted(trained))}." if trained else "Use `earlyward run`."
            )
            raise UserError(f"{workspace.root} has no trained study named {name!r}. {advice}")
        return cls(workspace, name)

    def folder(self, version: Version) -> Path:
        return self._root / str(version.number)

    def model_file(self, number: int | None = None) -> Path:
        """The current model, unless a version is named."""
        versions = self.read()
        if number is None and not versions.promoted:
            raise UserError(
                f"Study {self.study_name} has no current model. {versions.kept[-1].standing}"
            )
        return (
            self.folder(versions.numbered(versions.promoted[-1] if number is None else number))
            / MODEL
        )

    def read(self) -> Versions:
        path = self._root / "versions.json"
        # Only a first training that was cut short leaves a folder and no list.
        if not path.exists() and self._folders() - {self._root / "1"}:
            raise UserError(f"{path} is missing. Restore it, or move {self._root} away.")
        try:
            return Versions.model_validate_json(path.read_bytes()) if path.exists() else Versions()
        except ValidationError:
            raise UserError(f"{path} is damaged. Restore it from a backup.") from None

    @contextmanager
    def editing(self) -> Iterator[Versions]:
        """The list, which is saved if the block succeeds. Folders that it does not name go."""
        with FileLock(self._root / ".lock"):
            versions = self.read()
            yield versions
            write_text(self._root / "versions.json", versions.model_dump_json(indent=1))
            for folder in self._folders() - set(map(self.folder, versions.kept)):
                shutil.rmtree(folder)

    def store(self, version: Version, name: str, content: bytes) -> None:
        """A new version's files count once `editing` has listed it."""
        with replacing(self.folder(version) / name) as draft:
            draft.write_bytes(content)

    def promote(self, number: int) -> None:
        with self.editing() as versions:
            if versions.numbered(number) != versions.current:
                versions.promoted.append(number)

    def roll_back(self) -> None:
        with self.editing() as versions:
            if len(versions.promoted) < 2:
                raise UserError("No earlier version that is kept has been current. Use `promote`.")
            versions.promoted.pop()

    def prune(self, n_newest: int) -> int:
        """Keep the newest, the current one and the one that a rollback would restore."""
        with self.editing() as versions:
            before = len(versions.kept)
            spared = {*versions.promoted[-2:], *(each.number for each in versions.kept[-n_newest:])}
            versions.kept = [each for each in versions.kept if each.number in spared]
            versions.promoted = [number for number in versions.promoted if number in spared]
        return before - len(versions.kept)

    def _folders(self) -> set[Path]:
        return {path for path in self._root.glob("*") if path.name.isdecimal()}

    @property
    def _root(self) -> Path:
        return self.workspace.study_folder(self.study_name) / "models"
