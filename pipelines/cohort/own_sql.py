"""A label or a criterion that a user writes as one SELECT, over the public tables."""

import re
from dataclasses import dataclass

import duckdb
import sqlglot
from sqlglot import exp

from pipelines.config.catalogue import SOFA_INPUTS, VARIABLES
from pipelines.config.names import nearest
from pipelines.config.tasks import TASKS
from pipelines.runtime.errors import UserError

_STAY = "admission_id BIGINT, stay_id BIGINT, age DOUBLE, sex TEXT, care_unit TEXT, hospital TEXT"
PUBLIC_TABLES = {
    "admissions": "admission_id BIGINT, subject_id BIGINT, admitted_at TIMESTAMP, "
    "discharged_at TIMESTAMP, died_at TIMESTAMP, died_in_hospital INTEGER",
    "icu_stays": f"{_STAY}, subject_id BIGINT, entered_at TIMESTAMP, left_at TIMESTAMP",
    "first_stays": f"{_STAY}, entered_at TIMESTAMP, time_zero TIMESTAMP, left_at TIMESTAMP, "
    "ended_at TIMESTAMP",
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


DATE = r"\d{4}[-/.][\d*]|\d\d?[-/.](\d\d?|[a-z]{3})[-/.]\d\d|make_(date|timestamp)"
_ID = r"\b(subject|hadm|\w*stay|\w*patient\w*|admission|encounter|event|row)_?id\b"
_ID_IN_SQL = (
    rf"{_ID}[\s\")]*(::\s*\w+|as\s+\w+\s*\))?\s*(not\s+)?"
    r"([=<>!]+|i?like|in|between|when|is\s+(not\s+)?distinct\s+from)"
    r"\s*(any|array|cast)?[\s(\[]*['\d]"
    rf"|['\d][\s)\]]*([=<>!]+|,|as)\s*[\w.\"]*{_ID}|\bvalues\s*\(|\bunnest\s*\("
)
_STRING_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|--[^\n]*|/\*.*?\*/""", re.DOTALL)


@dataclass(frozen=True)
class OwnSelect:
    sql: str
    columns: list[str]
    variables: tuple[str, ...]
    needs: tuple[str, ...]


def checked_select(file: str, text: str, required: str, own_variables: set[str]) -> OwnSelect:
    """A mistake is named with its file and line, before any data are read."""
    query = _one_select(file, text)
    tables, columns = _tables(file, query), _try_on_no_rows(file, text)
    if missing := [each for each in required.split() if each not in columns]:
        raise UserError(f"{file}, line 1: its SELECT must give a column {missing[0]}.")
    words = {each.name for each in query.find_all(exp.Literal)}
    variables = [each for each in (*VARIABLES, *sorted(own_variables)) if each in words]
    variables += [each for table in sorted(tables) for each in _INPUTS.get(table, ())]
    needs = ("cultures",) if "cultures" in tables else ()
    sql = query.sql("duckdb", comments=False)
    return OwnSelect(sql, columns, tuple(dict.fromkeys(variables)), needs)


def without_comments(sql: str) -> str:
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", sql)


def may_name_patients(sql: str) -> bool:
    """Whether it may hold an id or a date."""
    return bool(re.search(f"{DATE}|{_ID_IN_SQL}", without_comments(sql), re.IGNORECASE))


def empty_database() -> duckdb.DuckDBPyConnection:
    """With no data, DuckDB's message can quote none."""
    settings = {"enable_external_access": False, "autoload_known_extensions": False}
    return duckdb.connect(config={**settings})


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
        raise UserError(f"{file}, line 1: the file must be one SELECT, which only reads.")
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
                f"{file}, line {min(lines, default=1)}: the query can read only "
                f"{', '.join(PUBLIC_TABLES)}.{nearest(name, PUBLIC_TABLES)}"
            )
        table.this.set("this", name)
        found |= {name} - own
    return found


def _try_on_no_rows(file: str, text: str) -> list[str]:
    with empty_database() as empty:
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
