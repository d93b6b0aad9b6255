"""A study's public files, which change all at once or not at all.

Each public name is a link through `.published`, itself a link to a folder that is never edited. One
rename therefore swaps every file, wherever a kill or a full disk may fall.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from pipelines.runtime.files import sync

VALIDATION_PAGE = "validation.html"
REPORT = "report.html"
METRICS = "metrics.csv"
PUBLIC_FILES = (
    "cohort.parquet", "hourly.parquet", "splits.parquet", VALIDATION_PAGE, METRICS, REPORT,
    "summary.csv", "predictions.parquet", "scores.parquet", "tables", "figures",
)  # fmt: skip
_LABEL = ".label.json"


class Headline(BaseModel):
    """A study's result as the report opens with it, for the terminal and the UI."""

    cohort: str
    caveats: list[str] = []
    answer: list[str] = []
    models: list[list[str]] = []
    """A table, under its headings."""


class Label(BaseModel):
    """What the public files came from."""

    data: str = ""
    """The version of the cohort and its series."""
    findings: str = ""
    """The version of what validation found in them."""
    state: str = ""
    """Of the source, the settings and the code, if the files are all that a run would give."""
    headline: Headline | None = None
    files: list[str] = []


@dataclass(frozen=True)
class Publication:
    folder: Path

    @property
    def label(self) -> Label:
        try:
            return Label.model_validate_json((self._link / _LABEL).read_bytes())
        except (FileNotFoundError, ValidationError):
            return Label()

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    @contextmanager
    def edition(self, label: Label) -> Iterator[Path]:
        """A folder to fill. If the block succeeds, its files take the place of all the others."""
        editions = self.folder / ".editions"
        editions.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".publishing"):
            edition = Path(tempfile.mkdtemp(dir=editions))
            try:
                yield edition
            except BaseException:
                shutil.rmtree(edition, ignore_errors=True)
                raise
            label.files = [name for name in PUBLIC_FILES if (edition / name).exists()]
            (edition / _LABEL).write_text(label.model_dump_json(), encoding="utf-8")
            for path in *edition.rglob("*"), edition:
                sync(path)
            self._swap(edition, label.files)
            for earlier in set(editions.iterdir()) - {edition}:
                shutil.rmtree(earlier)

    def amend(self, name: str, text: str, findings: str) -> None:
        """Replace one file, and keep the rest. The next run is then not skipped."""
        label = self.label.model_copy(update={"state": "", "findings": findings})
        with self.edition(label) as edition:
            for kept in filter(self.has, PUBLIC_FILES):
                copy = shutil.copytree if (self.folder / kept).is_dir() else shutil.copyfile
                copy(self.folder / kept, edition / kept)
            (edition / name).write_text(text, encoding="utf-8")

    def _swap(self, edition: Path, present: list[str]) -> None:
        # A new name leads nowhere until the swap.
        for name in present:
            if not self.has(name):
                self._point(name, Path(self._link.name, name))
        self._point(self._link.name, edition.relative_to(self.folder))
        for name in PUBLIC_FILES:
            self._point(name, Path(self._link.name, name) if name in present else None)
        sync(self.folder)

    def _point(self, name: str, target: Path | None) -> None:
        link, draft = self.folder / name, self.folder / ".link.draft"
        if link.is_dir() and not link.is_symlink():  # A copy has followed the links.
            link.rename(Path(tempfile.mkdtemp(dir=self.folder / ".editions")) / name)
        if target is None:
            link.unlink(missing_ok=True)
            return
        draft.unlink(missing_ok=True)
        draft.symlink_to(target)
        draft.replace(link)

    @property
    def _link(self) -> Path:
        return self.folder / ".published"
