"""A version's folder: its model, and what only the workspace knows about that model."""

import io
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from pipelines.decisions.deployed import DeployedModel
from pipelines.models.provenance import DataSet, Provenance
from pipelines.protocols.evaluator import DEPLOYED, ENOUGH_PATIENTS
from pipelines.reporting.provenance import NO_COUNT_IN, UNDERTRAINED, rounded
from pipelines.runtime.errors import UserError
from pipelines.storage.model_file import model_bytes, read_model
from pipelines.storage.versions import MODEL, PATIENTS, PROFILE, Registry, Version, Versions
from pipelines.validation.drift import Profile

_PROVENANCE, _HASHES = "provenance.json", "stay_hashes.npz"
_AS_JSON = TypeAdapter(Provenance)


def store_version(
    registry: Registry,
    version: Version,
    model: DeployedModel,
    profile: Profile,
    stays: pd.DataFrame,
) -> None:
    """The hashes lie beside the model's file, so that not even a copy of that file holds them."""
    hashes, content = (
        {"learnt_from": model.learnt_from, "adapted_on": model.adapted_on},
        io.BytesIO(),
    )
    np.savez(content, allow_pickle=False, **{k: v for k, v in hashes.items() if v is not None})
    bare = replace(model.without_stays(), provenance=Provenance())
    registry.store(version, MODEL, model_bytes(bare))
    registry.store(version, _HASHES, content.getvalue())
    store_provenance(registry, version, model.provenance)
    registry.store(version, PROFILE, profile.model_dump_json().encode())
    registry.store(version, PATIENTS, stays[["stay_id", "subject_id", "split"]].to_parquet())


def store_provenance(registry: Registry, version: Version, provenance: Provenance) -> None:
    """It has a file of its own, so that a new label makes no new version."""
    registry.store(version, _PROVENANCE, _AS_JSON.dump_json(provenance, indent=1))


def read_version(path: Path, workspace: Path) -> DeployedModel:
    """The model in a version's folder, with the provenance, hashes and prevalence beside it."""
    model, folder = read_model(path, workspace), path.parent
    try:
        if (folder / _HASHES).exists():
            with np.load(folder / _HASHES) as hashes:
                learnt, adapted = hashes.get("learnt_from"), hashes.get("adapted_on")
            model = replace(model, learnt_from=learnt, adapted_on=adapted)
        if model.is_on_balanced_scale and (folder / PROFILE).exists():
            profile = Profile.model_validate_json((folder / PROFILE).read_bytes())
            model = model.at_prevalence(profile.prevalence)
        if (folder / _PROVENANCE).exists():
            return replace(
                model, provenance=_AS_JSON.validate_json((folder / _PROVENANCE).read_bytes())
            )
        return replace(model, provenance=_of_an_earlier_release(model, folder))
    except (ValueError, EOFError, BadZipFile):
        raise UserError(f"A file in {folder} is damaged. Restore it, or train again.") from None


def _of_an_earlier_release(model: DeployedModel, folder: Path) -> Provenance:
    """Its summary.csv protected no small group, so take only figures that reveal no count."""
    listed = Versions.model_validate_json(folder.with_name("versions.json").read_bytes())
    version, figures = listed.numbered(int(folder.name)), []
    is_large = version.n_stays >= max(ENOUGH_PATIENTS, model.study.min_cell)
    if is_large and (folder / "summary.csv").exists():
        rows = pd.read_csv(folder / "summary.csv").itertuples()
        figures = [rounded(r) for r in rows if r.model == DEPLOYED and r.measure in NO_COUNT_IN]
    n_stays = version.n_stays if version.n_stays >= model.study.min_cell else None
    data = DataSet(version.source, n_stays, figures, [UNDERTRAINED] * version.is_quick)
    return Provenance(recalibrated_on=data) if model.is_recalibrated else Provenance(data)
