"""Assemble the files in `sql/` into one statement that any engine can run.

Each file is one SELECT, and uses the others by name. A query takes those that it needs as common
table expressions, so nothing is ever created in the user's database.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from sqlglot import exp

from pipelines.cohort.catalogue_tables import catalogue_tables, items_of
from pipelines.cohort.criteria import Rule, common_columns
from pipelines.cohort.engines.session import Keep, Location
from pipelines.cohort.parameters import parameters
from pipelines.cohort.request import Request
from pipelines.cohort.sql_text import parsed, prefix_own_tables, read_sql
from pipelines.config.catalogue import Variable
from pipelines.config.categories import CATEGORIES
from pipelines.config.tasks import Task
from pipelines.runtime.files import bundled, digest
from pipelines.sources.formats.table import FLAG, TEXT, UNREAD_ROWS, Kind, Table
from pipelines.sources.source import Source

_SQL_TYPES = {
    Kind.INTEGER: "BIGINT",
    Kind.FLAG: "INTEGER",
    Kind.BOUND: "INTEGER",
    Kind.NUMBER: "DOUBLE",
    Kind.RESULT: "DOUBLE",
    Kind.TIME: "TIMESTAMP",
}
_COMPOSED = (
    "outcomes", "all_outcomes", "outcome_parts", "time_zeros", "named_columns", "own_query",
)  # fmt: skip
"""The tables that no file defines by itself."""


@dataclass(frozen=True)
class Queries:
    request: Request
    source: Source
    locations: Mapping[str, Location]
    keep: Keep | None = None
    stay_number: int = 1
    """Which ICU stay of each admission is under study."""
    rule: Rule | None = None
    """The criterion that it is for, if any. It then reads no other variable."""
    admissions: tuple[object, ...] | None = None
    """The only ones whose stays and readings are wanted."""
    _kept: dict[str, exp.Select] = field(default_factory=dict)

    def statement(self, result: str) -> exp.Select:
        """If the engine can `keep` results, this first runs those that statements share."""
        needed: dict[str, exp.Expr] = {}

        def include(name: str) -> None:
            if self.keep and name != result and name in self._shared - self._kept.keys():
                self._kept[name] = self.keep(
                    f"{name}_{digest(self.stay_number, self.admissions)}", self.statement(name)
                )
            if name in self._kept:
                needed[name] = self._kept[name].copy()
                return
            whole = self._made[name]() if name in self._made else self._separate(name)
            query = whole or self._written(name).copy()
            prefix_own_tables(query, name)
            # A database's own schema may be called raw too.
            for table in [] if whole else query.find_all(exp.Table):
                if table.db == "raw":
                    table.set("this", exp.to_identifier(f"raw_{table.name}"))
                    table.set("db", None)
                is_known = table.name in {*self._made, *self._files, *_COMPOSED}
                if is_known and not table.db and table.name not in needed:
                    include(table.name)
            needed[name] = query

        include(result)
        statement = exp.select("*").from_(result)
        for alias, query in needed.items():
            # To read a large table twice is far cheaper than to hold a copy of it.
            statement.with_(
                alias, query, materialized=False if _is_large(alias) else None, copy=False
            )
        for each in list(statement.find_all(exp.Placeholder)):  # In place, as a copy is slow.
            if each.name in self._parameters:
                each.replace(exp.convert(self._parameters[each.name], copy=True))
        return statement

    def restricted(self, admissions: tuple[object, ...]) -> "Queries":
        kept = {name: each for name, each in self._kept.items() if name == "admissions"}
        return replace(self, admissions=admissions, _kept=kept)

    @cached_property
    def _parameters(self) -> dict[str, object]:
        return parameters(self.request, self.source, self.stay_number, self.rule)

    @property
    def _shared(self) -> set[str]:
        """The concepts go through all readings many times. Without them, a window's are enough."""
        task, design = self.request.task, self.request.design
        has_concepts = not design.n_variables or (task and task.read_variables)
        readings = "judged_readings" if has_concepts else "window_readings"
        small = {"admissions", "first_stays", "outcomes", "stay_ends", "time_zeros"}
        return {*small, "reading_tallies", readings}

    def _written(self, name: str) -> exp.Expr:
        """A query that uses others by name."""
        task = self.request.task
        if task and name == "outcomes" and task.parts:
            name = "first_outcomes"
        elif task and name == "outcomes":
            name = "within_follow_up" if self.request.follow_up_days else "all_outcomes"
        if task and name == "all_outcomes":
            if task.sql:
                return parsed(task.sql)
            own = bundled("sql") / f"labels/{task.name}.sql"
            return read_sql(self._files[task.given_in] if task.is_given else own)
        if self.rule and name == "own_query":
            return parsed(self.rule.sql)
        if name == "named_columns":
            subgroups = dict.fromkeys(self.request.subgroups, TEXT)
            return self._named_columns(self.rule.columns if self.rule else subgroups)
        query = read_sql(self._files[name])
        if name in ("judged_readings", "chosen_stays") and self.admissions is not None:
            # Spelt out, so that an engine skips the other admissions' rows as it reads them.
            assert isinstance(query, exp.Select)
            column = exp.column("admission_id", "stay" if name == "chosen_stays" else None)
            query = query.where(column.isin(*self.admissions) if self.admissions else exp.false())
        if name == "judged_readings" and self.stay_number > 1:  # Few admissions have so many stays.
            assert isinstance(query, exp.Select)
            return query.where("admission_id IN (SELECT admission_id FROM chosen_stays)")
        return query

    def _separate(self, name: str) -> exp.Query | None:
        """A whole statement, which is made of the same files under other settings."""
        request, task = self.request, self.request.task
        kept = {key: each for key, each in self._kept.items() if key == "time_zeros"}
        alone = replace(self, keep=None, _kept=kept)
        if name.startswith("criterion_"):
            rule = request.criteria[int(name.removeprefix("criterion_"))]
            return replace(alone, rule=rule).statement(rule.file)
        if name == "time_zeros" and (threshold := request.cohort.first_reading):
            # Corrections need hours, which cannot count from the time zero that is being sought.
            cohort = request.cohort.model_copy(update={"time_zero": "icu_entry"})
            rule = Rule("", True, "", threshold=threshold, variables=(threshold.variable,))
            from_entry = replace(
                alone, request=replace(request, cohort=cohort, has_hindsight=False), rule=rule
            )
            return from_entry.statement("first_readings")
        if name == "outcome_parts" and task:
            parts = [f"SELECT * FROM part_{number}" for number in range(len(task.parts))]
            union = exp.union(*parts, distinct=False)
            query = exp.select("*").from_(union.subquery("parts"))
            for number, part in enumerate(task.parts):
                statement = alone._of_part(number, part).statement("outcomes")
                prefix_own_tables(statement, f"part_{number}")
                labelled = exp.select(
                    "admission_id", "CAST(label AS INTEGER) AS label", "occurred_at"
                )
                query.with_(f"part_{number}", labelled.from_(statement.subquery("own")), copy=False)
            return query
        return None

    def _of_part(self, number: int, part: Task) -> "Queries":
        if not part.is_given:
            rule = Rule("", True, "", variables=part.made_of)
            return replace(self, request=replace(self.request, task=part), rule=rule)
        suffix = f"_{number}"
        own = {k.removesuffix(suffix): v for k, v in self.locations.items() if k.endswith(suffix)}
        return replace(
            self, request=replace(self.request, task=part), locations={**self.locations, **own}
        )

    def _named_columns(self, columns: Mapping[str, Kind]) -> exp.Select:
        """`stay_id` and those columns of each stay under study."""
        common = {*common_columns(self.source)}
        select = exp.select("stay.stay_id").from_("stay_columns AS stay")
        for name, kind in columns.items():
            column: exp.Expr = exp.column(name, "stay")
            if name not in common:
                column = exp.column(self.source.column_name(name, kind), "details")
                column = exp.paren(column.eq(1)) if kind is FLAG else column
            if self.request.is_pooled and name in CATEGORIES and kind is TEXT:
                column = _in_common_words(column, CATEGORIES[name])
            if name != "stay_id":
                select = select.select(column.as_(exp.to_identifier(name, quoted=True)))
        if columns.keys() <= common:
            return select
        return select.join(
            "stay_details AS details", "details.stay_id = stay.stay_id", join_type="left"
        )

    @cached_property
    def _variables(self) -> list[Variable]:
        request = self.request
        return request.with_inputs(self.rule.variables) if self.rule else request.variables

    @cached_property
    def _files(self) -> dict[str, Path]:
        root = bundled("sql")
        # A later folder's file takes the place of an earlier one's of the same name.
        folders = [
            "",
            "checks",
            "concepts",
            "criteria",
            "outcomes",
            f"time_zero/{self.request.cohort.time_zero_kind}",
            f"follow_up/{self.request.design.follow_up}",
            "staging",
            *(f"staging/{each}" for each in self.source.staging),
        ]
        return {path.stem: path for folder in folders for path in (root / folder).glob("*.sql")}

    @cached_property
    def _made(self) -> dict[str, Callable[[], exp.Expr]]:
        request, source = self.request, self.source
        made: dict[str, Callable[[], exp.Expr]] = {**catalogue_tables(self._variables, request)}
        for table in source.tables:
            read = request.with_own_items(source.with_columns(table, request.columns(source)))
            made[f"raw_{table.name}"] = partial(self._raw, read)
            made[f"items_in_{table.name}"] = partial(self._item_counts, table)
        if not (
            request.task and request.task.must_be_recorded
        ):  # This spares a pass over readings.
            made["incomplete_hospitals"] = parsed(
                "SELECT CAST(NULL AS TEXT) AS hospital WHERE FALSE"
            ).copy
        return made

    def _item_counts(self, table: Table) -> exp.Select:
        """Of every item. An ingested file keeps one row of each unread item, with their number."""
        counted = Table(table.name, {"itemid": Kind.INTEGER, UNREAD_ROWS: Kind.INTEGER})
        total = f"CAST(SUM(COALESCE({UNREAD_ROWS}, 1)) AS BIGINT) AS n_rows"
        rows = self._raw(counted).subquery("counted")
        return exp.select("itemid", total).from_(rows).group_by("itemid")

    def _raw(self, table: Table) -> exp.Select:
        """A source's table with its declared types. What the study does not read is empty."""
        location = self.locations.get(table.name)
        found = location.headings if location else {}
        select = exp.select(
            *(
                exp.cast(
                    exp.column(found[name], table="origin", quoted=True)
                    if name in found
                    else exp.null(),
                    _SQL_TYPES.get(kind, "TEXT"),
                    dialect="duckdb",
                ).as_(name)
                for name, kind in table.columns.items()
            )
        )
        if location is None:
            return select.where("FALSE")
        select = select.from_(exp.alias_(location.table, "origin", table=True))
        if table.itemids:  # Spelt out, so that a database can skip whole partitions.
            read = {itemid for itemid, _ in items_of(self._variables)}
            itemid = exp.column(found["itemid"], table="origin", quoted=True)
            select = select.where(itemid.isin(*sorted(read & set(table.itemids)) or [-1]))
        return select


def _in_common_words(column: exp.Expr, patterns: Mapping[str, str]) -> exp.Expr:
    found = exp.case()
    for word, pattern in patterns.items():
        matches = exp.RegexpLike(
            this=exp.Lower(this=column.copy()), expression=exp.convert(pattern)
        )
        found = found.when(matches, exp.convert(word or None))
    return found.else_(exp.Lower(this=column))


def _is_large(name: str) -> bool:
    return name.startswith("raw_") or name.endswith(
        ("readings", "lab_results", "_events", "measurements")
    )
