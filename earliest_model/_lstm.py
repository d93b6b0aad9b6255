"""The LSTM recurrence (eq. 3.1 to 3.5) for a stack of independent models.

Shapes: T timesteps, M models, V variables, H hidden units, B series in a batch. The batch is the
last axis, so each gate of a model is one contiguous block. Gates are in the order of
`torch.nn.LSTM`: input, forget, candidate, output.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from earliest_model import _lstm_kernel
from earliest_model._vectors import WIDTH


class Step(NamedTuple):
    """What one timestep computes. `hidden` and `cell` go on; the rest is for the gradient."""

    hidden: Tensor  # (M, H, B)
    cell: Tensor  # (M, H, B)
    squashed_cell: Tensor  # (M, H, B)
    gates: Tensor  # (M, 4H, B)
    inputs: Tensor  # (M, H + V + 1, B)


def step(weight: Tensor, x: Tensor, hidden: Tensor, cell: Tensor) -> Step:
    """Advance by one timestep `x` (M, V, B). `weight` (M, 4H, H + V + 1) acts on [hidden, x, 1]."""
    inputs = torch.cat([hidden, x, torch.ones_like(x[:, :1])], dim=1)
    gates = torch.bmm(weight, inputs)
    i, f, g, o = gates.chunk(4, dim=1)
    # tanh(a) = 2 sigmoid(2a) - 1, which torch computes three times faster on a CPU.
    g.add_(g)
    gates.sigmoid_()
    g.add_(g).sub_(1)
    cell = (f * cell).addcmul_(i, g)
    squashed_cell = (cell + cell).sigmoid_().mul_(2).sub_(1)
    return Step(o * squashed_cell, cell, squashed_cell, gates, inputs)


def unroll(weight: Tensor, x: Tensor) -> Tensor:
    """Hidden states (T, M, H, B) of `x` (T, M, V, B), differentiable in `weight` only."""
    if weight.device.type != "cpu" or weight.dtype != torch.float32:
        return _Unroll.apply(weight, x)
    if missing := -x.shape[-1] % WIDTH:
        return _Compiled.apply(weight, pad(x, (0, missing)))[..., :-missing]
    return _Compiled.apply(weight, x)


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weight: Tensor, x: Tensor) -> Tensor:
        ctx.arrays = weight.detach().contiguous().numpy(), x.contiguous().numpy()
        states = x.new_empty(len(x), len(weight), weight.shape[1] // 4, x.shape[-1])
        _lstm_kernel.forward(*ctx.arrays, states.numpy())
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, None]:
        d_weight = d_states.new_zeros(ctx.arrays[0].shape)
        _lstm_kernel.backward(*ctx.arrays, d_states.contiguous().numpy(), d_weight.numpy())
        return d_weight, None


class _Unroll(torch.autograd.Function):
    """Backpropagation through time, written out so that each step reuses the same buffers."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, x: Tensor) -> Tensor:
        hidden = cell = x.new_zeros(len(weight), weight.shape[1] // 4, x.shape[-1])
        ctx.steps = []
        for x_t in x.contiguous():
            ctx.steps.append(step(weight, x_t, hidden, cell))
            hidden, cell = ctx.steps[-1][:2]
        ctx.save_for_backward(weight)
        return torch.stack([s.hidden for s in ctx.steps])

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor, None]:
        (weight,) = ctx.saved_tensors
        steps: list[Step] = ctx.steps
        through_sigmoid = torch.ops.aten.sigmoid_backward.grad_input  # d * y * (1 - y), in one pass
        through_tanh = torch.ops.aten.tanh_backward.grad_input  # d * (1 - y * y)

        recurrent = weight[:, :, : d_states.shape[2]].mT.contiguous()  # (M, H, 4H)
        d_weight = torch.zeros_like(weight)
        d_cell = torch.zeros_like(steps[0].cell)
        d_gates = torch.zeros_like(steps[0].gates)
        d_i, d_f, d_g, d_o = d_gates.chunk(4, dim=1)
        for t, now in reversed(list(enumerate(steps))):
            i, f, g, o = now.gates.chunk(4, dim=1)
            d_hidden = torch.baddbmm(d_states[t], recurrent, d_gates)
            through_sigmoid(d_hidden * now.squashed_cell, o, grad_input=d_o)
            d_cell += through_tanh(d_hidden.mul_(o), now.squashed_cell, grad_input=d_hidden)
            through_sigmoid(d_cell * g, i, grad_input=d_i)
            through_sigmoid(d_cell * (steps[t - 1].cell if t else 0), f, grad_input=d_f)
            through_tanh(d_cell * i, g, grad_input=d_g)
            d_cell *= f
            d_weight.baddbmm_(d_gates, now.inputs.mT)
        return d_weight, None
