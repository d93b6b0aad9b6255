"""A hospital's own two tables, in which any 0/1 column of `stays` is a task."""

from collections import Counter
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, Self

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.config.names import plain_name
from pipelines.config.tasks import TASKS, Task, task_of_column
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.runtime.progress import Progress, unwatched
from pipelines.sources.formats.clocks import wall_clock
from pipelines.sources.formats.columns import with_positions
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.leading_zeros import KnownIds
from pipelines.sources.formats.place import Place
from pipelines.sources.formats.spelling import BadCell, Spelling
from pipelines.sources.formats.table import (
    BOUND,
    FLAG,
    ID,
    INTEGER,
    NAME,
    NUMBER,
    RESULT,
    TEXT,
    TIME,
    UNIT,
    Kind,
    Table,
)
from pipelines.sources.source import Source

_STAYS = Table(
    "stays",
    {"stay_id": ID, "subject_id": ID, "start_time": TIME, "end_time": TIME, "age": NUMBER,
     "sex": NAME, "care_unit": TEXT, "hospital": TEXT,
     "label": FLAG, "onset": TIME, "onset_is_date": FLAG, "followed_until": TIME},
    optional={"end_time": "discharges", "onset": "onsets", "care_unit": "wards"}
    | dict.fromkeys(("age", "sex", "hospital", "onset_is_date", "followed_until"), "nothing"),
    derived=("onset_is_date",),
)  # fmt: skip
"""`label` stands for whichever column the task names, and `onset` for its `TASK_time`."""
_DERIVED = ("position", "is_blank", "is_by_patient")
_EVENTS = Table(
    "events",
    {
        "stay_id": ID,
        "time": TIME,
        "variable": NAME,
        "value": RESULT,
        "is_bound": BOUND,
        "unit": UNIT,
        "known_time": TIME,
        "event_id": ID,
        "position": INTEGER,
        "is_blank": FLAG,
        "is_by_patient": FLAG,
    },
    optional=dict.fromkeys(("unit", "known_time", "event_id", *_DERIVED), "nothing"),
    renamed={"is_bound": "value"},
    derived=_DERIVED,
    is_charted=True,
)
"""`position` orders the rows that share an `event_id`. `is_blank` marks a wide table's empty cell,
which can withdraw a reading and is none itself. `is_by_patient` marks a row that names a
patient and no stay, and so may rightly belong to none."""
_NOT_TASKS = {"", *_STAYS.columns} - {"label", "onset"}
_MAX_SPELLINGS = 20
OWN_COLUMN = "own_"


class OwnTables(Source):
    place: Folder

    title = "a hospital's own tables"
    known_by = "your own stays and events"
    staging: ClassVar[tuple[str, ...]] = ("own_tables",)
    tables: ClassVar[tuple[Table, ...]] = (_STAYS, _EVENTS)
    is_icu = False
    any_reading_counts = True
    has_onsets_inside_stays = True
    has_true_dates = True
    lacks = ("died_in_hospital", "hours_before_icu")

    @classmethod
    def at(cls, place: Place) -> Self | None:
        return cls(_Export(place.path)) if isinstance(place, Folder) else None

    def tasks(self) -> list[Task]:
        """The columns that hold both 0 and 1, and no other number."""
        columns = self._other_columns()
        table = Table(_STAYS.name, dict.fromkeys(["stay_id", *columns], Kind.TEXT))
        cells = pa.concat_tables(self.place.read(table, Spelling(), unwatched))
        return [task_of_column(name) for name in columns if _is_outcome(cells[name])]

    def task(self, name: str) -> Task:
        if plain_name(name) in self._other_columns():
            return task_of_column(name)
        # A label that is made of variables needs only their readings.
        if name in TASKS and (TASKS[name].made_of or all(map(self._could_have, TASKS[name].needs))):
            return TASKS[name]
        tasks = " or ".join(task.name for task in self.tasks())
        advice = f"Choose {tasks}." if tasks else "Add it, with 0 or 1 for each stay."
        raise UserError(f"{self.place.files(_STAYS)[0]} has no 0/1 column {name!r}. {advice}")

    def tables_for(self, needs: Set[str], task: Task | None) -> list[Table]:
        stays, events = super().tables_for(needs, task)
        unread = {"label", "onset", "onset_is_date"}
        if task and task.is_given:
            name = plain_name(task.name)
            stays = replace(stays, renamed={"label": name, "onset": f"{name}_time"})
            unread = set() if "known_times" in needs else {"onset", "onset_is_date"}
        columns = {name: kind for name, kind in stays.columns.items() if name not in unread}
        return [replace(stays, columns=columns), events]

    def own_columns(self) -> list[str]:
        return self._other_columns()

    def column_name(self, name: str, kind: Kind) -> str:
        """A heading may hold anything, and may be read both as text and as a number."""
        return f"{OWN_COLUMN}{digest(name, kind.name)[:8]}"

    def with_columns(self, table: Table, columns: Iterable[tuple[str, Kind]]) -> Table:
        if table.name != _STAYS.name:
            return table
        own = {self.column_name(name, kind): (name, kind) for name, kind in columns}
        return replace(
            table,
            columns={**table.columns, **{key: kind for key, (_, kind) in own.items()}},
            renamed={**table.renamed, **{key: name for key, (name, _) in own.items()}},
        )

    def _other_columns(self) -> list[str]:
        names = dict.fromkeys(map(plain_name, self.place.headings(_STAYS)))
        return [name for name in names if name not in _NOT_TASKS]


KINDS = [OwnTables]


class _Export(Folder):
    def read(self, table: Table, spelling: Spelling, progress: Progress) -> Iterator[pa.Table]:
        pieces = super().read(table, spelling, progress)
        if not table.is_events:
            yield from pieces
            return
        stays = super().read(Table(_STAYS.name, {"stay_id": ID}), spelling, unwatched)
        known, file = KnownIds(pa.concat_tables(stays)["stay_id"]), self.files(table)[0]
        for rows in with_positions(with_times_of_day(pieces, file, spelling.timezone)):
            known.require_same_zeros(rows["stay_id"], file)
            yield rows


def with_times_of_day(
    events: Iterable[pa.Table], file: object, zone: str | None
) -> Iterator[pa.Table]:
    has_clock = has_repeats = False
    for rows in events:
        if not has_clock:
            times = wall_clock(rows["time"], zone)
            has_clock = pc.any(pc.greater(times, pc.floor_temporal(times, unit="day"))).as_py()
            has_repeats |= len(rows.group_by(["stay_id", "variable"]).aggregate([])) < len(rows)
        yield rows
    if has_repeats and not has_clock:  # First readings alone may well all be at midnight.
        raise UserError(
            f"{file} has no time of day in its column time, so its hours are unknown. "
            "Export dates with their times."
        )


def _is_outcome(cells: pa.ChunkedArray) -> bool:
    """A few stray words do not hide a task. Its study then names them."""
    flags: Counter[int] = Counter()
    counts = cells.drop_null().value_counts().to_pylist()
    for each in counts if len(counts) <= _MAX_SPELLINGS else []:
        with suppress(BadCell):
            [flag] = Spelling().read(pa.chunked_array([[each["values"]]]), Kind.FLAG).to_pylist()
            flags[flag] += each["counts"]
    return flags.keys() == {0, 1} and 2 * flags.total() > len(cells) - cells.null_count
