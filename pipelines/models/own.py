"""A user's own scikit-learn classifier, as a part of a calibrated model."""

import pkgutil
import warnings
import zipfile
from contextlib import suppress
from functools import cached_property
from inspect import signature
from typing import Any, Self

import numpy as np
from scipy.special import logit

from pipelines.models.model import State
from pipelines.models.trust import untrusted_types
from pipelines.runtime.errors import UserError
from pipelines.runtime.plug_ins import loaded

NOT_STORABLE = (
    "was compared, and cannot be deployed: it keeps its training rows, or holds a type that is not "
    "trusted in a model file."
)
FACTORY = "factory"
"""In the state of a user's network, the name of the function that builds it."""
_SURE = 1e-3
_TRAINING_ROWS = ("_fit_X", "support_vectors_", "X_train_", "X_", "components_indices_")
"""Where the estimators that keep their training rows keep them."""


class OwnEstimator:
    """It is stored with skops. One that keeps rows or holds an untrusted type is only compared."""

    def __init__(self, state: State) -> None:
        self.state = state

    @classmethod
    def fit(cls, factory: str, table: np.ndarray, targets: np.ndarray, seed: int) -> Self:
        estimator = built(factory)
        unseeded = [
            k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
        ]
        try:
            estimator.set_params(**dict.fromkeys(unseeded, seed)).fit(table, targets.astype(int))
        except Exception as error:  # Its message may quote a row.
            raise UserError(
                f"The classifier from {factory} raised {type(error).__name__} in fit."
            ) from None
        fitted = cls({"skops": np.frombuffer(_stored(factory, estimator), np.uint8)})
        fitted.__dict__["_estimator"] = estimator
        return fitted

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        if not hasattr(self._estimator, "predict_proba"):
            return self._estimator.decision_function(table)
        return logit(self._estimator.predict_proba(table)[:, -1].clip(_SURE, 1 - _SURE))

    @cached_property
    def _estimator(self) -> Any:
        from skops import io

        stored = self.state["skops"].tobytes()
        try:
            # Its types were checked when it was fitted, or when `read_model` read its file.
            return io.loads(stored, trusted=io.get_untrusted_types(data=stored))
        except (ImportError, AttributeError) as error:
            raise UserError(
                f"The model's classifier needs code that Python cannot find: {error}. Install it, "
                "or add its folder to PYTHONPATH."
            ) from None


def stored_classifiers(state: State) -> list[np.ndarray]:
    return [array for name, array in state.items() if name.endswith("/skops")]


def factory_in(state: State) -> str:
    return state[FACTORY].tobytes().decode()


def stored_factories(state: State) -> set[str]:
    return {each.tobytes().decode() for name, each in state.items() if name.endswith(f"/{FACTORY}")}


def makes_a_network(factory: str) -> bool:
    """A scikit-learn class is a factory too, and may have an argument of that name."""
    function = loaded(factory)
    return not hasattr(function, "get_params") and "n_features" in signature(function).parameters


def is_stored_whole(state: State) -> bool:
    return all(array.size for array in stored_classifiers(state))


def may_be_deployed(factory: str) -> bool:
    """Try it on invented rows, so that one which cannot be stored is refused before training."""
    estimator, table = built(factory), np.random.default_rng(0).normal(size=(60, 40))
    # Its real inputs may suit it better, and training says so if they do not.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        estimator.fit(table, np.arange(len(table)) % 2)
    return bool(_stored(factory, estimator))


def built(factory: str) -> Any:
    from sklearn.base import BaseEstimator, clone, is_classifier

    try:
        estimator = pkgutil.resolve_name(factory)()
    except Exception as error:
        raise UserError(
            f"training.models names {factory}, which raised {type(error).__name__}: {error}. Its "
            "module must be in the workspace, in the current folder, or installed."
        ) from None
    scores = hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator) and scores):
        raise UserError(
            f"{factory} must return a scikit-learn classifier with predict_proba or "
            f"decision_function, and returned a {type(estimator).__name__}."
        )
    return clone(estimator)


def _stored(factory: str, estimator: Any) -> bytes:
    """Nothing, for one that is only compared."""
    from skops import io

    if _keeps_rows(estimator):
        return b""
    try:
        stored = io.dumps(estimator, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        return b"" if untrusted_types(stored) else stored
    except Exception:  # skops passes on whatever an object raises when it is taken apart.
        raise UserError(
            f"The classifier from {factory} cannot be stored: skops cannot save one of its parts, "
            "such as a PyTorch tensor. Keep what it learns in NumPy arrays, or take it out of "
            "training.models."
        ) from None


def _keeps_rows(part: object) -> bool:
    if isinstance(part, list | tuple):
        return any(map(_keeps_rows, part))
    is_an_estimator = type(part).__module__.startswith("sklearn.") or hasattr(part, "get_params")
    if not (is_an_estimator and hasattr(part, "__dict__")):
        return False
    return any(name in _TRAINING_ROWS or _keeps_rows(each) for name, each in vars(part).items())
