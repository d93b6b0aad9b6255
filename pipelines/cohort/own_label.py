"""A task that a user writes as one SELECT in the workspace, over the public tables."""

import re

import duckdb
import sqlglot
from sqlglot import exp

from pipelines.config.catalogue import SOFA_INPUTS, VARIABLES
from pipelines.config.names import nearest
from pipelines.config.tasks import TASKS, Task
from pipelines.runtime.errors import UserError

_STAY = "admission_id BIGINT, stay_id BIGINT, age DOUBLE, sex TEXT, care_unit TEXT, hospital TEXT"
PUBLIC_TABLES = {
    "admissions": "admission_id BIGINT, subject_id BIGINT, admitted_at TIMESTAMP, "
    "discharged_at TIMESTAMP, died_at TIMESTAMP, died_in_hospital INTEGER",
    "icu_stays": f"{_STAY}, subject_id BIGINT, entered_at TIMESTAMP, left_at TIMESTAMP",
    "first_stays": f"{_STAY}, time_zero TIMESTAMP, left_at TIMESTAMP, ended_at TIMESTAMP",
    "measurements": "admission_id BIGINT, charted_at TIMESTAMP, known_at TIMESTAMP, "
    "variable TEXT, value DOUBLE",
    "cultures": "admission_id BIGINT, organism_id BIGINT, taken_at TIMESTAMP, specimen TEXT, "
    "antibiotic TEXT, is_resistant BOOLEAN",
    "kdigo_stages": "admission_id BIGINT, timed_at TIMESTAMP, criterion TEXT, stage INTEGER",
    "suspected_infection": "admission_id BIGINT, antibiotic_at TIMESTAMP, suspected_at TIMESTAMP",
    "ventilation": "admission_id BIGINT, as_known BOOLEAN, started_at TIMESTAMP, "
    "ended_at TIMESTAMP",
    "sofa": "admission_id BIGINT, as_known BOOLEAN, hour INTEGER, total INTEGER, "
    "respiration INTEGER, coagulation INTEGER, liver INTEGER, cardiovascular INTEGER, "
    "cns INTEGER, renal INTEGER",
}
"""Their columns keep their names and meanings in every later release."""

_INPUTS = {
    "kdigo_stages": TASKS["aki"].made_of,
    "suspected_infection": ("antibiotic", "culture"),
    "ventilation": ("ventilated",),
    "sofa": SOFA_INPUTS,
}
_FUNCTIONS = {
    "hours_between(a, b)": "date_diff('second', a, b) / 3600",
    "hours_after(a, n)": "a + n * INTERVAL 1 HOUR",
}


def own_task(name: str, text: str, own_variables: set[str]) -> Task:
    """A mistake is named with its file and line, before any data are read."""
    file = f"sql/labels/{name}.sql"
    query = _one_select(file, text)
    tables = _tables(file, query)
    columns = _try_on_no_rows(file, text)
    if missing := [each for each in ("admission_id", "label") if each not in columns]:
        raise UserError(f"{file}, line 1: its SELECT must give a column {missing[0]}.")
    words = {each.name for each in query.find_all(exp.Literal)}
    made_of = [each for each in (*VARIABLES, *sorted(own_variables)) if each in words]
    made_of += [each for table in sorted(tables) for each in _INPUTS.get(table, ())]
    onset = (
        "CAST(occurred_at AS TIMESTAMP)" if "occurred_at" in columns else "CAST(NULL AS TIMESTAMP)"
    )
    one_each = (
        "SELECT admission_id, MAX(CAST(label AS INTEGER)) AS label, "
        f"MIN(CASE WHEN CAST(label AS INTEGER) = 1 THEN {onset} END) AS occurred_at "
        f"FROM ({query.sql('duckdb', comments=False)}) AS own GROUP BY admission_id"
    )
    return Task(
        name,
        f"the outcome “{name}”",
        "Without the outcome",
        "With the outcome",
        needs=("cultures",) if "cultures" in tables else (),
        caveat=f"The label is the workspace's own, from {file}.",
        made_of=tuple(dict.fromkeys(made_of)),
        sql=one_each,
    )


def _one_select(file: str, text: str) -> exp.Query:
    try:
        parsed = sqlglot.parse(text, read="duckdb", error_level=sqlglot.ErrorLevel.IMMEDIATE)
    except sqlglot.ParseError as error:
        first = error.errors[0]
        raise UserError(
            f"{file}, line {first['line']}: this is not SQL, at {first['highlight']!r}."
        ) from None
    except sqlglot.TokenError:
        raise UserError(f"{file} has a quote or a comment that is never closed.") from None
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    query = statements[0] if len(statements) == 1 else None
    if not isinstance(query, exp.Query) or query.find(
        exp.DML, exp.DDL, exp.Into, exp.Lock, exp.Placeholder
    ):
        raise UserError(f"{file}, line 1: a label is one SELECT, which only reads.")
    return query


def _tables(file: str, query: exp.Query) -> set[str]:
    own, found = {each.alias.lower() for each in query.find_all(exp.CTE)}, set()
    for table in query.find_all(exp.Table):
        name = table.name.lower()
        if (
            table.db
            or not isinstance(table.this, exp.Identifier)
            or name not in {*own, *PUBLIC_TABLES}
        ):
            lines = [each.meta["line"] for each in table.walk() if "line" in each.meta]
            raise UserError(
                f"{file}, line {min(lines, default=1)}: a label can read only "
                f"{', '.join(PUBLIC_TABLES)}.{nearest(name, PUBLIC_TABLES)}"
            )
        table.this.set("this", name)
        found |= {name} - own
    return found


def _try_on_no_rows(file: str, text: str) -> list[str]:
    """With no data, DuckDB's message can quote none."""
    with duckdb.connect(
        config={"enable_external_access": False, "autoload_known_extensions": False}
    ) as empty:
        for name, columns in PUBLIC_TABLES.items():
            empty.execute(f"CREATE TABLE {name} ({columns})")
        for call, body in _FUNCTIONS.items():
            empty.execute(f"CREATE MACRO {call} AS {body}")
        try:
            return [column[0].lower() for column in empty.execute(text).description]
        except duckdb.Error as error:
            said, _, place = str(error).partition("\nLINE ")
            line = re.match(r"\d*", place)[0] or 1  # type: ignore[index]
            raise UserError(f"{file}, line {line}: {' '.join(said.split()[2:])}") from None
