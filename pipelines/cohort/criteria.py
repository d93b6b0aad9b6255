"""A study's inclusion and exclusion criteria, checked and ready for the SQL."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import duckdb
import sqlglot
from sqlglot import exp

from pipelines.cohort.own_sql import checked_select, empty_database, may_name_patients
from pipelines.config.cohort import Criterion, Threshold
from pipelines.config.names import plain_name
from pipelines.config.study import Study
from pipelines.runtime.errors import UserError
from pipelines.sources.formats.table import FLAG, ID, NUMBER, TEXT, TIME, Kind
from pipelines.sources.source import Source

COMMON_COLUMNS = {
    **dict.fromkeys(("stay_id", "subject_id", "admission_id"), ID),
    **dict.fromkeys(("sex", "care_unit", "hospital"), TEXT),
    **dict.fromkeys(("start_time", "end_time"), TIME),
    **dict.fromkeys(("age", "hours_before_icu", "time_zero_hour", "length_of_stay_hours"), NUMBER),
    "died_in_hospital": NUMBER,
}
"""Sources have these in `sql/criteria/stay_columns.sql`."""

_AT_DISCHARGE = re.compile(
    r"diagnos|discharg|disposition|destination|length|duration|outcome|death|dead|died|deceas|"
    r"mortal|expir|surviv|readmi|end_(time|date)|(?<![a-z])(icd|drg|los|dx)(?![a-z])"
)
_IDENTIFIER = re.compile(
    r"mrn|nhs|ssn|name|number|encounter|(^|_)(id|no|nr|patient)$|(stay|patient)id"
)
_AT_ADMISSION = re.compile(r"admi(ssion|t|tting)_?(diagnos|dx)")
# fmt: off
_IN_A_CONDITION = (
    exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.And, exp.Or,
    exp.Not, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.NullSafeEQ, exp.NullSafeNEQ,
    exp.In, exp.Between, exp.Is, exp.Like, exp.ILike, exp.Escape, exp.RegexpLike, exp.Add, exp.Sub,
    exp.Mul, exp.Div, exp.Mod, exp.Pow, exp.Neg, exp.Abs, exp.Round, exp.Floor, exp.Ceil, exp.Lower,
    exp.Upper, exp.Trim, exp.Length, exp.Substring, exp.Coalesce, exp.Case, exp.If, exp.Cast,
    exp.DataType, exp.Year, exp.Month,
)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Pow, exp.Neg, exp.Abs, exp.Round,
               exp.Floor, exp.Ceil, exp.Cast)
# fmt: on
_EXAMPLES = {ID: "NULL", TEXT: "'1'", TIME: "TIMESTAMP '2000-01-01'", NUMBER: "0.0", FLAG: "TRUE"}


@dataclass(frozen=True)
class Rule:
    """One criterion."""

    name: str
    is_inclusion: bool
    definition: str
    """In words, for a report."""
    file: str = ""
    """Of `sql/criteria/`: it gives the hour at which each stay met the criterion."""
    sql: str = ""
    """The user's condition or query."""
    threshold: Threshold | None = None
    within_hours: float | None = None
    is_known_at_discharge: bool = False
    columns: dict[str, Kind] = field(default_factory=dict)
    variables: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()

    @property
    def title(self) -> str:
        """Of the stays that it leaves out."""
        return f"{'Did not meet' if self.is_inclusion else 'Excluded'}: {self.name}"


def common_columns(source: Source) -> list[str]:
    return [name for name in COMMON_COLUMNS if name not in source.lacks]


def rules_of(study: Study) -> tuple[Rule, ...]:
    """Inclusions first. A mistake is named before any data are read."""
    outcomes = [plain_name(each) for each in study.first_of or [study.task]]
    hindsight = {*outcomes, *(f"{each}_time" for each in outcomes)}
    return tuple(
        _checked(each, each in study.cohort.include, study, hindsight)
        for each in study.cohort.criteria
    )


