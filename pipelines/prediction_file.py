"""Write predictions as Parquet or CSV, and never over the data that they came from."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines.address import SYNTHETIC, is_url
from pipelines.errors import UserError
from pipelines.files import replacing
from pipelines.sources.layouts import MIMIC_III, OWN_TABLES

_COLUMNS = ["stay_id", "hour", "risk", "halted", "label"]
_TABLE_NAMES = {table.name for table in (*MIMIC_III.tables, *OWN_TABLES.tables)}


def check_output(path: Path, source: str) -> None:
    """Refuse, before any work, a file that could not or must not be written."""
    if path.suffix.lower() not in (".parquet", ".csv") or path.is_dir():
        raise UserError(f"Cannot write to {path}. Name a file that ends in .parquet or .csv.")
    if source != SYNTHETIC and not is_url(source) and _is_part_of(Path(source).resolve(), path):
        raise UserError(f"{path} would replace or join the source's tables. Choose another file.")


def write_predictions(table: pd.DataFrame, path: Path) -> None:
    """Whole or not at all. `check_output` has passed the path."""
    with replacing(path) as draft:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(draft, index=False)
            return
        if pd.api.types.is_string_dtype(ids := table["stay_id"]):
            # A spreadsheet would run such an id as a formula.
            table = table.assign(stay_id=ids.mask(ids.str.match(r"[=+\-@\t\r]"), "'" + ids))
        table.to_csv(draft, index=False, lineterminator="\n")


def _is_part_of(source: Path, path: Path) -> bool:
    place = path.parent.resolve() / path.name
    if place.is_relative_to(source) and _TABLE_NAMES & {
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
            return file.readline(100).strip() == ",".join(_COLUMNS).encode()
    try:
        return bool(pq.read_schema(path).names == _COLUMNS)
    except pa.ArrowInvalid:
        return False
