"""Score a model's calls against the outcomes."""

import numpy as np
import pandas as pd

from pipelines.dataset.splits import TEST
from pipelines.training.predictor import Calls


def measure(calls: Calls, labels: np.ndarray, hours: int) -> dict[str, float]:
    is_right, is_positive = calls.labels == labels, labels == 1
    sensitivity, specificity = is_right[is_positive].mean(), is_right[~is_positive].mean()
    balanced, earliness = (sensitivity + specificity) / 2, calls.n_steps_seen.mean() / hours
    in_hand = 1 - earliness
    auroc, auprc = _areas(calls.risks, is_positive)
    return {
        "accuracy": is_right.mean(),
        "earliness": earliness,
        "auroc": auroc,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "balanced_accuracy": balanced,
        "auprc": auprc,
        "harmonic_mean": 2 * balanced * in_hand / (balanced + in_hand or 1),
        "n_stays": len(labels),
    }


def _areas(risks: np.ndarray, is_positive: np.ndarray) -> tuple[float, float]:
    """AUROC and average precision. scikit-learn's input checks cost more than all else here."""
    positive, negative = np.sort(risks[is_positive]), np.sort(risks[~is_positive])
    n_below, n_not_above = negative.searchsorted(positive), negative.searchsorted(positive, "right")
    n_found = len(positive) - positive.searchsorted(positive)
    precision = n_found / (n_found + len(negative) - n_below)
    return (n_below + n_not_above).mean() / (2 * len(negative)), precision.mean()


def public_metrics(scores: pd.DataFrame, is_synthetic: bool) -> pd.DataFrame:
    """The rows of metrics.csv."""
    return scores[scores["split"] == TEST].drop(columns="split").assign(synthetic=is_synthetic)
