"""What validation found."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel

from pipelines.validation.drift import Drift

Status = Literal["passed", "warning", "failed", "not run"]

STAGES = {"source": "Source tables", "cohort": "Cohort", "series": "Series"}


class Finding(BaseModel):
    subject: str
    claim: str
    status: Status
    n_breaches: int
    n_rows: int
    advice: str
    is_concern: bool = False
    """Whether its breach puts the results in doubt, and so heads every page."""
    blocks_promotion: bool = False

    def count(self, min_cell: int = 1) -> str:
        """Where it may travel, a count that is small beside the whole is not given."""
        is_small = 0 < self.n_breaches < min_cell <= self.n_rows
        return f"{f'under {min_cell}' if is_small else f'{self.n_breaches:,}'} of {self.n_rows:,}"


class Validation(BaseModel):
    findings: dict[str, list[Finding]]
    """Of each stage that has been reached."""
    drift: Drift | None = None
    changed: list[str] = []
    """The settings that differ from the current model's."""

    @property
    def failures(self) -> list[Finding]:
        return [each for each in self._all() if each.status == "failed"]

    @property
    def listed_failures(self) -> str:
        return "".join(
            f"\n- {each.subject}: “{each.claim}” does not hold ({each.count()}). {each.advice}"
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
