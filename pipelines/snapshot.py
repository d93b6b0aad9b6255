"""The results of a study's SQL, taken together from one state of its source.

Only this step touches the source. Later ones read what it stored, so a source that changes or goes
away in the middle of a run cannot set the cohort against its hourly values.
"""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from pipelines.dataset.cohort import fingerprint
from pipelines.files import code_version, digest, replacing, write_text
from pipelines.progress import Progress
from pipelines.querying import run_queries
from pipelines.sources.recognition import Source, open_source, tables_of
from pipelines.study import Study
from pipelines.workspace import Workspace

QUERIES = (
    "patients", "checked_admissions", "checked_stays", "checked_readings", "checked_outcomes",
    "cohort", "attrition", "hourly_means", "reading_counts",
)  # fmt: skip
_LATER_SETTINGS = {"repeats", "seed", "expectations", "data_docs", *Study.AFTER_VALIDATION}


class Snapshot(BaseModel):
    settings: str
    state: str
    """Of the source and the code. While it holds, the queries would give the same again."""
    version: str
    """Of the results themselves."""
    title: str
    is_synthetic: bool
    is_own: bool

    @property
    def description(self) -> str:
        return f"synthetic data in the format of {self.title}" if self.is_synthetic else self.title

    def path(self, builds: Path, query: str) -> Path:
        return builds / f"snapshot-{self.version}" / f"{query}.parquet"


def last_snapshot(builds: Path, study: Study) -> Snapshot | None:
    """The latest, if it was taken under the study's present settings."""
    try:
        snapshot = Snapshot.model_validate_json((builds / "snapshot.json").read_bytes())
    except (FileNotFoundError, ValidationError):  # One that cannot be read is taken again.
        return None
    return snapshot if snapshot.settings == _settings(study) else None


def source_state(study: Study, workspace: Workspace) -> str:
    """What `Snapshot.state` would be now. It reads no table."""
    return _state(open_source(study, workspace), study)


def take_snapshot(
    builds: Path, study: Study, workspace: Workspace, progress: Progress
) -> tuple[Snapshot, bool]:
    """Also say whether the last one still held."""
    source = open_source(study, workspace)
    state, last = _state(source, study), last_snapshot(builds, study)
    if last and last.state == state and last.path(builds, QUERIES[-1]).exists():
        return last, True
    has_cultures = any(table.only_for == "cultures" for table in tables_of(source, study))
    names = ["checked_cultures", *QUERIES] if has_cultures else QUERIES
    results = run_queries(names, source, study, workspace, progress)
    snapshot = Snapshot(
        settings=_settings(study),
        state=state,
        version=fingerprint(*results.values()),
        title=source.layout.title,
        is_synthetic=source.is_synthetic,
        is_own=source.layout.is_own,
    )
    for name, rows in results.items():
        with replacing(snapshot.path(builds, name)) as draft:
            rows.to_parquet(draft, index=False)
    write_text(builds / "snapshot.json", snapshot.model_dump_json())
    return snapshot, False


def _settings(study: Study) -> str:
    return digest(study.model_dump(exclude=_LATER_SETTINGS))


def _state(source: Source, study: Study) -> str:
    return digest(source.state(tables_of(source, study)), code_version("pipelines", "sql"))
