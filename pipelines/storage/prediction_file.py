"""Predictions are never written over the data that they came from."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.config.address import SYNTHETIC, is_url
from pipelines.runtime.errors import UserError
from pipelines.sources.recognition import source_kinds

_FIRST_COLUMNS = ["stay_id", "hour", "risk"]


def check_output(path: Path, source: str) -> None:
    """Refuse, before any work, a file that could not or must not be written."""
    if path.suffix.lower() not in (".parquet", ".csv") or path.is_dir():
        raise UserError(f"Cannot write to {path}. Name a file that ends in .parquet or .csv.")
    if source != SYNTHETIC and not is_url(source) and _is_part_of(Path(source).resolve(), path):
        raise UserError(f"{path} would replace or join the source's tables. Choose another file.")


def _is_part_of(source: Path, path: Path) -> bool:
    place = path.parent.resolve() / path.name
    names = {table.name for kind in source_kinds() for table in kind.tables}
    if place.is_relative_to(source) and names & {
        Path(part).stem.lower() for part in place.relative_to(source).parts
    }:
        return True
    if not path.exists() or _holds_predictions(path):
        return False
    # A source's file may be a link to one elsewhere.
    files = [*source.glob("*"), *source.glob("*/*")]
    return any(each.is_file() and path.samefile(each) for each in files)


def _holds_predictions(path: Path) -> bool:
    if path.suffix.lower() == ".csv":
        with path.open("rb") as file:
            return file.readline(100).startswith(",".join(_FIRST_COLUMNS).encode())
    try:
        return bool(pq.read_schema(path).names[:3] == _FIRST_COLUMNS)
    except pa.ArrowInvalid:
        return False
