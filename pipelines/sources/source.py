"""A kind of source: which tables it has, and which tasks they can label."""

from collections.abc import Iterable, Set
from dataclasses import dataclass, replace
from typing import ClassVar, Self

from pipelines.config.catalogue import VARIABLES, Variable
from pipelines.config.tasks import TASKS, Task
from pipelines.runtime.errors import UserError
from pipelines.sources.formats.place import Place
from pipelines.sources.formats.table import Kind, Table


@dataclass(frozen=True)
class Origin:
    """What a report says of a source."""

    title: str
    is_synthetic: bool
    any_reading_counts: bool
    caveat: str
    variables: tuple[str, ...] = ()
    """Those of the catalogue that it can have."""
    has_onsets_inside_stays: bool = False
    has_true_dates: bool = False
    mapping: str = ""
    """The text of its mapping."""
    notes: tuple[str, ...] = ()
    """What the study would have read and did not find, and what it had to set aside."""
    is_icu: bool = True
    """Whether its stays are known to be ICU stays. A hospital's own may be from any ward."""
    label: str | None = None
    """The user's name for the data set."""
    sources: tuple[str, ...] = ()
    """The names of the sources that were pooled, if it stands for several."""

    @property
    def description(self) -> str:
        if self.label:
            return f"{self.label} (synthetic data)" if self.is_synthetic else self.label
        return f"synthetic data in the format of {self.title}" if self.is_synthetic else self.title

    def labelled(self, label: str | None) -> Self:
        """Only pages need the label, so stored steps lack it, and a new one trains nothing."""
        return replace(self, label=label or self.label)


@dataclass(frozen=True)
class Source:
    """A subclass declares its tables, and its staging maps them onto the canonical ones."""

    place: Place

    title: ClassVar[str]
    known_by: ClassVar[str]
    """What a folder of it holds, for the message that nothing was recognised."""
    staging: ClassVar[tuple[str, ...]]
    """Its folders in `sql/staging/`. A later one's file replaces an earlier one's."""
    tables: ClassVar[tuple[Table, ...]]
    caveat: ClassVar[str] = ""
    is_icu: ClassVar[bool] = True
    any_reading_counts: ClassVar[bool] = False
    """Whether any valid reading makes a stay eligible, where vital signs may have other names."""
    has_onsets_inside_stays: ClassVar[bool] = False
    """Whether an onset that it gives outside its stay must be a mistake."""
    has_true_dates: ClassVar[bool] = False
    """Whether its dates put different patients in order. Open data sets shift or hide theirs."""
    has_unknown_outcomes: ClassVar[bool] = False
    """Whether a blank outcome is one that was never known, and no mistake in an export."""
    shares_one_clock: ClassVar[bool] = False
    """Whether its stays all begin at one made-up time."""
    days_of_death_register: ClassVar[int] = 0
    """For how long after a patient's last discharge it would have recorded their death."""
    lacks: ClassVar[tuple[str, ...]] = ()
    """The columns of `sql/criteria/stay_columns.sql` that its staging cannot fill."""
    details: ClassVar[tuple[str, ...]] = ()
    """The columns of its staging's `stay_details`. Each also names its table's need."""
    read_if_there: ClassVar[tuple[str, ...]] = ()
    """The needs whose tables every study reads, if the source has them."""
    met_by_every_export: ClassVar[tuple[str, ...]] = ()
    """The needs that have no table or column of their own."""
    own_tasks: ClassVar[tuple[Task, ...]] = ()
    """Those that it must define in another way."""

    @classmethod
    def at(cls, place: Place) -> Self | None:
        """None if it cannot lie there."""
        return cls(place)

    def likeness(self) -> float:
        """How well the place fits this kind, from 0 to 1. The best fit is chosen."""
        core = [table for table in self.tables if not table.only_for]
        return sum(map(self.place.has, core)) / len(core)

    @property
    def origin(self) -> Origin:
        variables = tuple(name for name, each in VARIABLES.items() if self.offers(each))
        return Origin(
            self.title,
            self.place.is_synthetic,
            self.any_reading_counts,
            self.caveat,
            variables,
            self.has_onsets_inside_stays,
            self.has_true_dates,
            is_icu=self.is_icu,
        )

    def offers(self, variable: Variable) -> bool:
        """Whether its staging can give that variable, if the study asks for it."""
        return False

    def needs_of(self, variable: Variable) -> set[str]:
        """Those whose tables have readings of it."""
        return variable.needs

    def own_columns(self) -> list[str]:
        """Of its stays, beyond those that every source has."""
        return list(self.details)

    def column_name(self, name: str, kind: Kind) -> str:
        """What its staging's `stay_details` calls one of those."""
        return name

    def with_columns(self, table: Table, columns: Iterable[tuple[str, Kind]]) -> Table:
        """The table, with any of those columns that it holds and does not always read."""
        return table

    def item_names(self) -> dict[str, str]:
        """The labels of the codes in its staging's `source_items`."""
        return {}

    def has(self, need: str) -> bool:
        """Whether the tables for that need are there."""
        return self._could_have(need) and all(
            self.place.has(table) for table in self.tables if table.only_for == need
        )

    def tasks(self) -> list[Task]:
        """The routine ones that it has the tables to label."""
        routine = (task for task in self._defined.values() if task.is_routine)
        return [task for task in routine if all(map(self.has, task.needs))]

    def task(self, name: str) -> Task:
        if name not in TASKS or not all(map(self._could_have, self._defined[name].needs)):
            choice = " or ".join(task.name for task in self.tasks())
            raise UserError(f"{self.title} has no task {name!r}. Choose {choice}.")
        return self._defined[name]

    def require(self, task: Task) -> None:
        if lacking := [need for need in task.needs if not self._could_have(need)]:
            raise UserError(f"The task {task.name} reads {lacking[0]}, which {self.title} lacks.")

    def tables_for(self, needs: Set[str], task: Task | None) -> list[Table]:
        """The tables to read, with the columns that must be there. A prediction has no task."""
        return [
            replace(table, optional={k: v for k, v in table.optional.items() if v not in needs})
            for table in self.tables
            if table.only_for in {"", *needs}
        ]

    @property
    def _defined(self) -> dict[str, Task]:
        return TASKS | {task.name: task for task in self.own_tasks}

    def _could_have(self, need: str) -> bool:
        return need in self.met_by_every_export or any(
            need in {table.only_for, *table.optional.values()} for table in self.tables
        )
