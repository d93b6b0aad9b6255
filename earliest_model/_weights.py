"""A network's weights. They are named arrays, and the names are part of the stored format."""

from collections.abc import Mapping

import numpy as np

from earliest_model._data import Shapes

N_GATES = {"lstm": 4, "gru": 3}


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
