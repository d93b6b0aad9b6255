"""`_lstm`'s recurrence and its gradient, compiled for a CPU.

PyTorch takes each step for the whole stack, and so mostly waits for memory. Here one model takes 16
series through all their steps, within the processor's cache. Shapes are as in `_lstm`, with K for
H + V + 1, and B a multiple of 16.
"""

from contextlib import suppress
from typing import Any

import numba
import numpy as np

from earliest_model._vectors import WIDTH, clip, full, load, power_of_two, store, total

_ROUNDER = 1.5 * 2**23  # A float32 of this size has no digits after the point.


@numba.njit(nogil=True)
def forward(weight: np.ndarray, x: np.ndarray, states: np.ndarray) -> None:
    """Fill `states` (T, M, H, B) from `weight` (M, 4H, K) and `x` (T, M, V, B)."""
    n_steps, n_models, n_units, n_series = states.shape
    inputs, gates, cells = _room(n_steps, n_units, weight.shape[2])
    for m in range(n_models):
        for b in range(0, n_series, WIDTH):
            _unroll(weight, x, m, b, inputs, gates, cells)
            for t in range(n_steps):
                for h in range(n_units):
                    store(states, (t, m, h, b), load(inputs, (t + 1, h)))


@numba.njit(nogil=True)
def backward(weight: np.ndarray, x: np.ndarray, d_states: np.ndarray, d_weight: np.ndarray) -> None:
    """Add to `d_weight`. To take the steps again is quicker than to fetch them from memory."""
    n_steps, n_models, n, n_series = d_states.shape
    inputs, gates, cells = _room(n_steps, n, weight.shape[2])
    d_cells = np.empty((n, WIDTH), np.float32)
    for m in range(n_models):
        for b in range(0, n_series, WIDTH):
            _unroll(weight, x, m, b, inputs, gates, cells)
            # Each step's gates are replaced by their gradients.
            for t in range(n_steps - 1, -1, -1):
                is_last = t == n_steps - 1
                for h in range(n):
                    d_hidden = load(d_states, (t, m, h, b))
                    for j in range(0 if is_last else n):
                        d_hidden += (
                            weight[m, j, h] * load(gates, (t + 1, j, 0))
                            + weight[m, n + j, h] * load(gates, (t + 1, j, 1))
                            + weight[m, 2 * n + j, h] * load(gates, (t + 1, j, 2))
                            + weight[m, 3 * n + j, h] * load(gates, (t + 1, j, 3))
                        )
                    i, f, g, o = _four(gates, t, h)
                    squashed = load(cells, (t + 1, h, 1))
                    d_cell = d_hidden * o * (1 - squashed * squashed)
                    d_cell += full(0) if is_last else load(d_cells, (h,))
                    store(gates, (t, h, 0), d_cell * g * i * (1 - i))
                    store(gates, (t, h, 1), d_cell * load(cells, (t, h, 0)) * f * (1 - f))
                    store(gates, (t, h, 2), d_cell * i * (1 - g * g))
                    store(gates, (t, h, 3), d_hidden * squashed * o * (1 - o))
                    store(d_cells, (h,), d_cell * f)
            for h in range(n):
                for k in range(weight.shape[2]):
                    i = f = g = o = full(0)
                    for t in range(n_steps):
                        seen, (d_i, d_f, d_g, d_o) = load(inputs, (t, k)), _four(gates, t, h)
                        i, f, g, o = i + d_i * seen, f + d_f * seen, g + d_g * seen, o + d_o * seen
                    d_weight[m, h, k] += total(i)
                    d_weight[m, n + h, k] += total(f)
                    d_weight[m, 2 * n + h, k] += total(g)
                    d_weight[m, 3 * n + h, k] += total(o)


@numba.njit
def _unroll(
    weight: np.ndarray,
    x: np.ndarray,
    m: int,
    b: int,
    inputs: np.ndarray,
    gates: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Model `m` on the series from `b` on (eq. 3.1 to 3.5)."""
    n = gates.shape[1]
    for t in range(len(x)):
        for v in range(x.shape[2]):
            store(inputs, (t, n + v), load(x, (t, m, v, b)))
        for h in range(n):
            i = f = g = o = full(0)
            for k in range(weight.shape[2]):
                seen = load(inputs, (t, k))
                i, f = i + weight[m, h, k] * seen, f + weight[m, n + h, k] * seen
                g, o = g + weight[m, 2 * n + h, k] * seen, o + weight[m, 3 * n + h, k] * seen
            i, f, g, o = _sigmoid(i), _sigmoid(f), 2 * _sigmoid(2 * g) - 1, _sigmoid(o)
            store(gates, (t, h, 0), i)
            store(gates, (t, h, 1), f)
            store(gates, (t, h, 2), g)
            store(gates, (t, h, 3), o)
            store(cells, (t + 1, h, 0), f * load(cells, (t, h, 0)) + i * g)
        for h in range(n):
            squashed = 2 * _sigmoid(2 * load(cells, (t + 1, h, 0))) - 1
            store(cells, (t + 1, h, 1), squashed)
            store(inputs, (t + 1, h), load(gates, (t, h, 3)) * squashed)


@numba.njit
def _room(n_steps: int, n_units: int, n_inputs: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each step's [hidden, x, 1], its gates, and the cell before it with that cell's tanh."""
    inputs = np.zeros((n_steps + 1, n_inputs, WIDTH), np.float32)
    for t in range(n_steps):
        store(inputs, (t, n_inputs - 1), full(1))
    gates = np.empty((n_steps, n_units, 4, WIDTH), np.float32)
    return inputs, gates, np.zeros((n_steps + 1, n_units, 2, WIDTH), np.float32)


@numba.njit(inline="always")
def _four(gates: np.ndarray, t: int, h: int) -> tuple[Any, Any, Any, Any]:
    first, second = load(gates, (t, h, 0)), load(gates, (t, h, 1))
    return first, second, load(gates, (t, h, 2)), load(gates, (t, h, 3))


@numba.njit(forceinline=True)
def _sigmoid(x: Any) -> Any:
    """With exp(-x) = 2^n exp(r). As |r| < 0.35, seven terms of Taylor's series fill a float32."""
    x = clip(x, -30, 30)
    n = (x * -1.4426950408889634 + _ROUNDER) - _ROUNDER
    r = n * -0.6931471805599453 - x
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return 1 / (1 + power_of_two(n) * series)


with suppress(RuntimeError):  # Where no folder can be written, each process compiles them anew.
    forward.enable_caching()
    backward.enable_caching()
