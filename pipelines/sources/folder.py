"""A source that is a folder of files: which kind it is, and where each table lies."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from pipelines.errors import UserError
from pipelines.progress import Progress
from pipelines.sources.columns import Damage
from pipelines.sources.csv_file import read_csv
from pipelines.sources.layouts import MIMIC_III, Layout, Table
from pipelines.sources.parquet_file import read_parquet
from pipelines.sources.spelling import Spelling

SYNTHETIC_MARKER = "SYNTHETIC.txt"

_ENDINGS = (".csv", ".csv.gz", ".parquet")
_IMPOSTORS = {
    (b"<!doctype", b"<html", b"<head", b"<?xml"): "is a web page, probably a login page, "
    "in place of the data. Sign in and download it again",
    (b"version https://git-lfs",): "is a Git LFS pointer in place of the data. Run `git lfs pull`",
}


@dataclass(frozen=True)
class Folder:
    path: Path
    layout: Layout

    @classmethod
    def recognise(cls, path: Path) -> "Folder":
        if not path.is_dir():
            raise UserError(f"{path} is not a folder. Give --source the folder of MIMIC's files.")
        folder = cls(path, MIMIC_III)
        missing = [table.name for table in folder.layout.tables if not folder._candidates(table)]
        if missing:
            raise UserError(
                f"{path} has no file for {', '.join(missing)}. {folder.layout.title} needs each "
                f"as {', '.join(_ENDINGS)}, in either letter case."
            )
        return folder

    @property
    def is_synthetic(self) -> bool:
        return (self.path / SYNTHETIC_MARKER).exists()

    def tasks(self) -> list[str]:
        """The tasks whose tables are here."""
        return [
            task for task, tables in self.layout.tasks.items() if all(map(self._candidates, tables))
        ]

    def tables_for(self, task: str) -> tuple[Table, ...]:
        if task not in self.layout.tasks:
            raise UserError(
                f"{self.layout.title} has no task {task!r}. Choose {' or '.join(self.tasks())}."
            )
        return self.layout.tables + self.layout.tasks[task]

    def file(self, table: Table) -> Path:
        match self._candidates(table):
            case [path]:
                return path
            case []:
                raise UserError(f"{self.path} has no file for {table.name}, which this task needs.")
            case several:
                names = " and ".join(path.name for path in several)
                raise UserError(f"{self.path} holds {table.name} as {names}. Keep only one there.")

    def read(self, table: Table, spelling: Spelling, progress: Progress) -> Iterator[pa.Table]:
        """Yield a table's typed rows, or say what is wrong with its file."""
        path = self.file(table)
        reader = read_parquet if path.suffix.lower() == ".parquet" else read_csv
        try:
            _refuse_impostor(path)
            n_rows = 0
            for rows in reader(path, table, spelling, progress):
                n_rows += len(rows)
                yield rows
            if n_rows == 0:
                which = " of any vital sign" if table.itemids else ""
                raise Damage(f"has a header but no rows{which}. Download or export it again")
        except Damage as damage:
            raise UserError(f"{path} {damage}.") from None

    def _candidates(self, table: Table) -> list[Path]:
        names = {table.name + ending for ending in _ENDINGS}
        return sorted(path for path in self.path.iterdir() if path.name.lower() in names)


def _refuse_impostor(path: Path) -> None:
    """Name what a failed download usually leaves in a file's place."""
    with path.open("rb") as file:
        start = file.read(256).removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not start and path.stat().st_size < 256:
        raise Damage("is empty. Download or export it again")
    for beginnings, what in _IMPOSTORS.items():
        if start.startswith(beginnings):
            raise Damage(what)
