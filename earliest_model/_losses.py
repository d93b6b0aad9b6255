"""What each network minimises. Every loss is (M, B): a value for each model and series.

Shapes are as in `_lstm`, with C classes.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from earliest_model._network import Stack, head

FINAL_EXPLORATION = 0.001  # epsilon falls exponentially from 1 to this


class Batch(NamedTuple):
    states: Tensor  # (T, M, H, B)
    labels: Tensor  # (M, B), class indices
    lengths: Tensor  # (M, B), the steps of each series that are not padding
    setting: Tensor  # (M, 1), each model's own lam, halt_step or penalty
    progress: Tensor  # (M, 1), the share of each model's training that is done
    noise: Tensor  # (M, B), uniform on [0, 1), from each model's own generator


def fixed_step_loss(stack: Stack, batch: Batch) -> Tensor:
    """LSTM-FH: cross-entropy at the halting step, or at the last of a shorter series."""
    last = torch.minimum(batch.setting.long(), batch.lengths) - 1
    logits = head(stack, _at(batch.states, last), "discriminator")
    return -_log_likelihood(logits, batch.labels)


def monotone_loss(stack: Stack, batch: Batch) -> Tensor:
    """LSTM-s: cross-entropy at each step, and a penalty for losing confidence in the true class."""
    log_p = _log_likelihood(head(stack, batch.states, "discriminator"), batch.labels)  # (T, M, B)
    p = log_p.exp()
    # The best so far is a target. With a gradient, the penalty would be met by starting worse.
    best = p.detach().cummax(dim=0).values
    return _mean_over_steps(batch.setting * (best - p).relu() - log_p, batch.lengths)


def risk_loss(stack: Stack, batch: Batch) -> Tensor:
    """Cross-entropy at each step, which the true probabilities minimise."""
    log_p = _log_likelihood(head(stack, batch.states, "discriminator"), batch.labels)
    return -_mean_over_steps(log_p, batch.lengths)


def earliest_loss(stack: Stack, batch: Batch) -> Tensor:
    """EARLIEST: eq. 3.14 on one sampled episode a series, and the baseline's squared error."""
    # The last step halts whatever the controller says, so it holds no decision.
    observed = batch.states.detach()[:-1]  # (T - 1, M, H, B)
    halt_logits, baseline = head(stack, observed, "controller", "baseline").unbind(2)  # eq. 3.6
    epsilon = FINAL_EXPLORATION**batch.progress
    episode = sample_episode(halt_logits.detach(), epsilon, batch.noise, batch.lengths)

    logits = head(stack, _at(batch.states, episode.last), "discriminator")  # (M, C, B), eq. 3.8
    reward = torch.where(logits.detach().max(dim=1).indices == batch.labels, 1.0, -1.0)
    advantage = reward - baseline

    controller = reinforce(halt_logits, episode, advantage.detach())  # eq. 3.13
    lateness = -logsigmoid(halt_logits)
    per_step = controller + batch.setting * lateness + advantage.square()
    return (per_step * episode.reached).sum(dim=0) - _log_likelihood(logits, batch.labels)


LOSSES: dict[str, Callable[[Stack, Batch], Tensor]] = {
    "fixed step": fixed_step_loss,
    "monotone": monotone_loss,
    "risk": risk_loss,
    "earliest": earliest_loss,
}


class Episode(NamedTuple):
    last: Tensor  # (M, B), index of the halting step
    reached: Tensor  # (T - 1, M, B), 1 where the controller was asked, then 0
    waited: Tensor  # (T - 1, M, B), 1 before that step, then 0
    hazard: Tensor  # (T - 1, M, B), the probability of halting that the actions were drawn with


def sample_episode(halt_logits: Tensor, epsilon: Tensor, noise: Tensor, lengths: Tensor) -> Episode:
    """Draw where each series halts under the epsilon-greedy policy (eq. 3.7)."""
    # A random action halts with probability 1 / (steps left), which makes every halting step
    # equally likely. A fair coin would show the discriminator step 10 once in 512 series.
    steps_left = _steps_left(lengths, halt_logits)
    has_choice = (steps_left - 1).clamp_(0, 1)  # a series's last step halts it
    hazard = torch.addcdiv((1 - epsilon) * halt_logits.sigmoid(), epsilon, steps_left.clamp_(min=1))
    # Inverting the survival function equals a Bernoulli draw at every step, with one number.
    waited = ((1 - hazard).cumprod(dim=0) > noise) * has_choice
    reached = torch.cat([torch.ones_like(noise)[None], waited])[:-1] * has_choice
    return Episode(waited.sum(dim=0).long(), reached, waited, hazard)


def reinforce(halt_logits: Tensor, episode: Episode, advantage: Tensor) -> Tensor:
    """Terms (T - 1, M, B) whose gradient, over the steps reached, estimates that of -E[reward].

    An action's probability under the controller is divided by the probability that it was drawn
    with. Without exploration the two are equal, and the gradient is that of log pi(a_t | S_t).
    """
    chosen = (episode.waited - halt_logits.sigmoid()).abs()  # 1 - p for a wait, p for a halt
    drawn = (episode.waited - episode.hazard).abs().clamp(min=1e-12)
    return chosen * (-advantage / drawn)


def _steps_left(lengths: Tensor, like: Tensor) -> Tensor:
    """(T, M, B): the steps from each timestep to the series's end, that one included."""
    steps = torch.arange(len(like), dtype=like.dtype, device=like.device)
    return lengths.to(like.dtype) - steps[:, None, None]


def _mean_over_steps(values: Tensor, lengths: Tensor) -> Tensor:
    return (values * _steps_left(lengths, values).clamp_(0, 1)).sum(dim=0) / lengths


def _at(states: Tensor, index: Tensor) -> Tensor:
    """Each series's state (M, H, B) at its own timestep `index` (M, B)."""
    return states.gather(0, index[None, :, None].expand(1, *states.shape[1:]))[0]


def _log_likelihood(logits: Tensor, labels: Tensor) -> Tensor:
    """The true class's log probability (eq. 3.10): (..., M, C, B) to (..., M, B)."""
    index = labels[:, None].expand(*logits.shape[:-2], 1, -1)
    return logits.log_softmax(dim=-2).gather(-2, index).squeeze(-2)
