"""LightGBM's trees, grown the same way on any machine and kept as an array of bytes."""

import zlib
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import lightgbm
import numpy as np

if TYPE_CHECKING:
    from pipelines.models.forest_kernel import FlatTrees

_ROWS_AT_ONCE = 20_000
_WORTH_COMPILING = 5_000_000
"""Rows times trees."""
_ALWAYS = {
    "objective": "binary",
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


def grow(
    table: np.ndarray,
    targets: np.ndarray,
    n_trees: int,
    seed: int,
    settings: dict[str, Any],
    start: np.ndarray | None = None,
) -> np.ndarray:
    """The trees in LightGBM's own text format, zipped. They add to the log-odds in `start`."""
    settings = _ALWAYS | settings | {"seed": seed}
    booster = lightgbm.train(settings, lightgbm.Dataset(table, targets, init_score=start), n_trees)
    return np.frombuffer(zlib.compress(booster.model_to_string().encode()), np.uint8)


class Forest:
    def __init__(self, grown: np.ndarray) -> None:
        self._text = zlib.decompress(grown.tobytes()).decode()
        self._booster = lightgbm.Booster(model_str=self._text)

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        is_large = len(table) * self._booster.num_trees() >= _WORTH_COMPILING
        if is_large and table.dtype == np.int8 and self._flat:
            return self._flat.log_odds(table)
        pieces = np.split(table, range(_ROWS_AT_ONCE, len(table), _ROWS_AT_ONCE))
        predict = partial(self._booster.predict, raw_score=True, num_threads=1)
        return np.concatenate([np.asarray(predict(each.astype(np.float32))) for each in pieces])

    @cached_property
    def _flat(self) -> "FlatTrees | None":
        from pipelines.models.forest_kernel import FlatTrees  # Numba is slow to load.

        return FlatTrees.of(self._text)
