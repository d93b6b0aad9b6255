"""The one model that a study offers for new stays, with all that it needs to read them."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from safetensors import safe_open
from safetensors.numpy import save

from earliest_model import Decision
from pipelines.dataset.inputs import Preparation, observe
from pipelines.errors import UserError
from pipelines.files import replacing
from pipelines.study import Study
from pipelines.training.families import FAMILIES, Model

FORMAT = "1"


@dataclass(frozen=True)
class DeployedModel:
    family: str
    title: str
    setting: str
    hours: int
    preparation: Preparation
    study: Study
    """The settings that it was trained under, without the source's address."""
    is_synthetic: bool
    model: Model

    def observe(self, stays: pd.DataFrame, hourly: pd.DataFrame) -> np.ndarray:
        """(stays, hours, variables + traits), NaN where nothing is known."""
        variables, traits = self.preparation.variables, self.preparation.traits
        return observe(stays, hourly, variables, traits, self.hours)

    def risks(self, observed: np.ndarray) -> np.ndarray:
        """(stays, hours): the outcome's probability after each hour, from that prefix alone."""
        return self.model.predict_proba_path(self.preparation.inputs(observed))[:, :, 1]

    def decide(self, observed: np.ndarray) -> Decision:
        return Decision(**vars(self.model.decide(self.preparation.inputs(observed))))

    def save(self, path: Path) -> None:
        arrays = {f"model/{key}": array for key, array in self.model.state_dict().items()}
        arrays["means"] = np.ascontiguousarray(self.preparation.means)
        if self.preparation.quantiles is not None:
            arrays["quantiles"] = self.preparation.quantiles
        facts = {
            "family": self.family,
            "setting": self.setting,
            "hours": self.hours,
            "variables": self.preparation.variables,
            "traits": self.preparation.traits,
            "study": self.study.model_dump(),
            "is_synthetic": self.is_synthetic,
            "arguments": self.model.get_params(),
        }
        with replacing(path) as draft:
            draft.write_bytes(save(arrays, {"format": FORMAT, "facts": json.dumps(facts)}))

    @classmethod
    def load(cls, path: Path) -> "DeployedModel":
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata()
            arrays = {name: file.get_tensor(name) for name in file.offset_keys()}
        if metadata["format"] != FORMAT:
            raise UserError(
                f"{path} holds a model of format {metadata['format']}, and this Earlyward reads "
                f"format {FORMAT}. Upgrade Earlyward."
            )
        facts = json.loads(metadata["facts"])
        family = FAMILIES[facts["family"]]
        state = {k.removeprefix("model/"): v for k, v in arrays.items() if k.startswith("model/")}
        return cls(
            family.name,
            family.title,
            facts["setting"],
            facts["hours"],
            Preparation(
                facts["variables"], facts["traits"], arrays["means"], arrays.get("quantiles")
            ),
            Study.model_validate(facts["study"]),
            facts["is_synthetic"],
            family.estimator(**facts["arguments"]).load_state_dict(state),
        )
