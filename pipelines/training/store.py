"""Models in safetensors files, which load without running any code."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pipelines.errors import UserError
from pipelines.files import replacing
from pipelines.training.families import Candidate, Family
from pipelines.training.risk import State, flattened, grouped

FORMAT = "1"


def write_file(path: Path, facts: Any, groups: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """`facts` are whatever JSON can hold."""
    arrays = {name: np.array(array, order="C") for name, array in flattened(groups).items()}
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, {"format": FORMAT, "facts": json.dumps(facts)}))


def read_file(path: Path) -> tuple[Any, dict[str, State]]:
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if (found := metadata["format"]) != FORMAT:
                raise UserError(
                    f"{path} holds a model of format {found}, and this Earlyward reads "
                    f"format {FORMAT}. Upgrade Earlyward."
                )
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        return json.loads(metadata["facts"]), grouped(arrays)
    except (SafetensorError, KeyError, ValueError):
        raise damaged(path) from None


def damaged(path: Path) -> UserError:
    return UserError(
        f"{path} is damaged, or is no model of Earlyward's. Run the study again with --force."
    )


def save_models(path: Path, candidates: Sequence[Candidate]) -> None:
    facts = [{"repeat": repeat, "arguments": model.get_params()} for repeat, model in candidates]
    states = {str(index): each.model.state_dict() for index, each in enumerate(candidates)}
    write_file(path, facts, states)


def load_models(path: Path, family: Family) -> list[Candidate]:
    facts, states = read_file(path)
    return [
        Candidate(
            stored["repeat"],
            family.estimator(**stored["arguments"]).load_state_dict(states[str(index)]),
        )
        for index, stored in enumerate(facts)
    ]
