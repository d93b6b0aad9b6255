"""Assemble the files in `sql/` into one statement that any engine can run.

Each file is one SELECT, and uses the others by name. A query takes those that it needs as common
table expressions, so nothing is ever created in the database.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sqlglot
from sqlglot import exp

from pipelines.catalogue import FAHRENHEIT_ITEMIDS, VITALS
from pipelines.files import bundled


@dataclass(frozen=True)
class Queries:
    layout: str
    task: str
    parameters: Mapping[str, int | str]

    def statement(self, name: str) -> exp.Select:
        """The query `name`, complete. It reads the source's tables from the schema `raw`."""
        texts = self._texts()
        needed: dict[str, exp.Expr] = {}

        def include(name: str) -> None:
            query = sqlglot.parse_one(texts[name], read="duckdb")
            for table in query.find_all(exp.Table):
                if not table.db and table.name in texts and table.name not in needed:
                    include(table.name)
            needed[name] = query

        include(name)
        statement = exp.select("*").from_(name)
        for alias, query in needed.items():
            statement.with_(alias, query, copy=False)
        return exp.replace_placeholders(statement, **self.parameters).assert_is(exp.Select)

    def _texts(self) -> dict[str, str]:
        root = bundled("sql")
        files = {
            path.stem: path
            for folder in (root, root / "checks", root / "staging" / self.layout)
            for path in folder.glob("*.sql")
        }
        files["positives"] = root / "labels" / f"{self.task}.sql"
        texts = {name: path.read_text(encoding="utf-8") for name, path in files.items()}
        return texts | _CATALOGUE


def _constant_table(columns: str, rows: Sequence[tuple[object, ...]]) -> str:
    return exp.select("*").from_(exp.values(rows, "constants", columns.split())).sql("duckdb")


_CATALOGUE = {
    "catalogue_items": _constant_table(
        "itemid variable is_fahrenheit",
        [
            (itemid, vital.name, itemid in FAHRENHEIT_ITEMIDS)
            for vital in VITALS.values()
            for itemid in vital.itemids
        ],
    ),
    "catalogue_variables": _constant_table(
        "variable low high high_is_valid",
        [(vital.name, vital.low, vital.high, vital.high_is_valid) for vital in VITALS.values()],
    ),
}
