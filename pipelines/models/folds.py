"""Draw samples of a training split, and folds that give each stay a risk that did not see it."""

import numpy as np


def draw_folds(patients: np.ndarray, labels: np.ndarray, n_folds: int, seed: int) -> np.ndarray:
    """Each stay's fold, by patient, and stratified if each class has a patient for every fold."""
    from sklearn.model_selection import KFold, StratifiedKFold  # Predicting needs neither.

    _, patient_of = np.unique(patients, return_inverse=True)
    is_positive = np.bincount(patient_of, labels) > 0
    n_folds = max(2, min(n_folds, len(is_positive)))
    kind = StratifiedKFold if np.bincount(is_positive, minlength=2).min() >= n_folds else KFold
    folds = np.zeros(len(is_positive), int)
    if len(is_positive) > 1:
        splitter = kind(n_folds, shuffle=True, random_state=seed)
        for fold, (_, held_out) in enumerate(splitter.split(is_positive, is_positive)):
            folds[held_out] = fold
    return folds[patient_of]


def fold_groups(patients: np.ndarray, hospitals: np.ndarray | None, n_folds: int) -> np.ndarray:
    """What a fold holds whole: hospitals if there are enough of like size, and otherwise patients.

    Calibration, weights and thresholds then come from risks at hospitals that a fit never saw.
    """
    if hospitals is None or np.bincount(hospitals).max() > len(hospitals) / n_folds:
        return patients
    _, first, patient_of = np.unique(patients, return_index=True, return_inverse=True)
    return hospitals[first][patient_of]


def trained_on(fold: int, fold_of: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The other folds' stays, and those of a class that only this fold has."""
    return (fold_of != fold) | ~np.isin(labels, labels[fold_of != fold])


def thinned(rows: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """At most so many of the rows, drawn at random, and their share of all."""
    if len(rows) <= most:
        return rows, 1
    return np.sort(rng.choice(rows, most, replace=False, shuffle=False)), most / len(rows)
