"""The layers of figure 3.1: an embedding, a recurrent cell, and linear heads on its state.

A model's weights are named arrays, and the names are part of the stored format. In a stack, every
weight has one more, leading axis: the M models. Shapes are as in `_lstm`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType

import numpy as np
import torch
from torch import Tensor

from earliest_model import _gru, _lstm
from earliest_model._data import Shapes

N_GATES = {"lstm": 4, "gru": 3}

Stack = Mapping[str, Tensor]


def weight_shapes(cell: str, n_inputs: int, hidden_size: int, heads: Mapping[str, int]) -> Shapes:
    """The shape of each weight of one model. `heads` gives each head's number of outputs."""
    shapes: Shapes = {
        "embedding.weight": (hidden_size, n_inputs),
        "embedding.bias": (hidden_size,),
        f"{cell}.input_weight": (N_GATES[cell] * hidden_size, hidden_size),
        f"{cell}.recurrent_weight": (N_GATES[cell] * hidden_size, hidden_size),
        f"{cell}.bias": (4 * hidden_size,),  # a GRU's candidate has two
    }
    for name, n_outputs in heads.items():
        shapes |= {f"{name}.weight": (n_outputs, hidden_size), f"{name}.bias": (n_outputs,)}
    return shapes


def initial_weights(cell: str, shapes: Shapes, rng: np.random.Generator) -> dict[str, np.ndarray]:
    weights = {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}
    # Heads start at zero: RMSProp's steps are so small that a short training would not undo noise.
    for name in ("embedding.weight", f"{cell}.input_weight", f"{cell}.recurrent_weight"):
        bound = shapes[name][1] ** -0.5
        weights[name][:] = rng.uniform(-bound, bound, shapes[name])
    # Open forget gates, or a GRU's update gates, carry early evidence to the end.
    weights[f"{cell}.bias"].reshape(4, -1)[1] = 1
    return weights


def gate_weight(stack: Stack) -> Tensor:
    """The one matrix (M, 4H, H + V + 1) that takes [hidden, x, 1] to the cell's gates.

    The embedding is linear, so it is multiplied into the weights once, not into every timestep.
    """
    embedding = torch.cat([stack["embedding.weight"], stack["embedding.bias"][..., None]], dim=2)
    cell = "gru" if "gru.bias" in stack else "lstm"
    on_hidden = stack[f"{cell}.recurrent_weight"]
    on_input = stack[f"{cell}.input_weight"] @ embedding
    if cell == "gru":
        on_hidden, on_input = _gru.split_candidate(on_hidden, on_input)
    bias = on_input[..., -1:] + stack[f"{cell}.bias"][..., None]
    return torch.cat([on_hidden, on_input[..., :-1], bias], dim=2)


def recurrence(stack: Stack) -> ModuleType:
    """The module that has this stack's `advance` and `unroll`."""
    return _gru if "gru.bias" in stack else _lstm


def encode(stack: Stack, x: Tensor) -> Tensor:
    """The states S_t (T, M, H, B) of standardised series (T, M, V, B)."""
    return recurrence(stack).unroll(gate_weight(stack), x)


def head(stack: Stack, states: Tensor, *names: str) -> Tensor:
    """Apply linear heads in one product: (..., M, H, B) to (..., M, their outputs, B)."""
    weight, bias = (torch.cat([stack[f"{n}.{k}"] for n in names], 1) for k in ("weight", "bias"))
    return weight @ states + bias[..., None]


@contextmanager
def one_thread() -> Iterator[None]:
    """At these sizes more threads gain nothing, and on a busy machine they cost a great deal."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_threads)
