"""The layers of figure 3.1: an embedding, a recurrent cell, and linear heads on its state.

This is their form in training. In a stack, every weight of `_weights` has one more, leading axis:
the M models. Shapes are as in `_lstm`.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import torch
from torch import Tensor

from earliest_model import _gru, _lstm

Stack = Mapping[str, Tensor]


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


def encode(stack: Stack, x: Tensor) -> Tensor:
    """The states S_t (T, M, H, B) of standardised series (T, M, V, B)."""
    return (_gru if "gru.bias" in stack else _lstm).unroll(gate_weight(stack), x)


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
