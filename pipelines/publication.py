"""A study's public files, which change all at once or not at all.

Each public name is a link through `.published`, itself a link to a folder that is never edited. One
rename therefore swaps every file, wherever a kill or a full disk may fall.
"""

import shutil
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from pipelines.files import copy_file, sync, write_text

VALIDATION_PAGE = "validation.html"
REPORT = "report.html"
METRICS = "metrics.csv"
TABLES = ("cohort.parquet", "hourly.parquet", "splits.parquet")
PUBLIC_FILES = (*TABLES, VALIDATION_PAGE, METRICS, REPORT)


@dataclass(frozen=True)
class Publication:
    folder: Path

    @property
    def origin(self) -> str:
        """What the caller of `replace` said that the files came from."""
        record = self._link / "origin"
        return record.read_text(encoding="utf-8") if record.exists() else ""

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def replace(self, files: Iterable[Path], origin: str) -> None:
        """Make these the public files, and withdraw the others."""
        with FileLock(self.folder / ".publishing"):
            self._swap(files, origin)

    def amend(self, path: Path) -> None:
        """Replace one file, and keep the rest. The origin then says that they are a mixture."""
        others = [self.folder / name for name in PUBLIC_FILES if name != path.name]
        with FileLock(self.folder / ".publishing"):
            self._swap([*filter(Path.exists, others), path], self.origin.rstrip("+") + "+")

    def _swap(self, files: Iterable[Path], origin: str) -> None:
        editions = self.folder / ".editions"
        editions.mkdir(parents=True, exist_ok=True)
        edition = Path(tempfile.mkdtemp(dir=editions))
        for path in files:
            copy_file(path, edition / path.name)
        write_text(edition / "origin", origin)
        present = [name for name in PUBLIC_FILES if (edition / name).exists()]
        if self._link.is_dir() and not self._link.is_symlink():  # A copy has followed the links.
            self._link.rename(Path(tempfile.mkdtemp(dir=editions)) / "copied")
        # A new name leads nowhere until the swap.
        for name in present:
            if not (self.folder / name).exists():
                _point(self.folder / name, Path(self._link.name, name))
        _point(self._link, edition.relative_to(self.folder))
        for name in PUBLIC_FILES:
            if name in present:
                _point(self.folder / name, Path(self._link.name, name))
            else:
                (self.folder / name).unlink(missing_ok=True)
        sync(self.folder)
        for earlier in set(editions.iterdir()) - {edition}:
            shutil.rmtree(earlier)

    @property
    def _link(self) -> Path:
        return self.folder / ".published"


def _point(link: Path, target: Path) -> None:
    draft = link.with_name(".link.draft")
    draft.unlink(missing_ok=True)
    draft.symlink_to(target)
    draft.replace(link)
