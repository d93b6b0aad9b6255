"""A hospital's own two tables, in which any 0/1 column of `stays` is a task."""

from dataclasses import replace

import pyarrow as pa

from pipelines.errors import UserError
from pipelines.progress import unwatched
from pipelines.sources.folder import Folder
from pipelines.sources.layouts import OWN_TABLES, Kind, Table
from pipelines.sources.spelling import BadCell, Spelling
from pipelines.study import plain_name

_STAYS = OWN_TABLES.tables[0]
_NOT_TASKS = {"", *_STAYS.columns} - {"label"}


class OwnTables(Folder):
    def tasks(self) -> list[str]:
        """The columns that hold both 0 and 1, and nothing else."""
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


def _is_outcome(cells: pa.ChunkedArray) -> bool:
    try:
        flags = Spelling().read(cells, Kind.FLAG)
    except BadCell:
        return False
    return set(flags.drop_null().unique().to_pylist()) == {0, 1}
