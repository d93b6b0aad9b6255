"""Assemble the files in `sql/` into one statement that any engine can run.

Each file is one SELECT, and uses the others by name. A query takes those that it needs as common
table expressions, so nothing is ever created in the user's database.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sqlglot
from sqlglot import exp

from pipelines.catalogue import FAHRENHEIT_ITEMIDS, VARIABLES, VITAL_SIGNS
from pipelines.engines.session import Origin
from pipelines.files import bundled
from pipelines.sources.layouts import Kind, Layout, Table
from pipelines.study import Study

_SQL_TYPES = {
    Kind.INTEGER: "BIGINT",
    Kind.FLAG: "INTEGER",
    Kind.NUMBER: "DOUBLE",
    Kind.RESULT: "DOUBLE",
    Kind.TIME: "TIMESTAMP",
}


@dataclass(frozen=True)
class Queries:
    study: Study
    layout: Layout
    origins: Mapping[str, Origin]
    is_prediction: bool = False

    def statement(self, name: str, kept: Collection[str] = ()) -> exp.Select:
        """The query `name`, complete but for the results that the engine has `kept`."""
        needed: dict[str, exp.Expr] = {}

        def include(name: str) -> None:
            query = self._definitions[name].copy()
            for table in query.find_all(exp.Table):
                # A database's own schema may be called raw too.
                if table.db == "raw" and not name.startswith("raw_"):
                    table.set("this", exp.to_identifier(f"raw_{table.name}"))
                    table.set("db", None)
                if not table.db and table.name in self._definitions.keys() - {*needed, *kept}:
                    include(table.name)
            needed[name] = query

        include(name)
        statement = exp.select("*").from_(name)
        for alias, query in needed.items():
            statement.with_(alias, query, copy=False)
        parameters = self.study.model_dump(include={"hours", "min_age", "count_resistant_cultures"})
        return exp.replace_placeholders(
            statement, is_clinical=self.study.is_clinical, **parameters
        ).assert_is(exp.Select)

    @cached_property
    def _definitions(self) -> dict[str, exp.Expr]:
        root = bundled("sql")
        # A later folder's file takes the place of an earlier one's of the same name.
        folders = ["", "checks", "staging", *(f"staging/{each}" for each in self.layout.staging)]
        folders += ["prediction"] if self.is_prediction else []
        files = {} if self.layout.is_own else {"outcomes": root / f"labels/{self.study.task}.sql"}
        files |= {path.stem: path for folder in folders for path in (root / folder).glob("*.sql")}
        return {
            **{name: _parse(path.read_text(encoding="utf-8")) for name, path in files.items()},
            **{f"raw_{table.name}": self._raw(table) for table in self.layout.tables},
            **self._catalogue(),
        }

    def _raw(self, table: Table) -> exp.Select:
        """A source's table with its declared types. What the study does not read is empty."""
        origin = self.origins.get(table.name)
        found = origin.headings if origin else {}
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
        if origin is None:
            return select.where("FALSE")
        select = select.from_(exp.alias_(origin.table, "origin", table=True))
        if table.itemids:  # Spelt out, so that a database can skip whole partitions.
            itemid = exp.column(found["itemid"], table="origin", quoted=True)
            select = select.where(itemid.isin(*self._items))
        return select

    @cached_property
    def _items(self) -> dict[int, str]:
        return {
            itemid: variable.name
            for variable in self.study.catalogued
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
                [(p.lower(), each.name) for each in self.study.catalogued for p in each.challenge],
            ),
            "catalogue_variables": _constant_table(
                "variable low high low_is_valid high_is_valid is_vital_sign",
                [
                    (
                        *(name, each.low, each.high),
                        *(each.closed == "both", each.closed != "neither"),
                        self.layout.is_own or name in VITAL_SIGNS,
                    )
                    for name, each in VARIABLES.items()
                ],
            ),
        }


def _parse(text: str) -> exp.Expr:
    return sqlglot.parse_one(text, read="duckdb")


def _constant_table(columns: str, rows: Sequence[tuple[object, ...]]) -> exp.Select:
    return exp.select("*").from_(exp.values(rows, "constants", columns.split()))
