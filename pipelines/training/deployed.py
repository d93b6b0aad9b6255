"""The one model that a study offers for new stays, with all that it needs to read them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from earliest_model import Decision
from pipelines.dataset.inputs import Preparation, observe
from pipelines.study import Study
from pipelines.training.families import FAMILIES, Model
from pipelines.training.predictor import Predictor
from pipelines.training.store import damaged, read_file, write_file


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
        return Predictor(self.model, self.preparation).risks(observed)

    def decide(self, observed: np.ndarray, risks: np.ndarray | None = None) -> Decision:
        """Each stay's call, which comes by the window's end. Pass `risks` if they are at hand."""
        [calls] = Predictor(self.model, self.preparation).calls(observed, [self.setting], risks)
        probabilities = np.column_stack([1 - calls.risks, calls.risks])
        return Decision(
            calls.labels, probabilities, calls.n_steps_seen, np.ones(len(observed), bool)
        )

    def save(self, path: Path) -> None:
        prepared = vars(self.preparation)
        arrays = {name: each for name, each in prepared.items() if isinstance(each, np.ndarray)}
        facts = vars(self) | {
            "preparation": {name: each for name, each in prepared.items() if name not in arrays},
            "study": self.study.model_dump(),
            "model": self.model.get_params(),
        }
        write_file(path, facts, {"preparation": arrays, "model": self.model.state_dict()})

    @classmethod
    def load(cls, path: Path) -> "DeployedModel":
        facts, arrays = read_file(path)
        try:
            model = FAMILIES[facts["family"]].estimator(**facts["model"])
            return cls(
                **facts
                | {
                    "preparation": Preparation(**facts["preparation"] | arrays["preparation"]),
                    "study": Study.model_validate(facts["study"]),
                    "model": model.load_state_dict(arrays["model"]),
                }
            )
        except (KeyError, TypeError, ValueError):
            raise damaged(path) from None
