"""Fit candidates, each on its own repeat's training split."""

import math
from collections.abc import Sequence
from functools import partial

from calchas_model import CalchasClassifier
from earliest_model import fit_together
from pipelines.dataset.series import Series
from pipelines.dataset.splits import TRAIN
from pipelines.progress import Progress
from pipelines.training.families import Candidate
from pipelines.training.parallel import run_jobs

# Stacks are cut the same way on any number of cores, so that results do not depend on it.
_MAX_STACK = 50


def fit_candidates(
    candidates: Sequence[Candidate], series: Series, progress: Progress
) -> list[Candidate]:
    if isinstance(candidates[0].model, CalchasClassifier):
        size = 1
    else:
        size = math.ceil(len(candidates) / max(2, math.ceil(len(candidates) / _MAX_STACK)))
    stacks = [candidates[start : start + size] for start in range(0, len(candidates), size)]
    fitted = run_jobs([partial(_fit, stack, series) for stack in stacks], progress)
    return [candidate for stack in fitted for candidate in stack]


def _fit(stack: Sequence[Candidate], series: Series, progress: Progress) -> Sequence[Candidate]:
    data = {repeat: series.inputs(repeat, TRAIN) for repeat in {each.repeat for each in stack}}
    networks, datasets = [], []
    for candidate in stack:
        if isinstance(candidate.model, CalchasClassifier):
            candidate.model.fit(*data[candidate.repeat])
        else:
            networks.append(candidate.model)
            datasets.append(data[candidate.repeat])
    if networks:
        fit_together(networks, datasets, on_epoch=progress)
    return stack
