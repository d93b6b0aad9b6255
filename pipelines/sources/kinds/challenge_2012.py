"""PhysioNet Challenge 2012: sets of one small file a stay, packed or not, and their outcomes."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pipelines.config.catalogue import Variable
from pipelines.config.names import plain_name
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress
from pipelines.sources.formats.columns import Damage
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.place import Place
from pipelines.sources.formats.records import TIME_ZERO, damaged_record, last_edit, read_records
from pipelines.sources.formats.spelling import BadCell, Spelling
from pipelines.sources.formats.table import FLAG, INTEGER, NAME, NUMBER, TIME, Kind, Table
from pipelines.sources.source import Source

_RECORDS = Table("records", {"recordid": INTEGER, "time": TIME, "parameter": NAME, "value": NUMBER})
# Length of stay, survival and the severity scores give the outcome away, so they are never read.
_OUTCOMES = Table("outcomes", {"recordid": INTEGER, "in_hospital_death": FLAG}, only_for="deaths")
_SET = re.compile(r"set-([a-z])(\.tar\.gz|\.zip)?", re.IGNORECASE)
_RECORD = re.compile(r"\d+\.txt", re.IGNORECASE)
_COLUMNS = ["time", "parameter", "value"]
_RECORDS_AT_ONCE = 500
_MEASURED = """
    Albumin ALP ALT AST Bilirubin BUN Cholesterol Creatinine DiasABP FiO2 GCS Glucose HCO3 HCT HR
    Height K Lactate Mg MAP MechVent Na NIDiasABP NIMAP NISysABP PaCO2 PaO2 pH Platelets RespRate
    SaO2 SysABP Temp TroponinI TroponinT Urine WBC Weight
""".split()  # noqa: SIM905


class Challenge2012(Source):
    title = "PhysioNet Challenge 2012"
    known_by = "Challenge 2012's set-a"
    staging = ("challenge_2012",)
    tables = (_RECORDS, _OUTCOMES)
    shares_one_clock = True
    caveat = (
        "Challenge 2012 holds only stays of 48 hours or more, so patients who died or left the ICU "
        "sooner are missing."
    )

    def offers(self, variable: Variable) -> bool:
        return any(name in _MEASURED for name in variable.challenge)

    @classmethod
    def at(cls, place: Place) -> Self | None:
        return cls(_Sets(place.path)) if isinstance(place, Folder) else None


KINDS = [Challenge2012]


class _Sets(Folder):
    """Its path is one set, or a folder of sets."""

    def has(self, table: Table) -> bool:
        return self.path.exists() and bool(find_sets(self.path))

    def state(self, tables: Sequence[Table]) -> object:
        return super().state(tables), last_edit(self.files(_RECORDS), _RECORD)

    def files(self, table: Table) -> list[Path]:
        sets = find_sets(self.path)
        if table.name == _RECORDS.name:
            return list(sets.values())
        return [_outcomes_of(letter, path) for letter, path in sets.items()]

    def read_file(
        self, path: Path, table: Table, spelling: Spelling, progress: Progress
    ) -> Iterator[pa.Table]:
        if table.name == _OUTCOMES.name:
            yield from super().read_file(path, table, spelling, progress)
            return
        texts = (text for _, text in read_records(path, _RECORD, progress))
        records = itertools.starmap(_cells, enumerate(texts, start=1))
        n_records = 0
        while batch := list(itertools.islice(records, _RECORDS_AT_ONCE)):
            yield _typed(batch, n_records)
            n_records += len(batch)
        if n_records == 0:
            raise Damage("holds no record. Download it again")


def find_sets(path: Path) -> dict[str, Path]:
    """Each set by its letter. Where a set lies unpacked beside its archive, the folder is read."""
    inside = sorted(path.iterdir(), reverse=True) if path.is_dir() else []
    paths = [each for each in inside if _SET.fullmatch(each.name)] or [path]
    sets = {found[1].lower(): each for each in paths if (found := _SET.fullmatch(each.name))}
    return dict(sorted(sets.items()))


def _outcomes_of(letter: str, records: Path) -> Path:
    nearby = [*records.parent.iterdir(), *records.glob("[Oo]*")]
    for path in nearby:
        if path.name.lower() == f"outcomes-{letter}.txt":
            return path
    raise UserError(
        f"{records} has no Outcomes-{letter}.txt beside it. Add that file, or name another set "
        "as the source."
    )


def _cells(number: int, text: bytes) -> pa.Table:
    try:
        cells = pyarrow.csv.read_csv(
            pa.py_buffer(text),
            pyarrow.csv.ReadOptions(column_names=_COLUMNS, use_threads=False),
            convert_options=pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(_COLUMNS, pa.string()), strings_can_be_null=True
            ),
        )
    except pa.ArrowInvalid:
        raise damaged_record(number, "is cut off, or has a row without three cells") from None
    start = [plain_name(name or "") for name in cells["parameter"][:2].to_pylist()]
    if start != ["parameter", "recordid"]:
        raise damaged_record(number, "does not begin with the header and its RecordID")
    return cells[1:].append_column("recordid", pa.repeat(cells["value"][1], len(cells) - 1))


def _typed(records: Sequence[pa.Table], n_before: int) -> pa.Table:
    cells = pa.concat_tables(records)
    spelling = Spelling(decimal_mark=".")
    try:
        columns = {
            name: _since_entry(cells[name])
            if kind is Kind.TIME
            else spelling.read(cells[name], kind)
            for name, kind in _RECORDS.columns.items()
        }
    except BadCell as bad:
        number = np.searchsorted(np.cumsum(list(map(len, records))), bad.index, side="right")
        raise damaged_record(n_before + int(number) + 1, f"has a cell that {bad}") from None
    return pa.table(columns)


def _since_entry(clock: pa.ChunkedArray) -> pa.Array:
    """HH:MM, which runs to 48:00, as a time after a made-up entry."""
    parts = pc.extract_regex(clock.combine_chunks(), r"^(?P<h>\d{1,3}):(?P<m>[0-5]\d)$")
    if parts.null_count:
        raise BadCell(pc.index(parts.is_null(), True).as_py(), "is not a time as HH:MM")
    hours, minutes = (part.cast(pa.int64()).to_numpy() for part in parts.flatten())
    return pa.array(TIME_ZERO + (60 * hours + minutes).astype("timedelta64[m]"))
