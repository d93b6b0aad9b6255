"""A user's own scikit-learn classifier, as a part of a calibrated model."""

import importlib
import pkgutil
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.special import logit

from pipelines.runtime.errors import UserError
from pipelines.training.family import State

NOT_STORABLE = (
    "was compared, and cannot be deployed: it keeps its training rows, or has parts that only "
    "pickle could store."
)
_SURE = 1e-3
_TRUSTED = ("sklearn.", "lightgbm.", "numpy.dtype", "collections.")
_TRAINING_ROWS = ("_fit_X", "support_vectors_", "X_train_", "components_indices_")
"""Where the estimators that keep their training rows keep them."""


class OwnEstimator:
    """It is stored with skops, which runs no code. What that cannot hold is only compared."""

    def __init__(self, state: State) -> None:
        self.state = state

    @classmethod
    def fit(cls, factory: str, table: np.ndarray, targets: np.ndarray, seed: int) -> Self:
        from skops import io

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
        stored = b""
        if not _keeps_rows(estimator):
            stored = io.dumps(estimator, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
            if not all(name.startswith(_TRUSTED) for name in io.get_untrusted_types(data=stored)):
                stored = b""
        fitted = cls({"skops": np.frombuffer(stored, np.uint8)})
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
        others = io.get_untrusted_types(data=stored)
        if refused := [name for name in others if not name.startswith(_TRUSTED)]:
            raise UserError(f"The model holds {', '.join(refused)}, which Earlyward never loads.")
        return io.loads(stored, trusted=others)


def is_stored_whole(state: State) -> bool:
    return all(array.size for name, array in state.items() if name.endswith("/skops"))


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


@contextmanager
def importable(workspace: Path) -> Iterator[None]:
    """The modules in the workspace and in the current folder, while the block lasts."""
    folders = [str(workspace), str(Path.cwd())]
    sys.path.extend(folders)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for folder in folders:
            sys.path.remove(folder)


def _keeps_rows(part: object) -> bool:
    if isinstance(part, list | tuple):
        return any(map(_keeps_rows, part))
    if not type(part).__module__.startswith("sklearn.") or not hasattr(part, "__dict__"):
        return False
    return any(name in _TRAINING_ROWS or _keeps_rows(each) for name, each in vars(part).items())
