"""Run Great Expectations on tables, and keep only counts of what it finds."""

import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pipelines.runtime.errors import UserError
from pipelines.runtime.imports import hidden
from pipelines.validation.findings import Finding, Status

# Where Spark is installed, Great Expectations would load Spark Connect, which warns, and exits if
# it takes the process for a doctest, as it does any that Dagster spawns.
with hidden("pyspark.sql.connect"):
    import great_expectations as gx
    from great_expectations import expectations as gxe
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )
    from great_expectations.validator.exception_info import ExceptionInfo

# By default a result would hold the offending values, which are patients' ids.
_COUNTS_ONLY: dict[str, Any] = {"result_format": "SUMMARY", "partial_unexpected_count": 0}
_NOT_PATIENTS = ("Source", "Variables", "Cohort", "Classes", "Splits")
"""The subjects whose rows stand for no patient, and so may be counted exactly."""


@dataclass(frozen=True)
class Rule:
    expectation: gxe.Expectation
    found: str
    """What breaks the rule, such as "Readings without a number"."""
    advice: str
    if_broken: Status
    is_concern: bool = False
    blocks_promotion: bool = False
    variables: tuple[str, ...] = ()

    def of(self, variables: Iterable[str]) -> "Rule":
        """The same rule, naming the variables that break it."""
        return replace(self, variables=tuple(variables))


@dataclass(frozen=True)
class Suite:
    subject: str
    """What the table's rows are."""
    table: pd.DataFrame
    rules: Sequence[Rule]


def must(expectation: gxe.Expectation, found: str, advice: str) -> Rule:
    """A rule whose breach stops training."""
    return Rule(expectation, found, advice, "failed")


def should(expectation: gxe.Expectation, found: str, advice: str) -> Rule:
    """A rule that real data are known to break. Its breaches are counted."""
    return Rule(expectation, found, advice, "warning")


def doubt(expectation: gxe.Expectation, found: str, advice: str, blocks_promotion: bool) -> Rule:
    """A rule whose breach makes results too good. The advice is all that a reader may see of it."""
    return Rule(expectation, found, advice, "warning", True, blocks_promotion)


def is_present(column: str) -> gxe.Expectation:
    return gxe.ExpectColumnValuesToNotBeNull(column=column)


def is_unique(column: str) -> gxe.Expectation:
    return gxe.ExpectColumnValuesToBeUnique(column=column)


def is_true(column: str) -> gxe.Expectation:
    """Rows where the column is null are not judged."""
    return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=[True])


def is_between(column: str, low: float | None, high: float | None) -> gxe.Expectation:
    return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high)


def counts_at_most(column: str, limit: float) -> gxe.Expectation:
    """For a table of counts, whose `n_rows` column says how many rows each stands for."""
    return gxe.ExpectColumnSumToBeBetween(column=column, max_value=limit)


def counts_none(column: str) -> gxe.Expectation:
    return counts_at_most(column, 0)


def class_of(expectation_type: str) -> type[gxe.Expectation] | None:
    return getattr(gxe, expectation_type.title().replace("_", ""), None)


def judge(suites: Sequence[Suite], data_docs: Path | None = None) -> list[Finding]:
    """Run the suites, and write Great Expectations' own site if a folder is given for it."""
    context = gx.get_context(
        mode="ephemeral",
        project_config=DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
        ),
    )
    source, findings = context.data_sources.add_pandas("tables"), []
    for number, suite in enumerate(suites, start=1):
        name = f"{number:02d} {re.sub(r'[^A-Za-z0-9]+', ' ', suite.subject)}"
        tagged = [
            r.expectation.copy(update={"meta": {"rule": i}}) for i, r in enumerate(suite.rules)
        ]
        definition = gx.ValidationDefinition(
            name=name,
            data=source.add_dataframe_asset(name).add_batch_definition_whole_dataframe("all"),
            suite=context.suites.add(gx.ExpectationSuite(name, tagged)),
        )
        outcome = context.validation_definitions.add(definition).run(
            batch_parameters={"dataframe": suite.table}, result_format=_COUNTS_ONLY
        )
        results = {
            each.expectation_config.meta["rule"]: each
            for each in outcome.results
            if each.expectation_config
        }
        findings += [_finding(suite, rule, results[i]) for i, rule in enumerate(suite.rules)]
    if data_docs is not None:
        shutil.rmtree(data_docs, ignore_errors=True)
        store = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(data_docs)}
        site: Any = {"class_name": "SiteBuilder", "store_backend": store}
        context.add_data_docs_site("site", site)
        context.build_data_docs()
    return findings


def _finding(suite: Suite, rule: Rule, outcome: Any) -> Finding:
    # `exception_info` is one record, or one for each metric that failed.
    records = [each for each in outcome.exception_info.values() if isinstance(each, ExceptionInfo)]
    if outcome.exception_info.get("raised_exception") or any(r.raised_exception for r in records):
        raise UserError(f"Great Expectations could not evaluate “{rule.found}” on its table.")
    variables, is_of_patients = rule.variables, suite.subject not in _NOT_PATIENTS
    if "unexpected_count" in outcome.result:
        n_breaches, n_rows = (
            outcome.result["unexpected_count"],
            len(suite.table) - (outcome.result.get("missing_count") or 0),
        )
    elif "n_rows" in suite.table:
        n_breaches, n_rows = (
            int(outcome.result["observed_value"] or 0),
            int(suite.table["n_rows"].sum()),
        )
        if "variable" in suite.table:
            is_broken = suite.table[outcome.expectation_config.kwargs["column"]] > 0
            variables = tuple(suite.table.loc[is_broken, "variable"].dropna())
    else:  # A rule on the whole table. What it observed could be one patient's value.
        n_breaches, n_rows, is_of_patients = int(not outcome.success), 1, False
    return Finding(
        subject=suite.subject,
        found=rule.found,
        variables=[] if outcome.success else sorted(set(variables)),
        status="not run" if n_rows == 0 else "passed" if outcome.success else rule.if_broken,
        n_breaches=n_breaches,
        n_rows=n_rows,
        is_of_patients=is_of_patients,
        advice=rule.advice,
        is_concern=rule.is_concern,
        blocks_promotion=rule.blocks_promotion,
    )
