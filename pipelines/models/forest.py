"""LightGBM's trees, grown the same way on any machine and kept as an array of bytes."""

import zlib
from typing import Any

import lightgbm
import numpy as np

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
        self._booster = lightgbm.Booster(model_str=zlib.decompress(grown.tobytes()).decode())

    def log_odds(self, table: np.ndarray) -> np.ndarray:
        return np.asarray(self._booster.predict(table, raw_score=True, num_threads=1))
