"""A stack trains each model as if it were alone."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from earliest_model import (
    EarliestClassifier,
    LstmFhClassifier,
    LstmRiskClassifier,
    LstmSClassifier,
    _training,
    fit_together,
)

SWEEPS = {
    "earliest": [EarliestClassifier(lam) for lam in (0.0, 0.05, 0.15)],
    "lstm_fh": [LstmFhClassifier(step) for step in (1, 3, None)],
    "lstm_s": [LstmSClassifier(penalty=penalty) for penalty in (0.0, 1.0, 3.0)],
    "gru": [EarliestClassifier(lam, cell="gru") for lam in (0.0, 0.05, 0.15)],
    "risk": [LstmRiskClassifier(hidden_size=4)] * 3,
}


def make_data(n_cases, seed=0, n_steps=5, n_classes=2):
    y = np.arange(n_cases) % n_classes
    return np.random.default_rng(seed).normal(size=(n_cases, n_steps, 2)) + y[:, None, None], y


def brief(models):
    return [clone(m).set_params(epochs=3, random_state=seed) for seed, m in enumerate(models)]


def assert_as_if_alone(models, datasets):
    for model, data in zip(models, datasets, strict=True):
        for name, expected in clone(model).fit(*data).state_dict().items():
            assert_allclose(model.state_dict()[name], expected, atol=2e-5, err_msg=name)


@pytest.mark.parametrize("sweep", SWEEPS.values(), ids=SWEEPS)
def test_stacked_equals_alone_on_data_of_unequal_size(sweep):
    models, datasets = brief(sweep), [make_data(33), make_data(130, 1), make_data(11, 2)]
    fitted = fit_together(models, datasets)
    assert list(map(id, fitted)) == list(map(id, models))
    assert_as_if_alone(models, datasets)


def test_less_than_a_batch_of_balanced_classes_trains_as_if_alone():
    datasets = [make_data(n_cases, n_classes=3) for n_cases in (90, 21, 24, 42, 45)]
    models = fit_together(brief([LstmRiskClassifier()] * len(datasets)), datasets)
    for model, (X, y) in zip(models, datasets, strict=True):
        alone = clone(model).fit(X, y)
        assert_allclose(model.predict_proba_path(X), alone.predict_proba_path(X), atol=1e-3)


@pytest.mark.parametrize("sweep", SWEEPS.values(), ids=SWEEPS)
def test_another_models_data_changes_no_bit(sweep):
    (X, y), shared = make_data(70), make_data(45, 1)
    before = fit_together(brief(sweep), [shared, (X, y), shared])
    after = fit_together(brief(sweep), [shared, (X**3, 1 - y), shared])
    for name, weight in before[1]._weights.items():
        assert not np.array_equal(after[1]._weights[name], weight)
        assert_array_equal(after[0]._weights[name], before[0]._weights[name])
        assert_array_equal(after[2]._weights[name], before[2]._weights[name])


def test_models_that_cannot_share_a_stack_are_grouped():
    data = make_data(40)
    jobs = [
        (EarliestClassifier(epochs=2), data),
        (LstmSClassifier(epochs=2), data),
        (LstmFhClassifier(epochs=2), data),
        (EarliestClassifier(epochs=3), data),
        (EarliestClassifier(epochs=2, hidden_size=4), data),
        (EarliestClassifier(epochs=2, batch_size=7), data),
        (EarliestClassifier(epochs=2, learning_rate=0.002), data),
        (EarliestClassifier(epochs=2), make_data(40, n_steps=3)),
        (EarliestClassifier(epochs=2), make_data(40, n_classes=3)),
        (EarliestClassifier(0.1, epochs=2), data),
    ]
    models, datasets = [m.set_params(random_state=0) for m, _ in jobs], [d for _, d in jobs]
    progress = []
    fit_together(models, datasets, on_epoch=progress.append)
    assert_as_if_alone(models, datasets)
    assert len(progress) == 8 * 2 + 3  # the first and last model share a stack
    assert (np.diff([0, *progress]) > 0).all()
    assert progress[-1] == 1


@pytest.mark.parametrize("n_padded", [0, 5])
def test_shared_arrays_are_held_once(monkeypatch, n_padded):
    held = []

    class Recorded(_training._Batches):
        def epoch(self):
            held.append(len(self.series))
            return super().epoch()

    monkeypatch.setattr(_training, "_Batches", Recorded)
    X, y = make_data(40)
    X[:n_padded, -1] = np.nan
    fit_together(brief(SWEEPS["earliest"]), [(X, y) for _ in range(3)])
    assert set(held) == {40}


@pytest.mark.parametrize("sweep", SWEEPS.values(), ids=SWEEPS)
def test_every_tensor_is_on_the_device(sweep, monkeypatch):
    """Torch's meta device holds no values, but like a GPU it refuses to mix with the CPU."""
    monkeypatch.setattr(_training, "_check_device", torch.device)
    model, progress = clone(sweep[0]).set_params(epochs=1, device="meta"), []
    with pytest.raises(NotImplementedError, match="meta tensor"):
        fit_together([model], [make_data(10, n_steps=2)], on_epoch=progress.append)
    assert progress == [1]


def test_a_model_from_a_gpu_predicts_without_one():
    X, y = make_data(20)
    fitted = EarliestClassifier(epochs=1).fit(X, y)
    loaded = EarliestClassifier(device="cuda:99").load_state_dict(fitted.state_dict())
    assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))


def test_global_state_is_left_alone():
    numpy_state, torch_state = np.random.get_state(), torch.get_rng_state()  # noqa: NPY002
    original, during = torch.get_num_threads(), []
    torch.set_num_threads(2)
    try:
        (model,) = fit_together(
            [EarliestClassifier(epochs=1, random_state=0)],
            [make_data(20)],
            on_epoch=lambda _: during.append(torch.get_num_threads()),
        )
        model.predict(make_data(20)[0])
        assert (during, torch.get_num_threads()) == ([1], 2)
    finally:
        torch.set_num_threads(original)
    assert torch.equal(torch.get_rng_state(), torch_state)
    np.testing.assert_equal(np.random.get_state(), numpy_state)  # noqa: NPY002


def test_training_does_not_depend_on_the_callers_grad_mode():
    models, datasets = brief([EarliestClassifier()]), [make_data(20)]
    with torch.no_grad():
        fit_together(models, datasets)
    assert_as_if_alone(models, datasets)


def test_an_interrupted_job_leaves_fitted_models_as_they_were():
    X, y = make_data(20)
    model = EarliestClassifier(epochs=2, random_state=0).fit(X, y)
    before = model.state_dict()

    def interrupt(fraction_done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_together([model], [make_data(30, n_classes=3)], on_epoch=interrupt)
    np.testing.assert_equal(model.state_dict(), before)


def test_wrong_pairings_are_refused():
    model, data = EarliestClassifier(), make_data(20)
    with pytest.raises(ValueError, match=r"\[\(X, y\)\] \* len\(models\)"):
        fit_together([model, clone(model)], [data])
    with pytest.raises(ValueError, match="got 0 pairs"):
        fit_together([model, clone(model)], data)
    with pytest.raises(ValueError, match="same object twice"):
        fit_together([model, model], [data, data])
    with pytest.raises(TypeError, match="LogisticRegression"):
        fit_together([LogisticRegression()], [data])
