"""The latest value of each of a study's assets, with a record of what it was made from."""

import hashlib
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import pandas as pd
import pyarrow.parquet as pq
from pydantic import BaseModel, ValidationError
from safetensors.numpy import load_file, save

from pipelines.runtime.files import sync, write_text
from pipelines.runtime.memory import release_unused
from pipelines.storage.packing import Packed, pack, unpack

T = TypeVar("T")
_LONG = 1_000_000


class Lineage(BaseModel):
    key: str
    """Of the data, settings, code and libraries that the step used."""
    settings: str
    """Of the study when the step last ran."""
    inputs: dict[str, str]
    """The version of each."""
    code: str = ""
    """Of all Earlyward's code when the step last ran, or found that it need not."""


class Record(BaseModel):
    version: str
    """Of the value itself. A step that is redone to the same end leaves later steps as they are."""
    lineage: Lineage


@dataclass(frozen=True)
class Values:
    folder: Path

    def record(self, name: str) -> Record | None:
        try:
            record = Record.model_validate_json((self.folder / f"{name}.json").read_bytes())
        except (FileNotFoundError, ValidationError):  # What cannot be read is made again.
            return None
        return record if (self.folder / name / record.version).exists() else None

    def version(self, name: str) -> str:
        return record.version if (record := self.record(name)) else ""

    def load(self, name: str, kind: type[T]) -> T:
        folder = self.folder / name / self.version(name)
        facts = (folder / "facts.json").read_text(encoding="utf-8")
        tables = {path.stem: _read_table(path) for path in folder.glob("*.parquet")}
        return unpack(Packed(facts, load_file(folder / "arrays.safetensors"), tables), kind)

    def save(self, name: str, value: object, lineage: Lineage, is_new: bool = True) -> None:
        """The record is written last, so a value that was cut short is never read."""
        version = self._write(self.folder / name, pack(value)) if is_new else self.version(name)
        record = Record(version=version, lineage=lineage)
        write_text(self.folder / f"{name}.json", record.model_dump_json())
        for earlier in set((self.folder / name).iterdir()) - {self.folder / name / version}:
            shutil.rmtree(earlier)

    def _write(self, parent: Path, packed: Packed) -> str:
        parent.mkdir(parents=True, exist_ok=True)
        draft, checksum = Path(tempfile.mkdtemp(dir=parent)), hashlib.sha256()
        (draft / "facts.json").write_text(packed.facts, encoding="utf-8")
        (draft / "arrays.safetensors").write_bytes(save(packed.arrays))
        for name, table in packed.tables.items():
            table.to_parquet(draft / f"{name}.parquet", index=False)
        for path in sorted(draft.iterdir()):
            sync(path)
            with path.open("rb") as file:
                checksum.update(hashlib.file_digest(file, "sha256").digest())
        version = checksum.hexdigest()[:16]
        shutil.rmtree(parent / version, ignore_errors=True)
        draft.rename(parent / version)
        return version


def _read_table(path: Path) -> pd.DataFrame:
    """A column at a time, so that a long table is never held twice."""
    if pq.read_metadata(path).num_rows < _LONG:
        return pd.read_parquet(path)
    columns = {}
    for name in pq.read_schema(path).names:
        columns[name] = pd.read_parquet(path, columns=[name])[name]
        release_unused()
    return pd.DataFrame(columns, copy=False)
