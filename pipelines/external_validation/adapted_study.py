"""Keep a model that was adapted to another hospital as a study of its own."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from pipelines.config.names import checked_name
from pipelines.decisions.deployed import DeployedModel
from pipelines.external_validation.site import Site
from pipelines.protocols.evaluator import DEPLOYED
from pipelines.protocols.predictions import Predictions
from pipelines.reporting.report import Results, contents_of
from pipelines.runtime.batches import Batches
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Display
from pipelines.serving.new_source import NewSource
from pipelines.serving.stored_model import store_version
from pipelines.storage.model_file import model_checksum
from pipelines.storage.publication import Headline, Label
from pipelines.storage.tables import write_table
from pipelines.storage.versions import Registry, Version
from pipelines.storage.workspace import Workspace
from pipelines.studies.run import Run
from pipelines.studies.steps.publish import cohort_line, write_results
from pipelines.validation.drift import Profile


@dataclass(frozen=True)
class Adapted:
    model: DeployedModel
    how: str
    """Such as "recalibrated"."""
    results: Results
    predictions: Predictions
    splits: pd.DataFrame
    """`repeat, stay_id, split`, as it was tested."""
    patients: pd.DataFrame
    """`stay_id, subject_id, split`, as the model itself was fitted."""


def require_free_name(workspace: Workspace, name: str) -> None:
    file = workspace.studies().require_readable()
    is_taken = name in file.settings or Registry(workspace, checked_name(name)).read().kept
    if is_taken and not file.settings.get(name, {}).get("adapted_from"):
        raise UserError(f"There is already a study named {name}. Choose another name.")


def keep_as_study(
    adapted: Adapted,
    site: Site,
    new: NewSource,
    origin: str,
    workspace: Workspace,
    name: str,
    display: Display,
) -> Headline:
    """`origin` names the model that it started from."""
    with workspace.reserve(name), display.step("Write the report"):
        workspace.save_study(name, _settings(site, new) | {"adapted_from": origin})
        run = Run(workspace, name)
        return _publish(run, site, adapted, _store(run, site, adapted))


def _settings(site: Site, new: NewSource) -> dict[str, Any]:
    study = site.model.study
    kept = {"protocol_name", "hours", "horizon", "min_age", "min_cell", "follow_up_days"}
    return study.model_dump(include=kept) | {
        "source": new.address.source,
        "source_label": new.label,
        "schema": new.address.schema,
        "mapping": new.address.mapping,
        "date_order": new.spelling.date_order,
        "decimal_mark": new.spelling.decimal_mark,
        "source_timezone": new.spelling.timezone,
        "task": [each.name for each in site.cohort.task.parts] or site.cohort.task.name,
        "units": dict(new.units) or None,
        "cohort": study.cohort.as_written() or None,
    }


def _store(run: Run, site: Site, adapted: Adapted) -> Version:
    cohort, model = site.cohort, adapted.model
    tested = adapted.predictions[DEPLOYED]
    with run.registry.editing() as versions:
        version = Version(
            number=versions.next_number,
            trained_at=datetime.now(UTC).replace(microsecond=0),
            training_id=model_checksum(model)[:16],
            is_quick=False,
            is_synthetic=model.is_synthetic or cohort.origin.is_synthetic,
            settings=run.study.model_dump(),
            source=cohort.origin.description,
            fingerprint=adapted.results.fingerprint,
            n_stays=len(cohort.stays),
            variables=model.preparation.variables,
            model=str(model),
            metrics=site.evaluator.score(tested, site.stays),
            standing=f"Version {versions.next_number} is {run.study.adapted_from}, {adapted.how}.",
        )
        profile = Profile.of(cohort.stays, site.hourly.values, model.study.min_cell)
        store_version(run.registry, version, model, profile, adapted.patients)
        versions.kept.append(version)
        versions.promoted.append(version.number)
    return version


def _publish(run: Run, site: Site, adapted: Adapted, version: Version) -> Headline:
    cohort, contents = site.cohort, contents_of(adapted.results)
    headline = contents.headline(cohort_line(cohort, adapted.model.study.min_cell))
    data: dict[str, pd.DataFrame | Batches] = {
        "cohort": cohort.stays,
        "hourly": site.hourly.with_lookback,
        "splits": adapted.splits[["repeat", "stay_id", "split"]],
        "scores": site.scores.long(cohort.stays),
    }
    with run.publication.edition(Label(headline=headline)) as folder:
        write_results(folder, adapted.results, contents, adapted.predictions.batches)
        for name, table in data.items():
            write_table(table, folder / f"{name}.parquet", cohort.origin.is_synthetic)
        run.registry.store(version, "summary.csv", (folder / "summary.csv").read_bytes())
    return headline
