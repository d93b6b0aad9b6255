"""Train risk models fold by fold, so that each training stay gets a risk that did not see it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from earliest_model import LstmRiskClassifier, fit_together
from pipelines.dataset.series import Series
from pipelines.dataset.splits import TRAIN, VALIDATION
from pipelines.progress import Progress, portion
from pipelines.training.risk import Member, RiskModel
from pipelines.training.summaries import training_rows

_MAX_STACKED_VALUES = 60_000_000  # about a gigabyte, once the networks have prepared them
_BATCHES_PER_EPOCH = 32


class _Task(NamedTuple):
    member: Member
    values: np.ndarray
    labels: np.ndarray
    is_trained_on: np.ndarray

    def data(self) -> tuple[np.ndarray, np.ndarray]:
        return self.values[self.is_trained_on], self.labels[self.is_trained_on]


def cross_fit(models: Mapping[int, RiskModel], series: Series, progress: Progress) -> None:
    """Fit each repeat's model in place. A part that already has its members keeps them."""
    training = {repeat: series.inputs(repeat, TRAIN) for repeat in models}
    folds = {}
    tasks: list[_Task] = []
    for repeat, model in models.items():
        rng = np.random.default_rng(model.random_state)
        inputs, labels = training[repeat]
        patients = series.patients[series.rows[repeat, TRAIN]]
        folds[repeat] = draw_folds(patients, labels, model.folds, rng)
        tasks += _add_members(model, inputs, labels, folds[repeat], len(series.variables), rng)
    _train(tasks, portion(progress, 0, 0.85, 1))
    for repeat, model in models.items():
        model.calibrate(*training[repeat], folds[repeat], len(series.variables))
        if model.confidence:
            # The bound is for independent cases, which one patient's stays are not.
            patients = series.patients[series.rows[repeat, VALIDATION]]
            _, firsts = np.unique(patients, return_index=True)
            inputs, labels = series.inputs(repeat, VALIDATION)
            # The rule needs both classes, even if one of them has only later stays.
            rows = np.union1d(firsts, np.flatnonzero(~np.isin(labels, labels[firsts]))[:1])
            model.certify(inputs[rows], labels[rows])


def draw_folds(
    patients: np.ndarray, labels: np.ndarray, n_folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each stay's fold, by patient and stratified."""
    _, patient_of = np.unique(patients, return_inverse=True)
    is_positive = np.bincount(patient_of, labels) > 0
    place = np.argsort(np.lexsort([rng.random(len(is_positive)), is_positive]))
    return place[patient_of] % n_folds


def _add_members(
    model: RiskModel,
    inputs: np.ndarray,
    labels: np.ndarray,
    fold_of: np.ndarray,
    n_variables: int,
    rng: np.random.Generator,
) -> Iterator[_Task]:
    for part in [part for part in model.parts if part not in model.members]:
        values = inputs if part == "lstm" else training_rows(inputs, n_variables, rng)
        model.members[part] = []
        for fold in np.unique(fold_of):
            member = model.new_member(part, seed=int(rng.integers(2**31)))
            if isinstance(member, LstmRiskClassifier):
                # An epoch has about as many steps for a hundred stays as for thousands. Powers of
                # two let the repeats share a stack.
                size = 2 ** (len(labels) // _BATCHES_PER_EPOCH // 2).bit_length()
                member.set_params(batch_size=int(np.clip(size, 8, 256)))
            model.members[part].append(member)
            # A class with a single patient has to be in every member's training.
            is_needed = ~np.isin(labels, labels[fold_of != fold])
            yield _Task(member, values, labels, (fold_of != fold) | is_needed)


def _train(tasks: list[_Task], progress: Progress) -> None:
    networks = [(t.member, t) for t in tasks if isinstance(t.member, LstmRiskClassifier)]
    tabular = [(t.member, t) for t in tasks if not isinstance(t.member, LstmRiskClassifier)]
    for index, (member, task) in enumerate(tabular):
        progress(index / len(tasks))
        member.fit(*task.data())
    if networks:
        per_stack = max(1, _MAX_STACKED_VALUES // networks[0][1].values.size)
        for some in gen_batches(len(networks), per_stack):
            stack = networks[some]
            fit_together(
                [member for member, _ in stack],
                [task.data() for _, task in stack],
                on_epoch=portion(progress, len(tabular) + some.start, len(stack), len(tasks)),
            )
