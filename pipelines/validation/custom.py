"""The expectations that a user adds in the studies file."""

from collections.abc import Mapping

from pipelines.config.study import Expectation
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.validation.expect import Suite, class_of, must, should


def custom_suite(given: Expectation, tables: Mapping[str, Batches]) -> Suite:
    """An expectation may be of a whole column, so its table is held in memory."""
    batches, subject = tables[given.table], f"Your own, on {given.table}"
    if given.variable is not None:
        batches = batches.map(lambda each: each[each["variable"] == given.variable])
        if given.table != "hourly" or not batches.n_rows:
            raise _wrong(given, f"the table {given.table} has no variable {given.variable}")
        subject += f" {given.variable}"
    table = batches.whole()
    arguments = given.model_extra or {}
    if "column" in arguments and arguments["column"] not in list(table):
        raise _wrong(given, f"its column must be one of {', '.join(table.columns)}")
    kind = class_of(given.type)
    if kind is None:
        raise _wrong(given, "Great Expectations has no expectation of that type")
    try:
        expectation = kind(**arguments)
    except ValueError as error:
        raise _wrong(given, " ".join(str(error).split())) from None
    settings = ", ".join(f"{key} = {value}" for key, value in arguments.items())
    found = f"Rows of {given.table} that break your {given.type}: {settings}"
    rule = (must if given.blocking else should)(expectation, found, "It is set in studies.toml.")
    return Suite(subject, table, [rule.of(filter(None, [given.variable]))])


def _wrong(given: Expectation, reason: str) -> UserError:
    return UserError(f"The expectation {given.type} in studies.toml cannot be used: {reason}.")
