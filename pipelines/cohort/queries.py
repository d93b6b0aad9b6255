"""Assemble the files in `sql/` into one statement that any engine can run.

Each file is one SELECT, and uses the others by name. A query takes those that it needs as common
table expressions, so nothing is ever created in the user's database.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import sqlglot
from sqlglot import exp

from pipelines.cohort.catalogue_tables import catalogue_tables, items_of
from pipelines.cohort.engines.session import Keep, Location
from pipelines.cohort.request import Request
from pipelines.config.catalogue import LONGEST_SILENCE
from pipelines.config.items import ANTIBIOTICS, SCREENING_SWABS
from pipelines.runtime.files import bundled
from pipelines.sources.formats.table import UNREAD_ROWS, Kind, Table
from pipelines.sources.source import Source

_SQL_TYPES = {
    Kind.INTEGER: "BIGINT",
    Kind.FLAG: "INTEGER",
    Kind.BOUND: "INTEGER",
    Kind.NUMBER: "DOUBLE",
    Kind.RESULT: "DOUBLE",
    Kind.TIME: "TIMESTAMP",
}


@dataclass(frozen=True)
class Queries:
    request: Request
    source: Source
    locations: Mapping[str, Location]
    keep: Keep | None = None
    _kept: dict[str, exp.Select] = field(default_factory=dict)

    def statement(self, result: str) -> exp.Select:
        """If the engine can `keep` results, this first runs those that statements share."""
        needed: dict[str, exp.Expr] = {}

        def include(name: str) -> None:
            if self.keep and name != result and name in self._shared - self._kept.keys():
                self._kept[name] = self.keep(name, self.statement(name))
            if name in self._kept:
                needed[name] = self._kept[name].copy()
                return
            query = (self._made[name] if name in self._made else self._written(name)).copy()
            _prefix_own_tables(query, name)
            # A database's own schema may be called raw too.
            for table in [] if name in self._made else query.find_all(exp.Table):
                if table.db == "raw":
                    table.set("this", exp.to_identifier(f"raw_{table.name}"))
                    table.set("db", None)
                is_known = table.name in {*self._made, *self._files, "outcomes"}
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
                each.replace(exp.convert(self._parameters[each.name]))
        return statement

    @cached_property
    def _parameters(self) -> dict[str, object]:
        task = self.request.task
        return {
            "antibiotics": ANTIBIOTICS,
            "screening_swabs": SCREENING_SWABS,
            "longest_silence": LONGEST_SILENCE,
            "count_screening_swabs": self.request.count_screening_swabs,
            "task_is_death": bool(task and task.is_given and task.is_death),
            "hours": self.request.hours,
            "min_age": self.request.min_age,
            "count_resistant_cultures": self.request.count_resistant_cultures,
            "times_by_when_known": self.request.design.times_by_when_known,
            "any_reading_counts": self.source.any_reading_counts,
            "has_unknown_outcomes": self.source.has_unknown_outcomes
            or bool(task and task.may_be_unknown),
            "shares_one_clock": self.source.shares_one_clock,
        }

    @property
    def _shared(self) -> set[str]:
        """The concepts go through all readings many times. Without them, a window's are enough."""
        task, design = self.request.task, self.request.design
        has_concepts = not design.n_variables or (task and task.made_of and not task.is_given)
        readings = "judged_readings" if has_concepts else "window_readings"
        return {"admissions", "outcomes", "reading_tallies", "stay_ends", readings}

    def _written(self, name: str) -> exp.Expr:
        if name == "outcomes" and self.request.task and self.request.task.sql:
            return _parsed(self.request.task.sql)
        return _parsed(self._files[name].read_text(encoding="utf-8"))

    @cached_property
    def _files(self) -> dict[str, Path]:
        root, task = bundled("sql"), self.request.task
        # A later folder's file takes the place of an earlier one's of the same name.
        folders = [
            "",
            "checks",
            "concepts",
            f"follow_up/{self.request.design.follow_up}",
            "staging",
            *(f"staging/{each}" for each in self.source.staging),
        ]
        files = {path.stem: path for folder in folders for path in (root / folder).glob("*.sql")}
        if task and not task.sql:
            label = root / f"labels/{task.name}.sql"
            files["outcomes"] = files[task.given_in] if task.is_given else label
        return files

    @cached_property
    def _made(self) -> dict[str, exp.Select]:
        raw = {
            f"raw_{table.name}": self._raw(self.request.with_own_items(table))
            for table in self.source.tables
        }
        counts = {
            f"items_in_{t.name}": self._item_counts(t) for t in self.source.tables if t.itemids
        }
        return raw | counts | catalogue_tables(self.request.variables, self.request.units)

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
            read = {itemid for itemid, _ in items_of(self.request.variables)}
            itemid = exp.column(found["itemid"], table="origin", quoted=True)
            select = select.where(itemid.isin(*sorted(read & set(table.itemids)) or [-1]))
        return select


def _prefix_own_tables(query: exp.Expr, file: str) -> None:
    """For Spark, every file's WITH is moved to the top, where two might share a name."""
    own = {each.alias.lower(): each for each in query.find_all(exp.CTE)}
    for table in query.find_all(exp.Table):
        if not table.db and table.name.lower() in own:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
            table.set("this", exp.to_identifier(f"{file}__{table.name.lower()}"))
    for name, each in own.items():
        each.args["alias"].set("this", exp.to_identifier(f"{file}__{name}"))


def _is_large(name: str) -> bool:
    return name.startswith("raw_") or name.endswith(
        ("readings", "lab_results", "_events", "measurements")
    )


@cache
def _parsed(text: str) -> exp.Expr:
    """With each call of a file in `sql/functions/` spelt out."""
    query = sqlglot.parse_one(text, read="duckdb")
    for call in reversed(list(query.find_all(exp.Anonymous))):
        if (function := bundled("sql") / f"functions/{call.name.lower()}.sql").exists():
            body = _parsed(function.read_text(encoding="utf-8")).expressions[0].copy()
            for parameter in list(body.find_all(exp.Placeholder)):
                parameter.replace(call.expressions[int(parameter.name) - 1].copy())
            call.replace(exp.paren(body))
    return query
