"""Search a learner's settings with Optuna, on one fold of the training split."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path

from pipelines.models.learner import Range
from pipelines.runtime.files import write_text
from pipelines.runtime.progress import Progress

Settings = dict[str, float]
_RANDOM_TRIALS = 5
"""After these, each trial is suggested from the earlier ones by Parzen estimators (TPE)."""


def search(
    space: Mapping[str, Range],
    loss: Callable[[Settings], float],
    n_trials: int,
    seed: int,
    record: Path | None,
    progress: Progress,
) -> Settings:
    """The best of so many trials, or nothing if the defaults are as good.

    `record` keeps the finished trials. Each trial depends only on those, so a search that was
    killed goes on to the same end.
    """
    done = json.loads(record.read_text()) if record and record.exists() else []
    while len(done) <= n_trials:
        settings = _suggested(space, done[1:], seed) if done else {}
        done.append((settings, loss(settings)))
        if record:
            write_text(record, json.dumps(done))
        progress(len(done) / (n_trials + 1))
    return min(done, key=lambda trial: trial[1])[0]


def _suggested(
    space: Mapping[str, Range], done: list[tuple[Settings, float]], seed: int
) -> Settings:
    import optuna  # Only a study that tunes waits for it.
    from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    ranges: dict[str, BaseDistribution] = {
        name: IntDistribution(low, int(high), log=True)
        if isinstance(low, int)
        else FloatDistribution(low, high, log=True)
        for name, (low, high) in space.items()
    }
    own_seed = (seed + len(done)) % 2**32
    sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=own_seed)
    study = optuna.create_study(sampler=sampler)
    study.add_trials(
        optuna.trial.create_trial(params=settings, distributions=ranges, value=loss)
        for settings, loss in done
    )
    return study.ask(ranges).params
