"""Breiman's waveform problem, and the best that any classifier can do on it."""

import numpy as np
from scipy.special import log_ndtr

STEPS = np.arange(1, 22)
TRIANGLES = np.maximum(6 - np.abs(STEPS - np.array([[7], [15], [11]])), 0)
PAIRS = np.array([[0, 1], [0, 2], [1, 2]])
"""The two triangles that each class mixes."""
CLASSES = np.array([1, 2, 3])

Data = tuple[np.ndarray, np.ndarray]


def waveforms(n: int, rng: np.random.Generator, variance: float) -> Data:
    """Series that mix their class's two triangles in a uniform proportion, plus noise."""
    index = rng.integers(len(CLASSES), size=n)
    first, second = TRIANGLES[PAIRS[index].T]
    u = rng.random((n, 1))
    noise = rng.normal(scale=np.sqrt(variance), size=(n, len(STEPS)))
    return u * first + (1 - u) * second + noise, CLASSES[index]


def bayes_labels(X: np.ndarray, variance: float) -> np.ndarray:
    """The most probable class under the generator itself, with the proportion integrated out."""
    sd = np.sqrt(max(variance, 1e-12))
    log_densities = []
    for first, second in TRIANGLES[PAIRS]:
        # A class is a line segment. Across it the density is Gauss's, and along it his integral.
        length = np.linalg.norm(first - second)
        axis = (first - second) / length
        along = (X - second) @ axis
        across = ((X - second - np.outer(along, axis)) ** 2).sum(axis=1)
        inside = np.minimum(along, length - along)  # by symmetry, from the nearer end
        near, far = log_ndtr(inside / sd), log_ndtr((inside - length) / sd)
        log_densities.append(
            near + np.log1p(-np.exp(far - near)) - across / (2 * sd**2) - np.log(length)
        )
    return CLASSES[np.argmax(log_densities, axis=0)]
