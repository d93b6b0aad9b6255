"""What the two stopping classifiers reach, with their default settings.

    python benchmarks/stopping.py ucr FOLDER   # a data set's UCR files, and test-rows.json
    python benchmarks/stopping.py length
    python benchmarks/stopping.py certified
    python benchmarks/stopping.py rare

The last two wrap the exact posterior of a simulation, so they measure the rules alone.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from scipy.special import expit, logit
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator

from earliest_model import CertifiedStoppingClassifier, OptimalStoppingClassifier, fit_together
from pipelines.reproduction.earliest.ucr import read_archive

PREVALENCE = 0.14
BALANCED = {"miss_cost": 0.5 / PREVALENCE, "false_alarm_cost": 0.5 / (1 - PREVALENCE)}


class GivenPath(BaseEstimator):
    """A risk model whose input already is its probabilities."""

    def predict_proba_path(self, X: np.ndarray) -> np.ndarray:
        return X


GIVEN = FrozenEstimator(GivenPath())


def risk_paths(
    n: int, rng: np.random.Generator, n_steps: int = 10, prevalence: float = 0.5
) -> tuple[np.ndarray, np.ndarray]:
    """The exact posterior after each step of evidence that reaches an AUROC of 0.92 at the end."""
    y = (rng.random(n) < prevalence).astype(int)
    shift = 2 / np.sqrt(n_steps)
    evidence = rng.normal(shift * (y[:, None] - 0.5), size=(n, n_steps))
    p = expit(logit(prevalence) + shift * evidence.cumsum(axis=1))
    return np.stack([1 - p, p], axis=2), y


def calibrations(model: CertifiedStoppingClassifier, n_cases: int, prevalence: float) -> np.ndarray:
    """For each of 200 calibrations, the loss that is bounded and the earliness, on new cases."""
    rng = np.random.default_rng(0)
    paths, y = risk_paths(20_000, rng, prevalence=prevalence)
    is_right_in_the_end = (paths[:, -1] * [model.false_alarm_cost, model.miss_cost]).argmax(1) == y
    groups = [y == 0, y == 1] if model.per_class else [y >= 0]
    results = []
    for _ in range(200):
        decision = model.fit(*risk_paths(n_cases, rng, prevalence=prevalence)).decide(paths)
        is_lost = is_right_in_the_end & (decision.labels != y)
        loss = max(is_lost[group].mean() for group in groups)
        results.append([loss, decision.n_steps_seen.mean() / paths.shape[1]])
    return np.array(results).T


def costs_against_fixed(n_cases: int, n_steps: int, seed: int) -> tuple[float, float]:
    """Class-balanced cost at time_cost 0.1 of the rule, and of the best fixed step in hindsight."""
    rng = np.random.default_rng(seed)
    model = OptimalStoppingClassifier(GIVEN, 0.1, **BALANCED)
    model.fit(*risk_paths(n_cases, rng, n_steps, PREVALENCE))
    paths, y = risk_paths(20_000, rng, n_steps, PREVALENCE)
    is_wrong = (paths[:, :, 1] > PREVALENCE) != y[:, None]
    weight = np.where(y, model.miss_cost, model.false_alarm_cost)
    cost = is_wrong * weight[:, None] + 0.1 * np.arange(1, n_steps + 1) / n_steps
    return cost[np.arange(len(y)), model.decide(paths).n_steps_seen - 1].mean(), cost.mean(0).min()


def certified() -> None:
    plain = CertifiedStoppingClassifier(GIVEN)
    per_class = clone(plain).set_params(max_loss=0.05, per_class=True, **BALANCED)
    print("cases  per_class  max_loss  broken of 200  mean loss  earliness")
    for model, n_cases, prevalence in [
        (plain, 100, 0.5),
        (plain, 500, 0.5),
        (plain, 2000, 0.5),
        (per_class, 2000, PREVALENCE),
    ]:
        loss, earliness = calibrations(model, n_cases, prevalence)
        print(
            f"{n_cases:5} {model.per_class!s:>10} {model.max_loss:9} "
            f"{np.sum(loss > model.max_loss):14} {loss.mean():10.3f} {earliness.mean():10.2f}"
        )


def rare() -> None:
    print("cases  steps   rule  fixed")
    for n_cases, n_steps in (500, 10), (3000, 10), (500, 48), (3000, 48):
        costs = np.mean([costs_against_fixed(n_cases, n_steps, seed) for seed in range(5)], axis=0)
        print(f"{n_cases:5} {n_steps:6} {costs[0]:6.3f} {costs[1]:6.3f}")


def ucr(folder: Path, time_costs: tuple[float, ...] = (0.1, 0.25, 0.5, 1.0)) -> np.ndarray:
    """The cost (splits, time costs) on each split's test rows, having trained on all others."""
    archive = read_archive([folder])
    X, y = archive.X, archive.y
    tests = json.loads((folder / "test-rows.json").read_text())
    models = [OptimalStoppingClassifier(random_state=seed) for seed in range(len(tests))]
    started = time.process_time()
    fit_together(models, [(np.delete(X, rows, axis=0), np.delete(y, rows)) for rows in tests])
    print(f"{(time.process_time() - started) / len(tests):.0f} CPU seconds a fit")
    costs = np.empty((len(tests), len(time_costs)))
    for split, column in np.ndindex(costs.shape):
        rows, c = tests[split], time_costs[column]
        decision = models[split].set_params(time_cost=c).decide(X[rows])
        errors = decision.labels != y[rows]
        costs[split, column] = np.mean(errors + c * decision.n_steps_seen / X.shape[1])
    print("time_cost", *(f"{c:6}" for c in time_costs), "  mean")
    print("cost     ", *(f"{cost:6.3f}" for cost in [*costs.mean(axis=0), costs.mean()]))
    return costs


def length() -> None:
    """A fit's time on 100 random walks of ten classes, as they grow longer."""
    rng, y = np.random.default_rng(0), np.arange(100) % 10
    print(" steps  CPU seconds")
    for n_steps in 1000, 4000, 16_000:
        X = rng.normal(0.01 * y[:, None], size=(len(y), n_steps)).cumsum(axis=1)
        started = time.process_time()
        OptimalStoppingClassifier(random_state=0).fit(X, y)
        print(f"{n_steps:6} {time.process_time() - started:12.1f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Benchmark the stopping classifiers.")
    commands = parser.add_subparsers(required=True)
    for benchmark in certified, rare, ucr, length:
        commands.add_parser(benchmark.__name__).set_defaults(run=benchmark)
    commands.choices["ucr"].add_argument("folder", type=Path)
    arguments = vars(parser.parse_args())
    arguments.pop("run")(**arguments)
