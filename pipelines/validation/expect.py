"""Run Great Expectations on a table, and keep only counts of what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations import expectations as gxe
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

from pipelines.validation.findings import Finding, Status

# By default a result would hold the offending values, which are patients' ids.
_COUNTS_ONLY: dict[str, Any] = {"result_format": "SUMMARY", "partial_unexpected_count": 0}


@dataclass(frozen=True)
class Rule:
    expectation: gxe.Expectation
    claim: str
    advice: str
    if_broken: Status


def must(expectation: gxe.Expectation, claim: str, advice: str) -> Rule:
    """A rule whose breach stops training."""
    return Rule(expectation, claim, advice, "failed")


def should(expectation: gxe.Expectation, claim: str, advice: str) -> Rule:
    """A rule that real data are known to break. Its breaches are counted."""
    return Rule(expectation, claim, advice, "warning")


def is_present(column: str) -> gxe.Expectation:
    return gxe.ExpectColumnValuesToNotBeNull(column=column)


def is_unique(column: str) -> gxe.Expectation:
    return gxe.ExpectColumnValuesToBeUnique(column=column)


def is_true(column: str) -> gxe.Expectation:
    """Rows where the column is null are not judged."""
    return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=[True])


def is_between(column: str, low: float | None, high: float | None) -> gxe.Expectation:
    return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high)


def counts_at_most(column: str, share: float) -> gxe.Expectation:
    """For a table of counts, whose `n_rows` column says how many rows each stands for."""
    return gxe.ExpectColumnSumToBeBetween(column=column, max_value=share)


def counts_none(column: str) -> gxe.Expectation:
    return counts_at_most(column, 0)


def check(subject: str, table: pd.DataFrame, rules: Sequence[Rule]) -> list[Finding]:
    """Judge a table by a suite of rules. `subject` says what its rows are."""
    context = gx.get_context(
        mode="ephemeral",
        project_config=DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
            analytics_enabled=False,
            progress_bars=ProgressBarsConfig(globally=False),
        ),
    )
    suite = gx.ExpectationSuite(
        subject, [_numbered(rule.expectation, i, table) for i, rule in enumerate(rules)]
    )
    batch = context.data_sources.add_pandas("tables").read_dataframe(table)
    results = batch.validate(suite, result_format=_COUNTS_ONLY).results
    by_rule = {
        result.expectation_config.meta["rule"]: result
        for result in results
        if result.expectation_config
    }
    return [_finding(subject, table, rule, by_rule[i]) for i, rule in enumerate(rules)]


def _numbered(expectation: gxe.Expectation, number: int, table: pd.DataFrame) -> gxe.Expectation:
    changes: dict[str, Any] = {"meta": {"rule": number}}
    if isinstance(expectation, gxe.ExpectColumnSumToBeBetween):
        changes["max_value"] = float(expectation.max_value * table["n_rows"].sum())
    return expectation.copy(update=changes)


def _finding(subject: str, table: pd.DataFrame, rule: Rule, outcome: Any) -> Finding:
    if not outcome.result:
        raise RuntimeError(f"Great Expectations could not evaluate the rule: {rule.claim}")
    n_breaches, n_rows = outcome.result.get("unexpected_count"), len(table)
    if isinstance(rule.expectation, gxe.ExpectColumnSumToBeBetween):
        n_breaches, n_rows = int(outcome.result["observed_value"]), int(table["n_rows"].sum())
    return Finding(
        subject=subject,
        claim=rule.claim,
        status="passed" if outcome.success else rule.if_broken,
        n_breaches=n_breaches,
        n_rows=n_rows,
        advice=rule.advice,
    )