def _checked(criterion: Criterion, is_inclusion: bool, study: Study, hindsight: set[str]) -> Rule:
    name, within, lookback = criterion.name, criterion.within_hours, study.cohort.lookback_hours
    if threshold := criterion.threshold:
        start = f"{lookback} h before time zero" if lookback else "time zero"
        said = f"any {threshold}, known from {start} to {within:g} h after it"
        return Rule(
            name, is_inclusion, said, "met_by_reading", "", threshold, within,
            variables=(threshold.variable,),
        )  # fmt: skip
    if criterion.where:
        condition = _condition(name, criterion.where)
        columns, text = _typed_columns(name, condition), condition.sql("duckdb", comments=False)
        is_late = criterion.known == "at_discharge" or (
            criterion.known is None and any(_is_known_at_discharge(n, hindsight) for n in columns)
        )
        said = f"a condition on {', '.join(columns)}" if is_private(criterion) else text
        return Rule(name, is_inclusion, said, "met_by_column", text, None, None, is_late, columns)
    if criterion.is_withheld:
        return Rule(name, is_inclusion, "withheld from the model's file")
    if criterion.query is None:
        raise UserError(f"The criterion “{name}” names {criterion.sql}, which the workspace lacks.")
    own = checked_select(str(criterion.sql), criterion.query, "stay_id", {*study.own_variables})
    is_timed = "known_at" in own.columns
    if within is not None and not is_timed:
        raise UserError(f"“{name}” has within_hours, so {criterion.sql} must give a known_at.")
    known_at = "CAST(known_at AS TIMESTAMP)" if is_timed else "CAST(NULL AS TIMESTAMP)"
    said = f"the stays that {criterion.sql} selects"
    return Rule(
        name,
        is_inclusion,
        said if within is None else f"{said}, known within {within:g} h of time zero",
        "met_by_query",
        f"SELECT stay_id, {known_at} AS known_at FROM ({own.sql}) AS own",
        within_hours=within,
        is_known_at_discharge=not is_timed,
        variables=own.variables,
        needs=own.needs,
    )


def is_private(criterion: Criterion) -> bool:
    """Whether its SQL may name patients or dates, and so may not leave the workspace."""
    if not criterion.where:
        return may_name_patients(criterion.query or "")
    condition = _condition(criterion.name, criterion.where)
    columns = _typed_columns(criterion.name, condition)
    return (
        may_name_patients(condition.sql("duckdb", comments=False))
        or TIME in columns.values()
        or any(map(_IDENTIFIER.search, columns))
    )


def _is_known_at_discharge(column: str, outcomes: Collection[str]) -> bool:
    return column in outcomes or bool(_AT_DISCHARGE.search(_AT_ADMISSION.sub("", column)))


def _condition(name: str, text: str) -> exp.Expr:
    """Only what is listed may occur in it, since an engine's other functions can read files."""
    try:
        parsed = [each for each in sqlglot.parse(text, read="duckdb") if each]
    except (sqlglot.ParseError, sqlglot.TokenError, RecursionError):
        raise UserError(f"The `where` of “{name}” is not SQL. An example is age >= 65.") from None
    if len(parsed) != 1 or not all(
        isinstance(each, _IN_A_CONDITION) and not (isinstance(each, exp.Column) and each.table)
        for each in parsed[0].walk()
    ):
        raise UserError(
            f"The `where` of “{name}” must be one condition on a stay's columns, such as "
            "age >= 65. For a query, use `sql`."
        )
    for column in parsed[0].find_all(exp.Column):
        column.set("this", exp.to_identifier(plain_name(column.name)))
    return parsed[0]


def _typed_columns(name: str, condition: exp.Expr) -> dict[str, Kind]:
    columns: dict[str, Kind] = {}
    for column in condition.find_all(exp.Column, bfs=False):
        if columns.get(column.name, TEXT) is TEXT:
            columns[column.name] = COMMON_COLUMNS.get(column.name) or _kind_by_use(column)
    example = condition.transform(
        lambda it: (
            sqlglot.parse_one(_EXAMPLES[columns[it.name]]) if isinstance(it, exp.Column) else it
        )
    )
    with empty_database() as empty:
        try:
            result = empty.sql(exp.select(example).sql("duckdb"))
            [kind], _ = result.types, result.fetchall()
        except duckdb.Error:
            kind = None
    if str(kind) != "BOOLEAN":
        raise UserError(
            f"The `where` of “{name}” is not true or false for a stay. Check that it compares "
            "numbers with numbers, and text with text in single quotes."
        )
    return columns


def _kind_by_use(column: exp.Column) -> Kind:
    """An export's column is read as what it is compared with, and so alike in every export."""
    use = column.parent
    while isinstance(use, exp.Paren | exp.Coalesce):
        use = use.parent
    if use is None or isinstance(use, exp.Connector | exp.Not):
        return FLAG
    if isinstance(use, exp.Predicate):
        others = {COMMON_COLUMNS.get(each.name) for each in use.find_all(exp.Column)}
        if use.find(exp.Boolean):
            return FLAG
        if TIME in others or any(map(_is_a_date, use.find_all(exp.Literal))):
            return TIME
        if NUMBER in others or any(each.is_number for each in use.find_all(exp.Literal)):
            return NUMBER
        # As text, 9 would be above 10.
        is_ordered = isinstance(use, exp.GT | exp.GTE | exp.LT | exp.LTE | exp.Between)
        return NUMBER if is_ordered and not use.find(exp.Literal) else TEXT
    if isinstance(use, exp.Year | exp.Month):
        return TIME
    return NUMBER if isinstance(use, _ARITHMETIC) else TEXT


def _is_a_date(literal: exp.Literal) -> bool:
    return literal.is_string and bool(re.fullmatch(r"\d{4}-\d\d-\d\d([ T][\d:]+)?", literal.name))
