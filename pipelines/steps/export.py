"""A model as one file that can leave its workspace."""

import re
from pathlib import Path

import pandas as pd

from pipelines.config.catalogue import variable_named
from pipelines.evaluation.evaluator import DEPLOYED, ENOUGH_PATIENTS
from pipelines.reporting.formats import MEASURES
from pipelines.reporting.pages import render
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import replacing
from pipelines.storage.model_file import model_bytes, read_model
from pipelines.storage.versions import Registry

_ON_THE_CARD = ("auroc", "calibration_slope", "observed_to_expected")
"""None of them gives a count away."""


def model_card(registry: Registry, number: int | None) -> str:
    path = registry.model_file(number)
    model, version = read_model(path), registry.read().numbered(int(path.parent.name))
    figures = []
    if (summary := path.with_name("summary.csv")).exists() and version.n_stays >= ENOUGH_PATIENTS:
        rows = pd.read_csv(summary).itertuples()
        figures = [row for row in rows if row.model == DEPLOYED and row.measure in _ON_THE_CARD]
    variables = map(variable_named, model.preparation.variables)
    facts = {"model": model, "version": version, "variables": variables, "figures": figures}
    return re.sub(r"\n{3,}", "\n\n", render("model_card.md", **facts, measures=MEASURES))


def export_model(registry: Registry, number: int | None, path: Path) -> None:
    if path.is_dir() or (path.exists() and path.suffix != ".safetensors"):
        raise UserError(f"{path} is in the way. Name a file that ends in .safetensors.")
    content = model_bytes(read_model(registry.model_file(number)), model_card(registry, number))
    with replacing(path) as draft:
        draft.write_bytes(content)
