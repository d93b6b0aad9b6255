"""Train the alarm's recurrent network, on batches of stays of like length."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.special import logit
from torch import nn

from pipelines.features.feature_set import STEPS_PER_UNIT
from pipelines.features.time_series import TimeSeries
from pipelines.models.learner import Examples
from pipelines.models.model import State

_READ, _HIDDEN = 64, 32
_HORIZONS = (1, 2, 4)
"""In the study's horizons. The first is the risk, and the others give it more to learn from."""
_NEGATIVES_PER_ONSET = 3
_HOURS_PER_BATCH, _LEAST_BATCHES = 2500, 30
_MOST_HOURS_PER_EPOCH = 1_000_000
_DROPOUT = 0.25


class Network(nn.Module):
    centre: torch.Tensor

    def __init__(
        self, centre: np.ndarray, rates: np.ndarray, size: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.register_buffer("centre", torch.from_numpy(centre))
        self.read = nn.Linear(len(centre), _READ)
        self.lstm = nn.LSTM(_READ, size, batch_first=True)
        self.risk = nn.Linear(size + _READ, len(_HORIZONS))
        # Folds train in threads, which must not share the global generator.
        for weights in self.parameters():
            bound = weights.shape[1] ** -0.5 if weights.ndim == 2 else 0
            nn.init.uniform_(weights, -bound, bound, generator)
        self.risk.bias.data = torch.from_numpy(logit(rates)).float()

    def forward(self, features: torch.Tensor, kept: torch.Tensor | float = 1) -> torch.Tensor:
        """(stays, hours, horizons) of log-odds."""
        seen = self.read((features / STEPS_PER_UNIT - self.centre) * kept).relu()
        return self.risk(torch.cat([self.lstm(seen)[0], seen], dim=2))


def train_network(examples: Examples) -> State:
    split, is_used, centre = examples.split, examples.is_used, examples.centre()
    device, own = examples.arguments["device"], examples.tuned
    targets = split.leads[:, None] < split.horizon * np.array(_HORIZONS)
    rng, dropout = np.random.default_rng(examples.seed), own.get("dropout", _DROPOUT)
    batches, weights = epoch_batches(examples, targets[:, -1], rng)
    rates = (targets[is_used].sum(axis=0) + 0.5) / (is_used.sum() + 1)
    size, generator = int(own.get("hidden_size", _HIDDEN)), torch.Generator()
    network = Network(centre, rates, size, generator.manual_seed(examples.seed))

    def loss(batch: np.ndarray) -> torch.Tensor:
        rows, is_inside = padded_rows(split.series, batch)
        table = examples.inputs.features_of(rows)
        # A feature is dropped for a whole stay, or its next hour would stand in for it.
        kept = (rng.random((len(batch), 1, len(centre))) > dropout) / (1 - dropout)
        features, mask, wanted, weight = (
            torch.from_numpy(each).to(device, torch.float32)
            for each in (table, kept, targets[rows], weights[rows] * is_inside)
        )
        return nn.functional.binary_cross_entropy_with_logits(
            network(features, mask), wanted, weight[..., None], reduction="sum"
        )

    rate, decay = own.get("learning_rate", 0.003), own.get("weight_decay", 0.3)
    minimise(network.to(device), map(loss, batches), len(batches), rate, decay)
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def minimise(
    network: nn.Module, losses: Iterator[torch.Tensor], n_steps: int, rate: float, decay: float
) -> None:
    """Each of `losses` is a sum over a batch's hours, and is worked out after the step before."""
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=n_steps + 9)
    for loss in losses:
        optimiser.zero_grad()
        (loss / _HOURS_PER_BATCH).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()


def epoch_batches(
    examples: Examples, targets: np.ndarray, rng: np.random.Generator
) -> tuple[list[np.ndarray], np.ndarray]:
    """The stays of each step, and each row's weight.

    An epoch has every positive stay, and a new draw of the others, which weigh more for it. If
    that is very many hours, it has a share of both.
    """
    series, is_used = examples.split.series, examples.is_used
    stays = np.flatnonzero(np.logical_or.reduceat(is_used, series.starts))
    is_positive = np.logical_or.reduceat(targets, series.starts)
    share = min(1, max(1000, _NEGATIVES_PER_ONSET * is_positive[stays].sum()) / len(stays))
    chances = np.where(is_positive[stays], 1, share)
    chances *= min(1, _MOST_HOURS_PER_EPOCH / (chances @ series.lengths[stays]))
    batches = [
        batch
        for _ in range(examples.arguments["risk_epochs"])
        for batch in _batches(series, stays[rng.random(len(stays)) < chances], rng)
    ]
    return batches, is_used * series.each_hour(
        np.where(is_positive, 1, 1 / share).astype(np.float32)
    )


def padded_rows(series: TimeSeries, stays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(stays, the longest one's hours): the rows, and whether each is inside its stay."""
    hours = np.arange(series.lengths[stays].max())
    is_inside = hours < series.lengths[stays, None]
    return (series.starts[stays, None] + hours) * is_inside, is_inside


def _batches(
    series: TimeSeries, stays: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Lengths are alike only roughly, since a record's length may go with its outcome."""
    lengths = series.lengths[stays]
    order = np.argsort(np.log(lengths) + rng.normal(0, 0.5, len(stays)))
    size = max(1, min(_HOURS_PER_BATCH, lengths.sum() // _LEAST_BATCHES))
    cuts = np.flatnonzero(np.diff(lengths[order].cumsum() // size)) + 1
    batches = np.split(stays[order], cuts)
    return (batches[index] for index in rng.permutation(len(batches)))
