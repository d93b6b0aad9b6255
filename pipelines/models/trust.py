"""Which Python types a stored classifier may name. Loading one builds or calls each of them."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import BytesIO

TRUST_VARIABLE = "EARLYWARD_TRUST"

_TRUSTED = frozenset({
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.metrics._classification.brier_score_loss",
    "sklearn.metrics._classification.log_loss",
    "sklearn.metrics._ranking.average_precision_score",
    "sklearn.metrics._ranking.roc_auc_score",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
})  # fmt: skip
"""Besides skops' own list: scikit-learn's public estimators, arrays and plain containers."""
_OLDEST_PROTOCOL = 2
"""Earlyward never wrote an older one, and skops reads those with fewer checks."""

_named: ContextVar[frozenset[str]] = ContextVar("trusted_types", default=frozenset())


@contextmanager
def trusting(types: Iterable[str] | None) -> Iterator[None]:
    """Model files that are read in the block may hold these types too."""
    token = _named.set(_named.get().union([types] if isinstance(types, str) else types or ()))
    try:
        yield
    finally:
        _named.reset(token)


def always_trusted() -> list[str]:
    """The types that the user names in the environment, which also reaches the UI's runs."""
    return sorted(os.environ.get(TRUST_VARIABLE, "").replace(",", " ").split())


def is_trusted(name: str) -> bool:
    """Whether the user has named that type or function."""
    return name in _named.get().union(always_trusted())


def untrusted_types(stored: bytes) -> list[str]:
    """It reads a skops archive's names, and imports none of them."""
    from skops import io

    with zipfile.ZipFile(BytesIO(stored)) as archive:
        if json.loads(archive.read("schema.json"))["protocol"] < _OLDEST_PROTOCOL:
            raise ValueError("The archive is of an older protocol.")
    return sorted(n for n in {*io.get_untrusted_types(data=stored)} - _TRUSTED if not is_trusted(n))
