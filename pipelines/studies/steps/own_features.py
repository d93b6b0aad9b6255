"""The dataset, with the features that a study names in `training.features`."""

from pathlib import Path
from typing import Any

from pipelines.config.study import Study
from pipelines.features.dataset import Dataset, assemble_dataset
from pipelines.runtime.imports import importable
from pipelines.runtime.plug_ins import source_of


def feature_sources(study: Study, workspace: Path) -> dict[str, str]:
    """It loads each function, and gives the code whose change makes the dataset out of date."""
    with importable(workspace):
        return {function: source_of(function) for function in study.training.features}


def assemble_with_own_features(sources: dict[str, str], *arguments: Any, folder: Path) -> Dataset:
    return assemble_dataset(*arguments, functions=[*sources], folder=folder)  # type: ignore[misc]
