"""What a study asks of its source. Nothing else about the study reaches the SQL."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self

from pipelines.cohort.criteria import COMMON_COLUMNS, Rule, common_columns, rules_of
from pipelines.cohort.outcomes import task_of
from pipelines.config.address import Address
from pipelines.config.catalogue import (
    SCORE_INPUTS,
    SOFA_INPUTS,
    VARIABLES,
    VITAL_SIGNS,
    Variable,
    variable_named,
)
from pipelines.config.cohort import CohortRules
from pipelines.config.names import nearest
from pipelines.config.protocol import Design
from pipelines.config.study import Study
from pipelines.config.tasks import Task
from pipelines.runtime.code import code_version, files_version
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import ID, TEXT, TIME, Kind, Table
from pipelines.sources.source import Source

# fmt: off
_NOT_SUBGROUPS = {
    "label", "split", "repeat", "model", "hour", "risk", "variable", "value", "n_hours",
    "first_hour", "onset_hour", "hours_to_outcome", "time_order",
    *(name for name, kind in COMMON_COLUMNS.items() if kind in (ID, TIME)),
}
# fmt: on


@dataclass(frozen=True)
class Request:
    task: Task | None
    """None to predict, which needs no outcome."""
    design: Design
    pinned: list[str] | None
    units: dict[str, str]
    hours: int
    min_age: int
    min_cell: int
    count_resistant_cultures: bool
    count_screening_swabs: bool
    spelling: Spelling
    engine: str
    spark_master: str
    own_variables: tuple[Variable, ...] = ()
    cohort: CohortRules = field(default_factory=CohortRules)
    """Without its criteria, which are in `criteria`."""
    follow_up_days: int | None = None
    criteria: tuple[Rule, ...] = ()
    subgroups: tuple[str, ...] = ()
    also_read: tuple[str, ...] = ()
    """Variables that are read for the cohort's sake."""
    concepts: dict[str, list[int]] = field(default_factory=dict)
    """OMOP's local concepts of each variable."""
    has_hindsight: bool = False
    """Whether final values count from when they were measured, whatever the design says."""
    is_pooled: bool = False
    """Whether the study has several sources, whose categories then get one vocabulary."""

    @classmethod
    def of(cls, study: Study, source: Source) -> Self:
        request = replace(
            cls._without_outcome(study),
            task=task_of(study, source),
            subgroups=tuple(dict.fromkeys(study.subgroups)),
        )
        return request.checked(source)

    @classmethod
    def to_predict(cls, study: Study) -> Self:
        hours = study.protocol.design.prediction_hours or study.hours
        request = replace(cls._without_outcome(study), hours=hours, follow_up_days=None)
        # New stays need not have the columns that are filled in at discharge.
        rules = [
            Rule(r.name, r.is_inclusion, r.definition, r.file, is_known_at_discharge=True)
            if r.is_known_at_discharge
            else r
            for r in request.criteria
        ]
        return replace(request, criteria=tuple(rules))

    @classmethod
    def _without_outcome(cls, study: Study) -> Self:
        return cls(
            None,
            study.protocol.design,
            study.variables,
            study.units,
            study.hours,
            study.min_age,
            study.min_cell,
            study.count_resistant_cultures,
            study.count_screening_swabs,
            Spelling(study.date_order, study.decimal_mark, study.source_timezone),
            study.engine,
            study.spark_master,
            tuple(each.named(name) for name, each in study.own_variables.items()),
            study.cohort.model_copy(update={"include": [], "exclude": []}),
            study.follow_up_days,
            rules_of(study),
            concepts={name: each.concepts for name, each in study.own_variables.items()}
            | study.concepts,
            is_pooled=bool(study.sources),
        )

    def checked(self, source: Source) -> Self:
        """Refuse a column or a variable that the source cannot have."""
        if taken := sorted({*_NOT_SUBGROUPS, *["source"] * self.is_pooled} & {*self.subgroups}):
            raise UserError(f"`subgroups` cannot be by {taken[0]}. Name another column.")
        for name, _ in self.columns(source):
            if name not in (known := [*common_columns(source), *source.own_columns()]):
                raise UserError(
                    f"The stays of {source.title} have no column {name!r}.{nearest(name, known)} "
                    f"Their columns are {', '.join(known)}."
                )
        known = [*VARIABLES, *(each.name for each in self.own_variables)]
        for name in [] if source.any_reading_counts else self.cohort_variables:
            if name not in known:
                raise UserError(f"There is no variable {name!r}.{nearest(name, known)}")
        for rule in self.criteria:
            source.require(Task(rule.name, "", "", "", rule.needs))
        return self

    @property
    def without_criteria(self) -> Self:
        """All that the costly SQL depends on."""
        bare = replace(self, criteria=(), subgroups=())
        read = {each.name for each in bare.variables}
        return replace(bare, also_read=tuple(n for n in self.cohort_variables if n not in read))

    def columns(self, source: Source) -> list[tuple[str, Kind]]:
        """The source's own that the criteria and the subgroups name."""
        named = [each for rule in self.criteria for each in rule.columns.items()]
        named += [(name, TEXT) for name in self.subgroups]
        return [each for each in dict.fromkeys(named) if each[0] not in common_columns(source)]

    @property
    def thresholds(self) -> list[str]:
        """The variables on which time zero or a criterion has a threshold."""
        found = self.cohort.first_reading, *(rule.threshold for rule in self.criteria)
        return list(dict.fromkeys(each.variable for each in found if each))

    @property
    def cohort_variables(self) -> list[str]:
        of_rules = (name for rule in self.criteria for name in rule.variables)
        return sorted({*self.thresholds, *of_rules, *self.also_read})

    @property
    def variables(self) -> list[Variable]:
        """Those of the catalogue that are read. Vital signs decide who is eligible."""
        known = self._known
        names = self.pinned or (() if self.design.n_variables else known)
        if not self.design.n_variables and self.task:
            names = [*names, *SCORE_INPUTS, *SOFA_INPUTS]
        of_task = self.task.read_variables if self.task else ()
        return self.with_inputs([*VITAL_SIGNS, *names, *of_task, *self.cohort_variables])

    @property
    def amounts(self) -> list[str]:
        """The variables whose hourly value is a sum."""
        return [name for name, each in self._known.items() if each.is_amount]

    def with_inputs(self, names: Iterable[str]) -> list[Variable]:
        """Those variables, and the ones that they are worked out from."""
        wanted = {*names}
        while more := {p for name in wanted for p in variable_named(name).made_from} - wanted:
            wanted |= more
        return [each for each in self._known.values() if each.name in wanted]

    def tables(self, source: Source) -> list[Table]:
        needs = self._needs(source)
        tables = [
            self.with_own_items(source.with_columns(table, self.columns(source)))
            for table in source.tables_for(needs, self.task and self.task.leading)
        ]
        # An export has a column for each task, so its stays are read again for each further one.
        return tables + [
            replace(table, alias=f"{table.name}_{number}")
            for number, part in enumerate(self.task.parts if self.task else ())
            if part.is_given
            for table in source.tables_for(needs, part)
            if not table.is_events
        ]

    def _needs(self, source: Source) -> set[str]:
        needs = {"training", *self.task.needs, *self.design.needs} if self.task else set()
        if self.design.times_by_when_known:
            needs.add("known_times")
        named = {*self.subgroups, *(name for rule in self.criteria for name in rule.columns)}
        if not self.design.n_variables or named & {"sex", "care_unit"}:
            needs.add("static_features")
        if self.task and self.follow_up_days:
            needs |= {"known_times", "onsets"} if self.task.leading.is_given else set()
        needs |= {need for rule in self.criteria for need in rule.needs}
        needs |= {name for name, _ in self.columns(source) if name in source.details}
        if self.design.times_by_when_known and "cultures" in needs:
            needs.add("culture_times")
        return needs | {
            *filter(source.has, {*self._needs_of_variables(source), *source.read_if_there})
        }

    def with_own_items(self, table: Table) -> Table:
        place = table.name.removesuffix("events")
        own = [
            id for each in self.own_variables for id in getattr(each, place, ()) if table.itemids
        ]
        return replace(table, itemids=(*table.itemids, *own))

    @property
    def named(self) -> list[str]:
        """The variables whose names the study itself gives, so that none is a note on a patient."""
        own = (each.name for each in self.own_variables)
        return [*(self.pinned or ()), *own, *self.cohort_variables]

    def lacking(self, source: Source) -> list[str]:
        """A sentence on each table that is missing, and on what the study loses by that."""
        notes = []
        for need in sorted(self._needs_of_variables(source)):
            absent = [
                t.name for t in source.tables if t.only_for == need and not source.place.has(t)
            ]
            lost = [each.name for each in self.variables if need in source.needs_of(each)]
            if absent:
                what = ", ".join(lost) if len(lost) < 8 else f"{len(lost)} variables"
                what = what or "the record of long-term dialysis"
                notes.append(f"The source lacks {' and '.join(absent)}, which has {what}.")
        return notes

    @property
    def _known(self) -> dict[str, Variable]:
        return VARIABLES | {each.name: each for each in self.own_variables}

    def _needs_of_variables(self, source: Source) -> set[str]:
        needs = {need for each in self.variables for need in source.needs_of(each)}
        of_queries = (name for rule in self.criteria if rule.sql for name in rule.variables)
        is_of_kidneys = "dialysis" in (
            *of_queries,
            *(self.task.read_variables if self.task else ()),
        )
        return needs | ({"diagnoses", "history"} if is_of_kidneys else set())

    def state(self, source: Source) -> str:
        """While it holds, the SQL would give the same rows again. It reads no table."""
        code = code_version(type(source).__module__), files_version("sql", "*.sql")
        return digest(str(source.place), source.place.state(self.tables(source)), code)


def address_of(study: Study, password: str | None = None) -> Address:
    return Address(study.source, study.database_schema, password, study.mapping)
