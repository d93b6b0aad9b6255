"""What is planted in the data is what the model reports."""

import numpy as np
import pytest
from scipy.signal import lfilter
from sklearn.tree import DecisionTreeClassifier

from benchmarks.calchas import vital_signs
from calchas_model import CalchasClassifier
from pipelines.reproduction.calchas.waveform import waveforms


def sample(processes, labels, n_each, rng, noise=1.0):
    X = np.repeat(processes, n_each, axis=0)
    order = rng.permutation(len(X))
    return (X + noise * rng.normal(size=X.shape))[order], np.repeat(labels, n_each)[order]


def sizes(model):
    return [(disjunct.label, disjunct.n_series) for disjunct in model.disjuncts_]


@pytest.mark.parametrize("noise", [0.0, 0.3])
@pytest.mark.parametrize("seed", range(3))
def test_breakpoints_and_degrees(seed, noise):
    t = np.arange(10.0)
    jumps = np.concatenate([np.full(10, 5.0), t - 8, 0.4 * (t - 4) ** 2 + 6])
    cubic = np.linspace(-2, 2, 30) ** 3
    processes = np.stack([np.c_[jumps, cubic], np.c_[np.zeros(30), jumps[::-1]]])
    X, y = sample(processes, ["a", "b"], 40, np.random.default_rng(seed), noise)

    a, b = CalchasClassifier().fit(X, y).disjuncts_

    assert (a.breakpoints, a.degrees) == (((10, 20), ()), ((0, 1, 2), (3,)))
    assert (b.breakpoints, b.degrees) == (((), (10, 20)), ((0,), (2, 1, 0)))
    np.testing.assert_allclose([a.mean, b.mean], processes, atol=noise / 2 + 1e-3)
    np.testing.assert_allclose([a.variance, b.variance], noise**2, rtol=0.15, atol=1e-6)


@pytest.mark.parametrize("noise_variance", [None, 1.0])
@pytest.mark.parametrize("n_processes", [1, 2, 3, 6])
def test_number_of_disjuncts(n_processes, noise_variance):
    rng = np.random.default_rng(n_processes)
    processes = np.repeat(rng.normal(0, 4, size=(n_processes + 1, 4)), 5, axis=1)
    X, y = sample(processes, [0] * n_processes + [1], 40, rng)

    model = CalchasClassifier(noise_variance=noise_variance).fit(X, y)

    assert sizes(model) == [(0, 40)] * n_processes + [(1, 40)]
    assert model.noise_variance_ == pytest.approx([1.0], rel=0.1)


def test_a_rare_process_in_a_large_class_keeps_its_disjunct():
    ramp = np.linspace(-6, 6, 15)
    X, y = sample([ramp, -ramp, 0 * ramp], [0, 0, 1], [1200, 12, 100], np.random.default_rng(0))
    assert sizes(CalchasClassifier().fit(X, y)) == [(0, 1200), (0, 12), (1, 100)]


def test_processes_are_found_under_autocorrelated_noise():
    rng = np.random.default_rng(0)
    ramp = np.linspace(-6, 6, 15)
    X, y = sample([ramp, -ramp, 0 * ramp], [0, 0, 1], 60, rng, noise=0)
    noise = lfilter([1], [1, -0.7], rng.normal(size=X.shape))
    assert sizes(CalchasClassifier().fit(X + noise, y)) == [(0, 60), (0, 60), (1, 60)]


def test_patients_own_baselines_do_not_become_disjuncts():
    rng = np.random.default_rng(10)
    model = CalchasClassifier().fit(*vital_signs(800, rng))
    assert len(model.disjuncts_) <= 4
    assert model.score(*vital_signs(4000, rng)) > 0.61


def test_waveform_reaches_the_papers_accuracy_and_beats_a_tree():
    rng = np.random.default_rng(10)
    train, test = waveforms(300, rng, 1.0), waveforms(5000, rng, 1.0)
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(*train)
    assert CalchasClassifier().fit(*train).score(*test) > max(0.77, tree.score(*test))
