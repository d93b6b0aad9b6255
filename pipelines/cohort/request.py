"""What a study asks of its source. Nothing else about the study reaches the SQL."""

from dataclasses import dataclass, replace
from typing import Self

from pipelines.cohort.own_label import own_task
from pipelines.config.address import Address
from pipelines.config.catalogue import (
    SCORE_INPUTS,
    SOFA_INPUTS,
    VARIABLES,
    VITAL_SIGNS,
    Variable,
    variable_named,
)
from pipelines.config.protocol import Design
from pipelines.config.study import Study
from pipelines.config.tasks import Task
from pipelines.runtime.code import code_version, files_version
from pipelines.runtime.files import digest
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import Table
from pipelines.sources.source import Source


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

    @classmethod
    def of(cls, study: Study, source: Source) -> Self:
        if study.label is None:
            task = source.task(study.task)
        else:
            task = own_task(study.task, study.label, {*study.own_variables})
            source.require(task)
        for setting, variant in task.variants:
            task = variant if getattr(study, setting) else task
        return replace(cls._without_outcome(study), task=task)

    @classmethod
    def to_predict(cls, study: Study) -> Self:
        hours = study.protocol.design.prediction_hours or study.hours
        return replace(cls._without_outcome(study), hours=hours)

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
        )

    @property
    def variables(self) -> list[Variable]:
        """Those of the catalogue that are read. Vital signs decide who is eligible."""
        known = VARIABLES | {each.name: each for each in self.own_variables}
        names = self.pinned or (() if self.design.n_variables else known)
        if not self.design.n_variables and self.task:
            names = [*names, *SCORE_INPUTS, *SOFA_INPUTS]
        wanted = {
            *VITAL_SIGNS,
            *names,
            *(self.task.made_of if self.task and not self.task.is_given else ()),
        }
        wanted |= {part for name in wanted for part in variable_named(name).made_from}
        return [each for each in known.values() if each.name in wanted]

    def tables(self, source: Source) -> list[Table]:
        needs = {"training", *self.task.needs, *self.design.needs} if self.task else set()
        if self.design.times_by_when_known:
            needs.add("known_times")
        if not self.design.n_variables:
            needs.add("static_features")
        if self.design.times_by_when_known and "cultures" in needs:
            needs.add("culture_times")
        needs |= {need for need in self._needs_of_variables if source.has(need)}
        return list(map(self.with_own_items, source.tables_for(needs, self.task)))

    def with_own_items(self, table: Table) -> Table:
        place = table.name.removesuffix("events")
        own = [
            id for each in self.own_variables for id in getattr(each, place, ()) if table.itemids
        ]
        return replace(table, itemids=(*table.itemids, *own))

    @property
    def named(self) -> list[str]:
        """The variables whose names the study itself gives, so that none is a note on a patient."""
        return [*(self.pinned or ()), *(each.name for each in self.own_variables)]

    def lacking(self, source: Source) -> list[str]:
        """A sentence on each table that is missing, and on what the study loses by that."""
        notes = []
        for need in sorted(self._needs_of_variables):
            absent = [
                t.name for t in source.tables if t.only_for == need and not source.place.has(t)
            ]
            lost = [each.name for each in self.variables if need in each.needs]
            if absent:
                what = ", ".join(lost) if len(lost) < 8 else f"{len(lost)} variables"
                what = what or "the record of long-term dialysis"
                notes.append(f"The source lacks {' and '.join(absent)}, which has {what}.")
        return notes

    @property
    def _needs_of_variables(self) -> set[str]:
        needs = {need for each in self.variables for need in each.needs}
        is_of_kidneys = self.task and not self.task.is_given and "dialysis" in self.task.made_of
        return needs | ({"diagnoses", "history"} if is_of_kidneys else set())

    def state(self, source: Source) -> str:
        """While it holds, the SQL would give the same rows again. It reads no table."""
        code = code_version(type(source).__module__), files_version("sql", "*.sql")
        return digest(str(source.place), source.place.state(self.tables(source)), code)


def address_of(study: Study, password: str | None = None) -> Address:
    return Address(study.source, study.database_schema, password, study.mapping)
