"""The latest value of each of a study's assets, with a record of what it was made from."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

import pandas as pd
from pydantic import BaseModel, ValidationError
from safetensors.numpy import load_file, save

from pipelines.runtime.batches import Batches
from pipelines.runtime.files import sync, write_text
from pipelines.runtime.mapped import LARGE, read_array, write_array
from pipelines.storage.packing import Packed, pack, unpack

T = TypeVar("T")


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
    format: Literal[2]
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
        arrays = load_file(folder / "arrays.safetensors")
        arrays |= {path.stem: read_array(path) for path in folder.glob("*.npy")}
        tables = {path.stem: pd.read_parquet(path) for path in folder.glob("*.parquet")}
        names = (path.name.partition(".")[0] for path in folder.glob("*.0.arrow"))
        batches = {each: Batches(partial(_read_batches, folder, each)) for each in names}
        return unpack(Packed(facts, arrays, tables, batches), kind)

    def save(self, name: str, value: object, lineage: Lineage, is_new: bool = True) -> None:
        """The record is written last, so a value that was cut short is never read."""
        version = self._write(self.folder / name, pack(value)) if is_new else self.version(name)
        record = Record(format=2, version=version, lineage=lineage)
        write_text(self.folder / f"{name}.json", record.model_dump_json())
        for earlier in set((self.folder / name).iterdir()) - {self.folder / name / version}:
            shutil.rmtree(earlier)

    def _write(self, parent: Path, packed: Packed) -> str:
        parent.mkdir(parents=True, exist_ok=True)
        draft, checksum = Path(tempfile.mkdtemp(dir=parent)), hashlib.sha256()
        (draft / "facts.json").write_text(packed.facts, encoding="utf-8")
        small = {name: each for name, each in packed.arrays.items() if each.nbytes < LARGE}
        (draft / "arrays.safetensors").write_bytes(save(small))
        for name in packed.arrays.keys() - small:
            write_array(packed.arrays[name], draft / f"{name}.npy")
        for name, batches in packed.batches.items():
            for number, batch in enumerate(batches.ahead()):
                batch.reset_index(drop=True).to_feather(draft / f"{name}.{number}.arrow")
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


def _read_batches(folder: Path, name: str) -> Iterator[pd.DataFrame]:
    n_batches = max(1, len(list(folder.glob(f"{name}.*.arrow"))))
    return (pd.read_feather(folder / f"{name}.{number}.arrow") for number in range(n_batches))
