"""Earlyward from Python.

A source is a folder, a postgresql:// URL, or data frames such as `{"stays": …, "events": …}`. What
a command would warn of is a `UserWarning`, and what it would refuse is a `UserError`.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from pipelines.config.study import DateOrder, DecimalMark
from pipelines.models.trust import trusting
from pipelines.notebook import work
from pipelines.notebook.model import Model, deployed_in, predicted
from pipelines.notebook.results import StudyResults
from pipelines.notebook.sources import AnySource, address_for_now
from pipelines.runtime.errors import UserError
from pipelines.serving.export import model_card
from pipelines.serving.monitor import Monitor
from pipelines.serving.new_source import as_written, find_model, is_file, model_and_source
from pipelines.storage.model_file import read_card
from pipelines.storage.publication import Publication
from pipelines.storage.versions import Registry
from pipelines.storage.workspace import Workspace, default_root

__all__ = [
    "Model", "Monitor", "StudyResults", "UserError", "evaluate", "load_model", "predict", "results",
    "run",
]  # fmt: skip

Place = str | Path | None


def run(
    study: str,
    source: AnySource | None = None,
    *,
    workspace: Place = None,
    quick: bool = False,
    force: bool = False,
    **settings: Any,
) -> StudyResults:
    """Bring one study up to date. `settings` are those of studies.toml, and are saved there."""
    work.run(Workspace.open(_root(workspace)), study, source, settings, quick, force)
    return results(study, workspace=workspace)


def results(study: str, *, workspace: Place = None) -> StudyResults:
    """A study's public files, as data frames."""
    opened = Workspace.existing(_root(workspace))
    if not Publication(folder := opened.study_folder(study)).has("cohort.parquet"):
        raise UserError(f"{opened.root} has no results of a study named {study!r}. Run it first.")
    return StudyResults(folder, Publication(folder).label.headline)


def load_model(
    model: str | Path,
    *,
    workspace: Place = None,
    version: int | None = None,
    trust: Sequence[str] = (),
) -> Model:
    """From an exported file, or a study's current model.

    A file that holds a Python type which is not on Earlyward's list is refused, unless `trust`
    names that type.
    """
    with trusting(trust):
        deployed = find_model(model, version, _root(workspace))
        if is_file(model):
            return Model(deployed, read_card(Path(model).expanduser()))
        registry = Registry(Workspace.existing(_root(workspace)), str(model))
        return Model(deployed, model_card(registry, version))


def predict(
    study: str | Path,
    source: AnySource,
    *,
    workspace: Place = None,
    version: int | None = None,
    trust: Sequence[str] = (),
    schema: str | None = None,
    mapping: str | Path | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    source_timezone: str | None = None,
    units: dict[str, str] | None = None,
    explain: bool = False,
) -> pd.DataFrame:
    """A row for each stay and hour, as `earlyward predict` writes.

    It uses an exported file, or the study's current model unless `version` names another.
    """
    written = as_written(date_order, decimal_mark, source_timezone, units)
    with (
        trusting(trust),
        address_for_now(source, schema, mapping) as address,
        model_and_source(study, version, _root(workspace), address, written) as (model, new),
    ):
        return predicted(model, new, explain)


def evaluate(
    model: str | Path | Model,
    source: AnySource,
    *,
    output: Place = None,
    workspace: Place = None,
    version: int | None = None,
    trust: Sequence[str] = (),
    task: str | None = None,
    source_label: str | None = None,
    schema: str | None = None,
    mapping: str | Path | None = None,
    date_order: DateOrder | None = None,
    decimal_mark: DecimalMark | None = None,
    source_timezone: str | None = None,
    units: dict[str, str] | None = None,
) -> StudyResults:
    """A frozen model on other stays with outcomes. Without `output`, its files are temporary."""
    keeper = None if output else TemporaryDirectory(prefix="earlyward-")
    folder = Path(keeper.name if keeper else str(output)).expanduser()
    written = as_written(date_order, decimal_mark, source_timezone, units)
    named = deployed_in(model) if isinstance(model, Model) else model
    root = _root(workspace)
    with (
        trusting(trust),
        address_for_now(source, schema, mapping) as address,
        model_and_source(named, version, root, address, written, source_label) as (found, new),
    ):
        return StudyResults(folder, work.evaluate(found, new, task, folder), keeper)


def _root(workspace: Place) -> Path:
    return Path(workspace or default_root())
