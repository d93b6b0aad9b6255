"""A model as one file that can leave its workspace."""

import re
from pathlib import Path

from pipelines.config.catalogue import variable_named
from pipelines.decisions.deployed import DeployedModel
from pipelines.reporting.external import cell, measure_titles
from pipelines.reporting.pages import render
from pipelines.reporting.provenance import as_table
from pipelines.runtime.files import replacing
from pipelines.serving.for_sharing import for_sharing
from pipelines.serving.stored_model import read_version
from pipelines.storage.model_file import model_bytes
from pipelines.storage.versions import Registry


def model_card(registry: Registry, number: int | None) -> str:
    return _as_exported(registry, number)[1]


def export_model(registry: Registry, number: int | None, path: Path) -> list[str]:
    """It returns what the user must know about the file's contents."""
    model, card, notes = _as_exported(registry, number)
    with replacing(path) as draft:
        draft.write_bytes(model_bytes(model, card))
    return notes


def _as_exported(registry: Registry, number: int | None) -> tuple[DeployedModel, str, list[str]]:
    path = registry.model_file(number)
    version = registry.read().numbered(int(path.parent.name))
    model, notes = for_sharing(read_version(path, registry.workspace.root))
    data = model.provenance.recalibrated_on or model.provenance.trained_on
    card = render(
        "model_card.md",
        model=model,
        notes=notes,
        is_synthetic=version.is_synthetic,
        is_icu=bool(data and data.is_icu),
        fingerprint=version.fingerprint,
        variables=map(variable_named, model.preparation.variables),
        titles=measure_titles(model.study),
        as_table=as_table,
        as_text=_as_text,
        cell=cell,
    )
    return model, re.sub(r"\n{3,}", "\n\n", card), notes


def _as_text(text: str) -> str:
    """So that Markdown makes no link or HTML of a user's words."""
    return re.sub(r"[\\<\[]", r"\\\g<0>", text)
