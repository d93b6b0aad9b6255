"""PhysioNet Challenge 2019: a file for each stay, with a row for each hour and a sepsis label."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pipelines.config.catalogue import SOFA_INPUTS, Variable
from pipelines.config.tasks import Task
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress
from pipelines.sources.formats.columns import Damage
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.place import Place
from pipelines.sources.formats.records import TIME_ZERO, damaged_record, last_edit, read_records
from pipelines.sources.formats.spelling import BadCell, Spelling
from pipelines.sources.formats.table import ID, NAME, NUMBER, TEXT, TIME, Table
from pipelines.sources.source import Source

_MEASURED = """
    hr o2sat temp sbp map dbp resp etco2 baseexcess hco3 fio2 ph paco2 sao2 ast bun alkalinephos
    calcium chloride creatinine bilirubin_direct glucose lactate magnesium phosphate potassium
    bilirubin_total troponini hct hgb ptt wbc fibrinogen platelets
""".split()  # noqa: SIM905
_TRAITS = ["age", "gender", "unit1", "unit2", "hospadmtime"]
_CLOCK, _LABEL = "iculos", "sepsislabel"
_COLUMNS = [*_MEASURED, *_TRAITS, _CLOCK, _LABEL]
_RECORDS = Table(
    "records", {"recordid": ID, "hospital": TEXT, "time": TIME, "parameter": NAME, "value": NUMBER}
)
_SET = re.compile(r"training(?:[_ -]?set[_ -]?([a-z]))?(\.tar\.gz|\.zip)?", re.IGNORECASE)
_RECORD = re.compile(r"[^.].*\.psv", re.IGNORECASE)
_RECORDS_AT_ONCE = 2000
_MAX_HOURS = 24 * 366

SEPSIS = Task(
    "sepsis",
    "sepsis",
    "No sepsis",
    "Sepsis",
    caveat="The label is the Challenge's Sepsis-3: suspected infection with a rise of two SOFA "
    "points.",
    made_of=SOFA_INPUTS,
    is_given=True,
)


class Challenge2019(Source):
    title = "PhysioNet Challenge 2019"
    known_by = "Challenge 2019's training_setA or .psv files"
    staging = ("challenge_2019",)
    tables = (_RECORDS,)
    shares_one_clock = True
    lacks = ("died_in_hospital",)
    caveat = (
        "In Challenge 2019 a septic record ends soon after its onset, and long records are mostly "
        "septic, so the hour of the stay says more than it would on a ward."
    )

    @classmethod
    def at(cls, place: Place) -> Self | None:
        return cls(_Sets(place.path)) if isinstance(place, Folder) else None

    def offers(self, variable: Variable) -> bool:
        return any(name.lower() in _MEASURED for name in variable.challenge)

    def tasks(self) -> list[Task]:
        return [SEPSIS]

    def task(self, name: str) -> Task:
        if name != SEPSIS.name:
            raise UserError(f"{self.title} has no task {name!r}. Choose {SEPSIS.name}.")
        return SEPSIS


KINDS = [Challenge2019]


class _Sets(Folder):
    """Its path is one set, a folder of sets, or a bare folder of records."""

    def has(self, table: Table) -> bool:
        return bool(_find_sets(self.path))

    def files(self, table: Table) -> list[Path]:
        return _find_sets(self.path)

    def state(self, tables: Sequence[Table]) -> object:
        return super().state(tables), last_edit(_find_sets(self.path), _RECORD)

    def read_file(
        self, path: Path, table: Table, spelling: Spelling, progress: Progress
    ) -> Iterator[pa.Table]:
        letter = found[1] if (found := _SET.fullmatch(path.name)) else None
        records, n_read = read_records(path, _RECORD, progress), 0
        while batch := list(itertools.islice(records, _RECORDS_AT_ONCE)):
            yield _events(batch, n_read, letter and letter.upper())
            n_read += len(batch)
        if n_read == 0:
            raise Damage("holds no record. Download it again")


def _find_sets(path: Path) -> list[Path]:
    """Where a set lies unpacked beside its archive, the folder is read."""
    if not path.is_dir():
        return [path] if path.exists() and _SET.fullmatch(path.name) else []
    if any(_RECORD.fullmatch(each.name) for each in path.iterdir()):
        return [path]
    inside = [each for each in sorted(path.iterdir(), reverse=True) if _SET.fullmatch(each.name)]
    named = {each.name.partition(".")[0].lower(): each for each in inside}
    return sorted(found for each in named.values() for found in _find_sets(each))


def _events(records: Sequence[tuple[str, bytes]], n_before: int, hospital: str | None) -> pa.Table:
    """A row for each value, and for each fact about a stay."""
    cells, lengths = _cells([text for _, text in records], n_before)
    record, starts = np.arange(len(records)).repeat(lengths), lengths.cumsum() - lengths
    clock, labels = cells[_CLOCK], cells[_LABEL]
    is_later = np.diff(record, prepend=-1) == 0
    faults = {
        "has an ICULOS that is no whole number from 1": ~np.isin(clock, np.arange(1, _MAX_HOURS)),
        "has a gap or a repeat in ICULOS": is_later & (np.diff(clock, prepend=0) != 1),
        "has a SepsisLabel that is not 0 or 1": ~np.isin(labels, (0, 1)) & ~np.isnan(labels),
        "has a SepsisLabel that goes back to 0": is_later & (np.diff(labels, prepend=0) < 0),
        "has a SepsisLabel in only some rows": is_later & np.diff(np.isnan(labels), prepend=False),
    }
    for reason, is_wrong in faults.items():
        if is_wrong.any():
            raise damaged_record(n_before + record[is_wrong.argmax()] + 1, reason)
    facts = {name: np.fmax.reduceat(cells[name], starts) for name in (*_TRAITS, _LABEL)} | {
        "first_hour": clock[starts] - 1,
        "n_hours": clock[starts] - 1 + lengths,
        "first_labelled": np.fmin.reduceat(np.where(labels == 1, clock - 1, np.nan), starts),
    }
    parts = [(record, clock - 1, cells[name]) for name in _MEASURED]
    parts += [(np.arange(len(records)), np.zeros(len(records)), each) for each in facts.values()]
    stay, hour, value = map(np.concatenate, zip(*parts, strict=True))
    parameter = np.arange(len(parts)).repeat([len(each[0]) for each in parts])
    known = ~np.isnan(value)
    return pa.table(
        {
            "recordid": pa.array([name for name, _ in records]).take(stay[known]),
            "hospital": pa.repeat(pa.scalar(hospital, pa.string()), known.sum()),
            "time": TIME_ZERO + hour[known].astype("timedelta64[h]"),
            "parameter": pa.array([*_MEASURED, *facts]).take(parameter[known]),
            "value": value[known],
        }
    )


def _cells(texts: Sequence[bytes], n_before: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each column's numbers in all the records, and how many rows each record has."""
    bodies = []
    for number, text in enumerate(texts, start=n_before + 1):
        header, *rows = [line for line in text.splitlines() if line.strip(b"| ")] or [b""]
        if (columns := _columns_of(header)) is None:
            raise damaged_record(number, "has other columns than the Challenge's")
        if not rows or any(row.count(b"|") != len(columns) - 1 for row in rows):
            raise damaged_record(number, "is cut off, or has a row with too few or too many cells")
        bodies.append((columns, rows))
    lengths = np.array([len(rows) for _, rows in bodies])
    tables = [
        pyarrow.csv.read_csv(
            pa.py_buffer(b"\n".join(row for _, rows in alike for row in rows) + b"\n"),
            pyarrow.csv.ReadOptions(column_names=columns),
            pyarrow.csv.ParseOptions(delimiter="|", quote_char=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(columns, pa.string()), check_utf8=False
            ),
        )
        for columns, alike in itertools.groupby(bodies, key=lambda body: body[0])
    ]
    table, cells = pa.concat_tables(tables, promote_options="default"), {}
    for name in _COLUMNS:
        column = (
            table[name]
            if name in table.column_names
            else pa.chunked_array([pa.nulls(len(table), pa.float64())])
        )
        try:
            cells[name] = np.asarray(Spelling(decimal_mark=".").read(column, NUMBER), float)
        except BadCell as bad:
            number = n_before + 1 + int(np.searchsorted(lengths.cumsum(), bad.index, side="right"))
            raise damaged_record(number, f"has a cell of {name} that {bad}") from None
    return cells, lengths


@cache
def _columns_of(header: bytes) -> tuple[str, ...] | None:
    names = tuple(name.strip().lower() for name in header.decode("utf-8-sig", "replace").split("|"))
    return names if sorted(names) in (sorted(_COLUMNS), sorted(_COLUMNS[:-1])) else None
