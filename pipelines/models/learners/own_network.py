"""A user's PyTorch module, from (stays, hours, features) to log-odds for (stays, hours)."""

from functools import cached_property
from typing import Self

import numpy as np
import torch
from scipy.special import logit
from torch import nn

from pipelines.features.feature_set import STEPS_PER_UNIT, Inputs
from pipelines.models.learner import Examples, Learner
from pipelines.models.learners.lstm_training import epoch_batches, minimise, padded_rows
from pipelines.models.model import State
from pipelines.models.own import FACTORY, factory_in
from pipelines.runtime.errors import UserError
from pipelines.runtime.plug_ins import called, loaded

_WEIGHTS = "weights."
_HOURS_AT_ONCE = 20_000


class OwnNetwork(Learner):
    """Its weights are stored, and its code is not."""

    @classmethod
    def fit(cls, examples: Examples) -> Self:
        factory, device = examples.arguments["factory"], examples.arguments["device"]
        targets, is_used, centre = examples.targets, examples.is_used, examples.centre()
        start = logit((targets[is_used].sum() + 0.5) / (is_used.sum() + 1))
        batches, weights = epoch_batches(examples, targets, np.random.default_rng(examples.seed))

        def loss(batch: np.ndarray) -> torch.Tensor:
            rows, is_inside = padded_rows(examples.split.series, batch)
            table = examples.inputs.features_of(rows)
            features, wanted, weight = (
                torch.from_numpy(each).to(device, torch.float32)
                for each in (
                    table / STEPS_PER_UNIT - centre, targets[rows], weights[rows] * is_inside,
                )
            )  # fmt: skip
            return nn.functional.binary_cross_entropy_with_logits(
                start + module(features), wanted, weight, reduction="sum"
            )

        with torch.random.fork_rng([]):
            torch.manual_seed(examples.seed)
            module = checked_module(factory, len(centre)).to(device).train()
            with called(factory):
                minimise(module, map(loss, batches), len(batches), 0.003, 0.01)
        _require_causal(factory, module.cpu(), len(centre))  # Weights of 0 may have hidden it.
        state = {_WEIGHTS + name: each.numpy() for name, each in module.state_dict().items()}
        return cls(
            state
            | {FACTORY: np.frombuffer(factory.encode(), np.uint8), "centre": centre}
            | {"start": np.array(start), "example": _run(factory, module, _example(len(centre)))}
        )

    def log_odds(self, inputs: Inputs, memory: State) -> np.ndarray:
        found = np.empty(len(inputs.features))
        for group in inputs.series.groups(_HOURS_AT_ONCE):
            rows, is_inside = padded_rows(inputs.series, group)
            features = inputs.features[rows] / STEPS_PER_UNIT - self.state["centre"]
            found[rows[is_inside]] = _run(factory_in(self.state), self._module, features)[is_inside]
        return self.state["start"] + found

    @cached_property
    def _module(self) -> nn.Module:
        factory, n_features = factory_in(self.state), len(self.state["centre"])
        with torch.random.fork_rng([]):
            module = _built(factory, n_features)
        weights = {
            name.removeprefix(_WEIGHTS): torch.tensor(array)
            for name, array in self.state.items()
            if name.startswith(_WEIGHTS)
        }
        try:
            module.load_state_dict(weights)
        except RuntimeError:
            pass
        else:
            if _is_close(_run(factory, module, _example(n_features)), self.state["example"]):
                return module
        raise UserError(
            f"{factory} has changed since the model was trained. Restore it, or train again."
        )


def checked_module(factory: str, n_features: int) -> nn.Module:
    _require_causal(factory, module := _built(factory, n_features), n_features)
    return module


def _built(factory: str, n_features: int) -> nn.Module:
    make = loaded(factory)
    with called(factory):
        module = make(n_features=n_features)
    if not (isinstance(module, nn.Module) and [*module.parameters()]):
        raise UserError(f"{factory} takes n_features, so it must return a PyTorch module to train.")
    return module


def _example(n_features: int) -> np.ndarray:
    return np.sin(np.arange(3 * 24 * n_features) ** 2).reshape(3, 24, -1)


def _run(factory: str, module: nn.Module, features: np.ndarray) -> np.ndarray:
    with called(factory), torch.no_grad():
        found = module.eval()(torch.tensor(features, dtype=torch.float32))
    if getattr(found, "shape", None) != features.shape[:2]:
        raise UserError(
            f"The module from {factory} must turn (stays, hours, features) into log-odds of the "
            f"shape (stays, hours). It gave {tuple(getattr(found, 'shape', ())) or 'no tensor'} "
            f"for {features.shape}."
        )
    if not found.isfinite().all():
        raise UserError(f"The module from {factory} gave log-odds that are not finite.")
    return found.numpy()


def _require_causal(factory: str, module: nn.Module, n_features: int) -> None:
    features = _example(n_features)
    whole = _run(factory, module, features)
    if not _is_close(_run(factory, module, features[-1:]), whole[-1:]):
        raise UserError(
            f"The module from {factory} gives a stay log-odds that change with the other stays, or "
            "from one call to the next. Does its recurrent layer have batch_first=True?"
        )
    for hour in 1, 5, 23:
        rewritten = np.concatenate([features[:, :hour], 3 - 2 * features[:, hour:]], axis=1)
        for changed in rewritten, features[:, :hour]:
            if not _is_close(_run(factory, module, changed)[:, :hour], whole[:, :hour]):
                raise UserError(
                    f"The module from {factory} looks into the future: later hours change its "
                    "log-odds. Give attention a causal mask, and let no layer run backward in time."
                )


def _is_close(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, 1e-4, 1e-5)
