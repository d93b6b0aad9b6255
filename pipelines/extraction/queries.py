"""Assemble the files in `sql/` into one statement that any engine can run.

Each file is one SELECT, and uses the others by name. A query takes those that it needs as common
table expressions, so nothing is ever created in the user's database.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlglot
from sqlglot import exp

from pipelines.config.catalogue import FAHRENHEIT_ITEMIDS, VARIABLES, VITAL_SIGNS
from pipelines.extraction.request import Request
from pipelines.extraction.session import Location
from pipelines.runtime.files import bundled
from pipelines.sources.formats.table import Kind, Table
from pipelines.sources.source import Source

_SQL_TYPES = {
    Kind.INTEGER: "BIGINT",
    Kind.FLAG: "INTEGER",
    Kind.NUMBER: "DOUBLE",
    Kind.RESULT: "DOUBLE",
    Kind.TIME: "TIMESTAMP",
}


@dataclass(frozen=True)
class Queries:
    request: Request
    source: Source
    locations: Mapping[str, Location]

    def statement(self, name: str) -> exp.Select:
        needed: dict[str, exp.Expr] = {}

        def include(name: str) -> None:
            query = self._definitions[name].copy()
            for table in query.find_all(exp.Table):
                # A database's own schema may be called raw too.
                if table.db == "raw" and not name.startswith("raw_"):
                    table.set("this", exp.to_identifier(f"raw_{table.name}"))
                    table.set("db", None)
                if not table.db and table.name in self._definitions.keys() - needed.keys():
                    include(table.name)
            needed[name] = query

        include(name)
        statement = exp.select("*").from_(name)
        for alias, query in needed.items():
            statement.with_(alias, query, copy=False)
        return exp.replace_placeholders(
            statement,
            hours=self.request.hours,
            min_age=self.request.min_age,
            count_resistant_cultures=self.request.count_resistant_cultures,
            times_by_when_known=self.request.design.times_by_when_known,
            any_reading_counts=self.source.any_reading_counts,
            shares_one_clock=self.source.shares_one_clock,
        ).assert_is(exp.Select)

    @cached_property
    def _definitions(self) -> dict[str, exp.Expr]:
        root, task = bundled("sql"), self.request.task
        # A later folder's file takes the place of an earlier one's of the same name.
        folders = ["", "checks", "staging", *(f"staging/{each}" for each in self.source.staging)]
        files = {path.stem: path for folder in folders for path in (root / folder).glob("*.sql")}
        if task:
            files["outcomes"] = (
                files["given_outcomes"] if task.is_given else root / f"labels/{task.name}.sql"
            )
        return {
            **{name: _parse(path.read_text(encoding="utf-8")) for name, path in files.items()},
            **{f"raw_{table.name}": self._raw(table) for table in self.source.tables},
            **self._catalogue(),
        }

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
            itemid = exp.column(found["itemid"], table="origin", quoted=True)
            select = select.where(itemid.isin(*self._items))
        return select

    @cached_property
    def _items(self) -> dict[int, str]:
        return {
            itemid: variable.name
            for variable in self.request.variables
            for itemid in variable.chart + variable.lab
        }

    def _catalogue(self) -> dict[str, exp.Expr]:
        return {
            "catalogue_items": _constant_table(
                "itemid variable is_fahrenheit",
                [(id, name, id in FAHRENHEIT_ITEMIDS) for id, name in self._items.items()],
            ),
            "catalogue_parameters": _constant_table(
                "parameter variable",
                [(p.lower(), each.name) for each in self.request.variables for p in each.challenge],
            ),
            "catalogue_variables": _constant_table(
                "variable low high low_is_valid high_is_valid is_vital_sign",
                [
                    (
                        *(name, each.low, each.high),
                        *(each.closed == "both", each.closed != "neither"),
                        name in VITAL_SIGNS,
                    )
                    for name, each in VARIABLES.items()
                ],
            ),
        }


def _parse(text: str) -> exp.Expr:
    return sqlglot.parse_one(text, read="duckdb")


def _constant_table(columns: str, rows: Sequence[tuple[object, ...]]) -> exp.Select:
    return exp.select("*").from_(exp.values(rows, "constants", columns.split()))
