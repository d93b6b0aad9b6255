"""Parse a query, and keep its own table names apart from those of other queries."""

from functools import cache
from pathlib import Path

import sqlglot
from sqlglot import exp

from pipelines.runtime.files import bundled


def read_sql(file: Path) -> exp.Expr:
    return parsed(file.read_text(encoding="utf-8"))


def prefix_own_tables(query: exp.Expr, file: str) -> None:
    """For Spark, every file's WITH is moved to the top, where two might share a name."""
    own = {each.alias.lower(): each for each in query.find_all(exp.CTE)}
    for table in query.find_all(exp.Table):
        if not table.db and table.name.lower() in own:
            table.set("alias", table.args.get("alias") or exp.TableAlias(this=table.this))
            table.set("this", exp.to_identifier(f"{file}__{table.name.lower()}"))
    for name, each in own.items():
        each.args["alias"].set("this", exp.to_identifier(f"{file}__{name}"))


@cache
def parsed(text: str) -> exp.Expr:
    """With each call of a file in `sql/functions/` spelt out."""
    query = sqlglot.parse_one(text, read="duckdb")
    for call in reversed(list(query.find_all(exp.Anonymous))):
        if (function := bundled("sql") / f"functions/{call.name.lower()}.sql").exists():
            body = parsed(function.read_text(encoding="utf-8")).expressions[0].copy()
            for parameter in list(body.find_all(exp.Placeholder)):
                if parameter.name.isdecimal():  # The others are the study's.
                    parameter.replace(call.expressions[int(parameter.name) - 1].copy())
            call.replace(exp.paren(body))
    return query
