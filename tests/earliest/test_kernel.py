"""The compiled LSTM against PyTorch's own arithmetic, which a graphics card runs."""

import pytest
import torch

from earliest_model import _lstm


@pytest.mark.parametrize(
    ("n_steps", "n_models", "n_variables", "n_units", "n_series", "scale"),
    [(10, 3, 5, 10, 32, 0.5), (1, 1, 1, 1, 1, 0.5), (7, 2, 40, 3, 19, 0.2), (4, 2, 2, 5, 16, 30)],
)
def test_its_states_and_gradient_are_pytorchs(
    n_steps, n_models, n_variables, n_units, n_series, scale
):
    def drawn(*shape):
        return torch.randn(shape, generator=generator)

    generator = torch.Generator().manual_seed(0)
    weight = scale * drawn(n_models, 4 * n_units, n_units + n_variables + 1)
    x, pull = (drawn(n_steps, n_models, n, n_series) for n in (n_variables, n_units))
    found = []
    for kind in torch.float32, torch.float64:  # Only the first is compiled.
        own = weight.to(kind).requires_grad_()
        states = _lstm.unroll(own, x.to(kind))
        found.append((states, *torch.autograd.grad((states * pull).sum(), own)))
    for compiled, exact in zip(*found, strict=True):
        torch.testing.assert_close(compiled.double(), exact, atol=2e-4 * max(1, scale), rtol=1e-4)
