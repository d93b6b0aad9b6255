"""The fast, stacked EARLIEST against the plain module that follows the thesis."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from earliest_model._losses import FINAL_EXPLORATION, Batch, earliest_loss
from earliest_model._network import encode
from earliest_model._weights import weight_shapes
from earliest_model.reference import Earliest

T, V, H, B, LAM = 6, 2, 4, 24, 0.05
CELL = {"lstm.weight_ih": "lstm.input_weight", "lstm.weight_hh": "lstm.recurrent_weight"}
CELL |= dict.fromkeys(["lstm.bias_ih", "lstm.bias_hh"], "lstm.bias")


@pytest.mark.parametrize("progress", [0.0, 0.3, 1.0])
def test_losses_and_gradients_agree(progress):
    rng = np.random.default_rng(0)
    shapes = weight_shapes("lstm", V, H, {"discriminator": 3, "controller": 1, "baseline": 1})
    weights = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    x, labels = torch.tensor(rng.normal(size=(B, T, V))), torch.tensor(rng.integers(3, size=B))
    lengths, noise = torch.tensor(rng.integers(1, T + 1, B)), torch.tensor(rng.random(B))

    stack = {name: torch.tensor(each)[None].requires_grad_() for name, each in weights.items()}
    settings = (torch.tensor([[each]], dtype=torch.float64) for each in (LAM, progress))
    states = encode(stack, x.permute(1, 2, 0)[:, None])
    fast = earliest_loss(stack, Batch(states, labels[None], lengths[None], *settings, noise[None]))[
        0
    ]

    plain = Earliest.from_state(weights)
    episodes = [
        plain(x[b, : lengths[b]], FINAL_EXPLORATION**progress, noise[b].item()) for b in range(B)
    ]
    slow = torch.stack([plain.loss(each, labels[b].item(), LAM) for b, each in enumerate(episodes)])
    assert len({len(each.actions) for each in episodes}) > 2
    assert_close(fast, slow)
    fast.sum().backward()
    slow.sum().backward()
    for name, parameter in plain.named_parameters():
        assert_close(stack[CELL.get(name, name)].grad[0], parameter.grad, msg=name)
