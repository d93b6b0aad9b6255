"""What validation found."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

import pandas as pd
from pydantic import BaseModel

from pipelines.config.study import Study
from pipelines.validation.counts import rough_count
from pipelines.validation.drift import Drift
from pipelines.validation.pooled import SourceComparison

Status = Literal["passed", "warning", "failed", "not run"]

STAGES = {"source": "Source tables", "cohort": "Cohort", "series": "Series"}
MIN_CELL: int = Study.model_fields["min_cell"].default
_MANY_PER_STAY = ("Readings", "Hourly values")
_MOST_NAMED = 8


class Finding(BaseModel):
    subject: str
    """What the checked rows are."""
    found: str
    """What the check looks for, such as "Readings without a number"."""
    variables: list[str] = []
    """Those in which it was found."""
    status: Status
    n_breaches: int
    n_rows: int
    is_of_patients: bool = True
    """Whether the rows are patients' records, and not variables or splits."""
    advice: str
    """What Earlyward did with the rows or, after a failure, what the user must do."""
    is_concern: bool = False
    """Whether its breach puts the results in doubt, and so heads every page."""
    blocks_promotion: bool = False

    def count(self, min_cell: int = 1) -> str:
        """The rows found. The source's stays less the cohort's could be few, so get no total."""
        if min_cell == 1 or not self.is_of_patients:
            return f"{self.n_breaches:,} of {self.n_rows:,}"
        found = rough_count(self.n_breaches, min_cell)
        has_total = self.subject in _MANY_PER_STAY
        return f"{found} of {rough_count(self.n_rows, min_cell)}" if has_total else found

    @property
    def named_variables(self) -> str:
        named, n_more = ", ".join(self.variables[:_MOST_NAMED]), len(self.variables) - _MOST_NAMED
        return f"{named} and {n_more} more" if n_more > 0 else named

    @property
    def action(self) -> str:
        return f"Stopped. {self.advice}" if self.status == "failed" else self.advice


def findings_table(findings: Iterable[Finding], min_cell: int) -> pd.DataFrame:
    """The failures, then the warnings, as text that gives away no count under `min_cell`."""
    broken = [each for each in findings if each.status in ("failed", "warning")]
    rows = [
        (each.found, each.named_variables, each.count(min_cell), each.action)
        for each in sorted(broken, key=lambda each: each.status != "failed")
    ]
    return pd.DataFrame(rows, columns=["finding", "variable", "rows", "what was done"])


class Validation(BaseModel):
    findings: dict[str, list[Finding]]
    """Of each stage that has been reached."""
    drift: Drift | None = None
    sources: SourceComparison | None = None
    changed: list[str] = []
    """The settings that differ from the current model's."""
    min_cell: int = MIN_CELL

    @property
    def failures(self) -> list[Finding]:
        return [each for each in self._all() if each.status == "failed"]

    @property
    def warnings(self) -> list[Finding]:
        return [each for each in self._all() if each.status == "warning"]

    @property
    def listed_failures(self) -> str:
        """For the terminal and the run's log: a line for each."""
        return "".join(
            f"\n- {each.found}{f' ({each.named_variables})' * bool(each.variables)}: "
            f"{each.count(self.min_cell)}. {each.advice}"
            for each in self.failures
        )

    @property
    def concerns(self) -> list[Finding]:
        return [each for each in self._all() if each.is_concern and each.status == "warning"]

    @property
    def tally(self) -> str:
        n = Counter(finding.status for finding in self._all())
        return (
            f"{n['passed']} checks passed, {n['warning']} warned, {n['failed']} failed and "
            f"{n['not run']} were not run."
        )

    def _all(self) -> Iterable[Finding]:
        return (finding for stage in self.findings.values() for finding in stage)
