"""The stacked network and its optimiser against torch's own."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.testing import assert_close

from earliest_model import LstmFhClassifier
from earliest_model._network import encode
from earliest_model._training import rmsprop
from earliest_model._weights import weight_shapes

T, M, V, H, B = 5, 3, 2, 4, 7


def randn(*shape, seed):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


def reference_states(weights, x, cell="lstm"):
    """(T, B, V) to (T, B, H), through `torch.nn.LSTM` or `torch.nn.GRU`."""
    embedded = x @ weights["embedding.weight"].T + weights["embedding.bias"]
    bias = weights[f"{cell}.bias"]
    if cell == "lstm":
        module, on_input, on_hidden = torch.nn.LSTM(H, H), bias, torch.zeros_like(bias)
    else:
        module, on_input = torch.nn.GRU(H, H), bias[: 3 * H]
        on_hidden = torch.cat([bias.new_zeros(2 * H), bias[3 * H :]])
    parameters = {
        "weight_ih_l0": weights[f"{cell}.input_weight"],
        "weight_hh_l0": weights[f"{cell}.recurrent_weight"],
        "bias_ih_l0": on_input,
        "bias_hh_l0": on_hidden,
    }
    return torch.func.functional_call(module.double(), parameters, embedded)[0]


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_states_and_gradients_match_torchs_own(cell):
    stack = {
        name: randn(M, *shape, seed=seed).requires_grad_()
        for seed, (name, shape) in enumerate(weight_shapes(cell, V, H, heads={}).items())
    }
    x, upstream = randn(T, M, V, B, seed=10), randn(T, M, H, B, seed=11)
    actual = encode(stack, x)
    expected = torch.stack(
        [
            reference_states({k: w[m] for k, w in stack.items()}, x[:, m].mT, cell).mT
            for m in range(M)
        ],
        dim=1,
    )
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(s, [*stack.values()], upstream) for s in (actual, expected)))


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_the_stored_state_means_what_the_guide_says(cell):
    X = randn(20, T, V, seed=0).numpy() * 10 + 80
    model = LstmFhClassifier(cell=cell, hidden_size=H, epochs=5, learning_rate=0.05, random_state=0)
    state = model.fit(X, np.arange(20) % 3).state_dict()
    weights = {name: torch.from_numpy(array).double() for name, array in state.items()}

    x = (torch.from_numpy(X) - weights["input.mean"]) / weights["input.scale"]
    states = reference_states(weights, x.transpose(0, 1), cell).transpose(0, 1)
    logits = states @ weights["discriminator.weight"].T + weights["discriminator.bias"]
    assert_allclose(model.predict_proba_path(X), logits.softmax(dim=2).numpy(), atol=1e-12)


def test_rmsprop_matches_torch():
    ours, theirs, mean_square = randn(M, 6, seed=0), randn(M, 6, seed=0), torch.zeros(M, 6).double()
    optimiser = torch.optim.RMSprop([theirs], lr=0.01)
    for gradient in randn(4, M, 6, seed=1):
        theirs.grad = gradient
        optimiser.step()
        rmsprop(ours, gradient, mean_square, 0.01)
    assert_close(ours, theirs)
