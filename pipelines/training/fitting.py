"""Fit candidates, each on its own repeat's training split."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import groupby

import numpy as np
import torch

from calchas_model import CalchasClassifier
from earliest_model import fit_together
from pipelines.dataset.series import Series
from pipelines.dataset.splits import TRAIN
from pipelines.errors import UserError
from pipelines.progress import Progress
from pipelines.training.cross_fitting import cross_fit
from pipelines.training.families import Candidate
from pipelines.training.parallel import run_jobs
from pipelines.training.risk import RiskModel
from pipelines.training_settings import Training

# Stacks are cut the same way on any number of cores, so that results do not depend on it.
_MAX_STACK = 50
_LEAST_EPOCH = 500
"""Stays of each class in a clinical epoch. With fewer, a few epochs would be too few steps."""


def fit_candidates(
    candidates: Sequence[Candidate], series: Series, training: Training, progress: Progress
) -> list[Candidate]:
    _require_device(training.device)
    jobs = [partial(_fit, stack, series, training) for stack in _stacks(candidates, series)]
    return [candidate for stack in run_jobs(jobs, progress) for candidate in stack]


def _require_device(device: str) -> None:
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError):
        raise UserError(
            f"PyTorch cannot use the device {device!r} on this machine. Install a build of PyTorch "
            'for that GPU, or set device = "cpu" under the study\'s training in studies.toml.'
        ) from None


def _stacks(candidates: Sequence[Candidate], series: Series) -> list[Sequence[Candidate]]:
    # Clinical inputs are large enough that a worker should hold one repeat's at a time.
    if series.is_clinical or isinstance(candidates[0].model, CalchasClassifier):
        return [list(own) for _, own in groupby(candidates, lambda each: each.repeat)]
    size = math.ceil(len(candidates) / max(2, math.ceil(len(candidates) / _MAX_STACK)))
    return [candidates[start : start + size] for start in range(0, len(candidates), size)]


def _fit(
    stack: Sequence[Candidate], series: Series, training: Training, progress: Progress
) -> Sequence[Candidate]:
    networks, risk_models = [], {}
    for repeat, model in stack:
        if isinstance(model, RiskModel):
            risk_models[repeat] = model
        elif isinstance(model, CalchasClassifier):
            observed, labels = series.part(repeat, TRAIN)
            rows = _at_most(training.calchas_stays or len(labels), labels)
            model.fit(series.preparation(repeat).measurements(observed[rows]), labels[rows])
        else:
            networks.append((repeat, model))
    if risk_models:
        cross_fit(risk_models, series, progress)
    if networks:
        data = {repeat: _balanced(series, repeat) for repeat in dict(networks)}
        datasets = [data[repeat] for repeat, _ in networks]
        fit_together([model for _, model in networks], datasets, on_epoch=progress)
    return stack


def _balanced(series: Series, repeat: int) -> tuple[np.ndarray, np.ndarray]:
    """The thesis's networks expect equal classes. Repeating the rarer one loses no stay."""
    inputs, labels = series.inputs(repeat, TRAIN)
    if not series.is_clinical:
        return inputs, labels
    size = max(*np.bincount(labels), _LEAST_EPOCH)
    rows = np.concatenate([np.resize(np.flatnonzero(labels == label), size) for label in (0, 1)])
    return inputs[rows], labels[rows]


def _at_most(limit: int, labels: np.ndarray) -> np.ndarray:
    """Up to `limit` rows of each class, evenly spaced and in order."""
    classes = [np.flatnonzero(labels == label) for label in (0, 1)]
    kept = [
        own[np.linspace(0, len(own) - 1, min(limit, len(own))).round().astype(int)]
        for own in classes
    ]
    return np.sort(np.concatenate(kept))
