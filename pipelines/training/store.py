"""A family's fitted models in one safetensors file, which loads without running any code."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from pipelines.dataset.series import Series
from pipelines.errors import UserError
from pipelines.files import replacing
from pipelines.training.families import Candidate, Family

FORMAT = "1"


def save_models(path: Path, candidates: Sequence[Candidate], series: Series) -> None:
    """Store the models with what they expect: their variables, window and means for gaps."""
    arrays = {"series/means": np.ascontiguousarray(series.means)}
    for index, candidate in enumerate(candidates):
        arrays |= {f"{index}/{key}": array for key, array in candidate.model.state_dict().items()}
    models = [{"repeat": each.repeat, "arguments": each.model.get_params()} for each in candidates]
    metadata = {
        "format": FORMAT,
        "models": json.dumps(models),
        "variables": json.dumps(series.variables),
        "hours": str(series.hours),
    }
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, metadata))


def load_models(path: Path, family: Family) -> list[Candidate]:
    states: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    with safe_open(path, framework="numpy") as file:
        metadata = file.metadata()
        if metadata["format"] != FORMAT:
            raise UserError(
                f"{path} holds models of format {metadata['format']}, and this Earlyward reads "
                f"format {FORMAT}. Upgrade Earlyward."
            )
        for name in file.offset_keys():
            owner, key = name.split("/", 1)
            states[owner][key] = file.get_tensor(name)
    return [
        Candidate(
            stored["repeat"],
            family.estimator(**stored["arguments"]).load_state_dict(states[str(index)]),
        )
        for index, stored in enumerate(json.loads(metadata["models"]))
    ]
