"""A small LSTM on the imputed series. Those of many folds train as one stack of weights."""

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np
from scipy.special import logit
from sklearn.utils import gen_batches

from earliest_model import LstmRiskClassifier, fit_together
from pipelines.features.feature_set import Inputs
from pipelines.models.learner import Examples, Learner
from pipelines.models.model import State
from pipelines.runtime.progress import Progress, portion, unwatched

_HIDDEN_SIZE = 16
_SURE = 1e-9
_MAX_STACKED_VALUES = 60_000_000  # About a gigabyte, once the networks have prepared them.


class StackedLstm(Learner):
    """It needs series of one length, with one label each."""

    settings = ("risk_epochs", "device")
    search_space: ClassVar = {"learning_rate": (0.001, 0.02), "weight_decay": (0.1, 30.0)}

    @classmethod
    def fit(cls, examples: Examples) -> Self:
        return cls.fit_all([examples], unwatched)[0]

    @classmethod
    def fit_all(cls, folds: Sequence[Examples], progress: Progress) -> list[Self]:
        per_stack, networks = max(1, _MAX_STACKED_VALUES // folds[0].inputs.imputed.values.size), []
        for some in gen_batches(len(folds), per_stack):
            networks += fit_together(
                [_network(each) for each in folds[some]],
                [(f.inputs.imputed.dense()[f.stays], f.split.labels[f.stays]) for f in folds[some]],
                on_epoch=portion(progress, some.start, len(folds[some]), len(folds)),
            )
        return [cls(network.state_dict()) for network in networks]

    def log_odds(self, inputs: Inputs, memory: State) -> np.ndarray:
        network = LstmRiskClassifier(hidden_size=_HIDDEN_SIZE).load_state_dict(self.state)
        path = inputs.imputed.map(lambda dense: network.predict_proba_path(np.nan_to_num(dense)))
        return logit(path[:, 1].clip(_SURE, 1 - _SURE))


def _network(examples: Examples) -> LstmRiskClassifier:
    return LstmRiskClassifier(
        weight_decay=examples.tuned.get("weight_decay", 1),
        hidden_size=_HIDDEN_SIZE,
        epochs=examples.arguments["risk_epochs"],
        # An epoch has about 32 steps, for a hundred stays as for thousands. Powers of two let the
        # repeats share a stack.
        batch_size=int(np.clip(2 ** (len(examples.stays) // 64).bit_length(), 8, 256)),
        learning_rate=examples.tuned.get("learning_rate", 0.005),
        device=examples.arguments["device"],
        random_state=examples.seed,
    )
