"""The losses against slow, exact versions."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.testing import assert_close

from earliest_model._losses import (
    Batch,
    earliest_loss,
    fixed_step_loss,
    monotone_loss,
    sample_episode,
)

T, H = 4, 3
N_EPISODES = 50_000
# An even grid in place of random numbers: the average over episodes is then a quadrature.
NOISE = ((torch.arange(N_EPISODES).double() + 0.5) / N_EPISODES)[None]
EXPLORING, GREEDY = 0.0, torch.inf  # training progress at which epsilon is 1, and 0


def one_series():
    """A stack of one model, and states at which class 0 is called wrong, right, wrong, right."""
    rng = np.random.default_rng(0)
    states = torch.from_numpy(rng.normal(size=(T, H)))
    states[:, 0] = torch.tensor([-1.0, 2.0, -0.5, 1.0])
    weights = {
        "discriminator.weight": np.array([[1.0, 0, 0], [0, 0, 0]]),
        "discriminator.bias": np.zeros(2),
        "controller.weight": rng.normal(size=(1, H)) / 2,
        "controller.bias": np.array([-0.5]),
        "baseline.weight": rng.normal(size=(1, H)),
        "baseline.bias": np.array([0.3]),
    }
    return {k: torch.from_numpy(w)[None].requires_grad_() for k, w in weights.items()}, states


def batch_of(states, setting, progress=GREEDY):
    """The one series, once for each value of NOISE."""
    return Batch(
        states[:, None, :, None].expand(-1, -1, -1, N_EPISODES),
        torch.zeros(1, N_EPISODES, dtype=torch.long),
        torch.full((1, N_EPISODES), T),
        torch.tensor([[setting]]).double(),
        torch.tensor([[progress]]).double(),
        NOISE,
    )


def linear(stack, name, states):
    return (states @ stack[f"{name}.weight"][0].T + stack[f"{name}.bias"][0])[:, 0]


def halting_distribution(p):
    """P(halt at t) and P(reach t), step by step. The last step always halts."""
    reach = [torch.tensor(1.0).double()]
    for t in range(T - 1):
        reach.append(reach[-1] * (1 - p[t]))
    return torch.stack([*(reach[t] * p[t] for t in range(T - 1)), reach[-1]]), torch.stack(reach)


@pytest.mark.parametrize("lam", [0.0, 0.1])
@pytest.mark.parametrize(("progress", "epsilon"), [(GREEDY, 0.0), (1 / 3, 0.1), (EXPLORING, 1.0)])
def test_reinforce_estimates_the_exact_gradient(lam, progress, epsilon):
    stack, states = one_series()
    controller = [stack["controller.weight"], stack["controller.bias"]]
    loss = earliest_loss(stack, batch_of(states, lam, progress)).mean()

    # The gradient for the controller's own p, at the p that exploration makes it act with.
    p = linear(stack, "controller", states).sigmoid()
    acted = (1 - epsilon) * p + epsilon / torch.arange(T, 0, -1)
    halt, reach = halting_distribution(p + (acted - p).detach())
    expected_reward = halt @ torch.tensor([-1.0, 1, -1, 1]).double()
    exact = -expected_reward + lam * (reach.detach() * -p.log())[:-1].sum()

    estimate, truth = (torch.autograd.grad(value, controller) for value in (loss, exact))
    assert truth[0].abs().max() > 0.05
    assert_close(estimate, truth, atol=1e-3, rtol=0)


def test_the_baseline_regresses_on_the_reward():
    stack, states = one_series()
    loss = earliest_loss(stack, batch_of(states, 0.1)).mean()
    halt, _ = halting_distribution(linear(stack, "controller", states).sigmoid())
    baseline = linear(stack, "baseline", states)
    exact = sum(
        halt[last] * (reward - baseline[: min(last + 1, T - 1)]).square().sum()
        for last, reward in enumerate([-1, 1, -1, 1])
    )
    gradients = (torch.autograd.grad(value, stack["baseline.weight"]) for value in (loss, exact))
    assert_close(*gradients, atol=1e-3, rtol=0)


def test_only_the_cross_entropy_reaches_the_lstm():
    stack, states = one_series()
    states.requires_grad_()
    loss = earliest_loss(stack, batch_of(states, 0.1)).mean()
    halt, _ = halting_distribution(linear(stack, "controller", states).sigmoid().detach())
    exact = halt @ -states[:, 0].sigmoid().log()
    assert_close(*(torch.autograd.grad(v, states) for v in (loss, exact)), atol=1e-3, rtol=0)


def test_exploration_halts_equally_often_at_every_step():
    episode = sample_episode(
        torch.full((T - 1, 1, 1), 5.0), torch.ones(1, 1), NOISE, torch.tensor([[T]])
    )
    assert_allclose(np.bincount(episode.last[0]) / N_EPISODES, 1 / T, atol=1e-3)


def test_baseline_losses_by_hand():
    stack, states = one_series()
    p = states[:, 0].sigmoid()  # the best is at step 2, and both later steps fall below it
    assert_close(fixed_step_loss(stack, batch_of(states, 3))[0, 0], -p[2].log())
    expected = (-p.log().sum() + 2 * ((p[1] - p[2]) + (p[1] - p[3]))) / T
    assert_close(monotone_loss(stack, batch_of(states, 2))[0, 0], expected)
