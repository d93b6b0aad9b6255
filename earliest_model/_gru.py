"""The GRU recurrence for a stack of independent models, as `torch.nn.GRU` computes it.

Shapes are as in `_lstm`. The gates are reset, update, and the candidate's two halves: one from the
input, and one from the hidden state, which the reset gate scales.
"""

import torch
from torch import Tensor


def split_candidate(on_hidden: Tensor, on_input: Tensor) -> tuple[Tensor, Tensor]:
    """Widen both weights from (M, 3H, ...) to (M, 4H, ...), so that one product gives all gates."""
    reset, update, candidate = on_hidden.chunk(3, dim=1)
    return (
        torch.cat([reset, update, torch.zeros_like(candidate), candidate], dim=1),
        torch.cat([on_input, torch.zeros_like(on_input[:, : candidate.shape[1]])], dim=1),
    )


def step(weight: Tensor, x: Tensor, hidden: Tensor) -> Tensor:
    """The hidden state after one more timestep."""
    inputs = torch.cat([hidden, x, torch.ones_like(x[:, :1])], dim=1)
    reset, update, from_input, from_hidden = torch.bmm(weight, inputs).chunk(4, dim=1)
    candidate = from_input.addcmul(reset.sigmoid(), from_hidden).tanh()
    return candidate.lerp(hidden, update.sigmoid())


def unroll(weight: Tensor, x: Tensor) -> Tensor:
    """Hidden states (T, M, H, B) of `x` (T, M, V, B)."""
    states = [x.new_zeros(len(weight), weight.shape[1] // 4, x.shape[-1])]
    for x_t in x.contiguous():
        states.append(step(weight, x_t, states[-1]))
    return torch.stack(states[1:])
