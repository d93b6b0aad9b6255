"""Score fitted models on the validation and test splits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from earliest_model import EarliestClassifier, LstmFhClassifier
from pipelines.dataset.series import Series
from pipelines.dataset.splits import TEST, VALIDATION
from pipelines.evaluation.summary import cost
from pipelines.training.families import Candidate, Model


@dataclass(frozen=True)
class Calls:
    """What one model, at one setting, said of each stay and when."""

    setting: str
    probabilities: np.ndarray
    n_steps_seen: np.ndarray


def score(
    fitted: Mapping[str, Sequence[Candidate]], series: Series, time_cost: float
) -> pd.DataFrame:
    """One row per model, setting, repeat and held-out split."""
    rows = []
    for name, candidates in fitted.items():
        for candidate in candidates:
            for split in (VALIDATION, TEST):
                values, labels = series.inputs(candidate.repeat, split)
                rows += [
                    {"model": name, "setting": calls.setting, "repeat": candidate.repeat}
                    | measure(calls, labels, series.hours)
                    | {"split": split}
                    for calls in calls_of(candidate.model, values)
                ]
    return pd.DataFrame(rows).assign(cost=lambda scores: cost(scores, time_cost))


def calls_of(model: Model, values: np.ndarray) -> Iterator[Calls]:
    if isinstance(model, EarliestClassifier | LstmFhClassifier):
        decision = model.decide(values)
        swept = "lam" if isinstance(model, EarliestClassifier) else "halt_step"
        setting = f"{swept}={model.get_params()[swept]}"
        yield Calls(setting, decision.probabilities, decision.n_steps_seen)
    else:  # Training does not depend on the halting step, so one model serves them all.
        for step, probabilities in enumerate(model.predict_proba_path(values).swapaxes(0, 1), 1):
            yield Calls(f"halt_step={step}", probabilities, np.full(len(values), step))


def measure(calls: Calls, labels: np.ndarray, hours: int) -> dict[str, float]:
    is_right = calls.probabilities.argmax(axis=1) == labels
    accuracy, earliness = is_right.mean(), calls.n_steps_seen.mean() / hours
    in_hand = 1 - earliness
    return {
        "accuracy": accuracy,
        "earliness": earliness,
        "auroc": roc_auc_score(labels, calls.probabilities[:, 1]),
        "sensitivity": is_right[labels == 1].mean(),
        "specificity": is_right[labels == 0].mean(),
        "balanced_accuracy": (is_right[labels == 1].mean() + is_right[labels == 0].mean()) / 2,
        "auprc": average_precision_score(labels, calls.probabilities[:, 1]),
        "harmonic_mean": 2 * accuracy * in_hand / (accuracy + in_hand or 1),
        "n_stays": len(labels),
    }


def halting_counts(earliest: Sequence[Candidate], series: Series) -> pd.DataFrame:
    """How many test stays of each class EARLIEST called after each hour, over all repeats."""
    halts = []
    for candidate in earliest:
        values, labels = series.inputs(candidate.repeat, TEST)
        halts += [
            pd.DataFrame({"setting": calls.setting, "label": labels, "hours": calls.n_steps_seen})
            for calls in calls_of(candidate.model, values)
        ]
    return (
        pd.concat(halts)
        .groupby(["setting", "label", "hours"], sort=False)
        .size()
        .reset_index(name="n_stays")
    )


def public_metrics(scores: pd.DataFrame, is_synthetic: bool) -> pd.DataFrame:
    """The rows of metrics.csv."""
    return scores[scores["split"] == TEST].drop(columns="split").assign(synthetic=is_synthetic)
