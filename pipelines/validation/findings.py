"""What validation found, stored so that later steps can refuse to run on bad data."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, TypeAdapter

from pipelines.errors import UserError
from pipelines.files import write_text

Status = Literal["passed", "warning", "failed"]

STAGES = {"source": "Source tables", "cohort": "Cohort", "series": "Series"}


class Finding(BaseModel):
    subject: str
    claim: str
    status: Status
    n_breaches: int
    n_rows: int
    advice: str

    @property
    def count(self) -> str:
        return f"{self.n_breaches:,} of {self.n_rows:,}"


_FINDINGS = TypeAdapter(list[Finding])


def save_findings(folder: Path, stage: str, findings: list[Finding]) -> None:
    write_text(folder / f"validation-{stage}.json", _FINDINGS.dump_json(findings).decode())


def load_findings(folder: Path) -> dict[str, list[Finding]]:
    """The findings of each stage that has been validated."""
    paths = {stage: folder / f"validation-{stage}.json" for stage in STAGES}
    return {
        stage: _FINDINGS.validate_json(path.read_bytes())
        for stage, path in paths.items()
        if path.exists()
    }


def refuse_failures(findings: Iterable[Finding], page: Path) -> None:
    failures = [
        f"\n- {each.subject}: “{each.claim}” does not hold ({each.count}). {each.advice}"
        for each in findings
        if each.status == "failed"
    ]
    if failures:
        raise UserError(f"Validation failed, so nothing is trained.{''.join(failures)}\nSee {page}")


def require_validated(folder: Path, page: Path) -> None:
    """Dagster's blocking checks hold only within one run. This holds for a step launched alone."""
    by_stage = load_findings(folder)
    refuse_failures(chain(*by_stage.values()), page)
    if unchecked := [stage for stage in STAGES if stage not in by_stage]:
        raise UserError(
            f"Validation has not run on the {' or the '.join(unchecked)} for the present source "
            "and settings. Materialize the upstream assets with their checks first."
        )
