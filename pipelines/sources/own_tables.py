"""A hospital's own two tables, in which any 0/1 column of `stays` is a task."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.errors import UserError
from pipelines.progress import Progress, unwatched
from pipelines.sources.folder import Folder
from pipelines.sources.layouts import OWN_TABLES, Kind, Table
from pipelines.sources.spelling import BadCell, Spelling
from pipelines.study import plain_name

_STAYS = OWN_TABLES.tables[0]
_NOT_TASKS = {"", *_STAYS.columns} - {"label"}
_MAX_SPELLINGS = 20


class OwnTables(Folder):
    def tasks(self) -> list[str]:
        """The columns that hold both 0 and 1, and no other number."""
        names = dict.fromkeys(map(plain_name, self.headings(_STAYS)))
        others = [name for name in names if name not in _NOT_TASKS]
        table = Table(_STAYS.name, dict.fromkeys(["stay_id", *others], Kind.TEXT))
        cells = pa.concat_tables(self.read(table, Spelling(), unwatched))
        return [name for name in others if _is_outcome(cells[name])]

    def tables_for(self, task: str | None) -> list[Table]:
        stays, events = OWN_TABLES.tables
        if task is None:
            columns = {name: kind for name, kind in stays.columns.items() if name != "label"}
            return [replace(stays, columns=columns), events]
        if plain_name(task) not in set(map(plain_name, self.headings(stays))) - _NOT_TASKS:
            tasks = " or ".join(self.tasks())
            advice = f"Choose {tasks}." if tasks else "Add it, with 0 or 1 for each stay."
            raise UserError(f"{self.files(stays)[0]} has no 0/1 column {task!r}. {advice}")
        return [replace(stays, renamed={"label": plain_name(task)}), events]

    def read(self, table: Table, spelling: Spelling, progress: Progress) -> Iterator[pa.Table]:
        has_clock, has_repeats = not table.is_events, False
        for rows in super().read(table, spelling, progress):
            if not has_clock:
                times = rows["time"]
                has_clock = pc.any(pc.greater(times, pc.floor_temporal(times, unit="day"))).as_py()
                has_repeats |= len(rows.group_by(["stay_id", "variable"]).aggregate([])) < len(rows)
            yield rows
        if has_repeats and not has_clock:  # First readings alone may well all be at midnight.
            raise UserError(
                f"{self.files(table)[0]} has no time of day in its column time, so its hours are "
                "unknown. Export dates with their times."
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
