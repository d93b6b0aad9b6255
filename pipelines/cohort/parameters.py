"""The values of the `$names` in the files of `sql/`."""

import sqlglot
from sqlglot import exp

from pipelines.cohort.criteria import Rule
from pipelines.cohort.request import Request
from pipelines.config.catalogue import LONGEST_SILENCE, variable_named
from pipelines.config.cohort import Threshold
from pipelines.config.items import ANTIBIOTICS, SCREENING_SWABS
from pipelines.sources.source import Source

_UNBOUNDED = 1e30
_ROUNDING = 1e-9
"""Converted from 100.4 °F, a temperature must still be 38 °C."""


def parameters(
    request: Request, source: Source, stay_number: int, rule: Rule | None
) -> dict[str, object]:
    task, cohort = request.task, request.cohort
    leading = task and task.leading
    return (_of_rule(rule) if rule else {}) | {
        "stay_number": stay_number,
        "first_of_patient": cohort.stays == "first_of_patient",
        "lookback_hours": cohort.lookback_hours,
        "follow_up_days": request.follow_up_days or 0,
        "days_of_death_register": source.days_of_death_register,
        "outcome_is_death": bool(task and task.is_death),
        "outcome_is_of_the_stay": bool(task and task.read_variables),
        "antibiotics": ANTIBIOTICS,
        "screening_swabs": SCREENING_SWABS,
        "longest_silence": LONGEST_SILENCE,
        "count_screening_swabs": request.count_screening_swabs,
        "task_is_death": bool(leading and leading.is_given and leading.is_death),
        "hours": request.hours,
        "min_age": request.min_age,
        "count_resistant_cultures": request.count_resistant_cultures,
        "times_by_when_known": request.design.times_by_when_known and not request.has_hindsight,
        "any_reading_counts": source.any_reading_counts,
        "has_unknown_outcomes": source.has_unknown_outcomes or bool(task and task.may_be_unknown),
        "shares_one_clock": source.shares_one_clock,
    }


def _of_rule(rule: Rule) -> dict[str, object]:
    within = _UNBOUNDED if rule.within_hours is None else rule.within_hours
    found: dict[str, object] = {"within_hours": _double(within)}
    if rule.columns or rule.file == "met_by_column":
        condition = sqlglot.parse_one(rule.sql, read="duckdb")
        for column in condition.find_all(exp.Column):
            column.this.set("quoted", True)
        found["condition"] = exp.paren(condition)
    return found | (_bounds(rule.threshold) if rule.threshold else {})


def _bounds(threshold: Threshold) -> dict[str, object]:
    low, high = threshold.at_least, threshold.at_most
    # A treatment that has stopped is charted as 0.
    if low is None and high is None and variable_named(threshold.variable).is_treatment:
        low = 2 * _ROUNDING
    return {
        "variable": threshold.variable,
        "at_least": _double(-_UNBOUNDED if low is None else low - _ROUNDING),
        "at_most": _double(_UNBOUNDED if high is None else high + _ROUNDING),
    }


def _double(number: float) -> exp.Expr:
    return exp.cast(exp.Literal.string(repr(number)), "DOUBLE", dialect="duckdb")
