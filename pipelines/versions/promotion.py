"""Decide whether a new model takes the current one's place."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pipelines.evaluation import scores
from pipelines.evaluation.summary import cost
from pipelines.training.deployed import DeployedModel
from pipelines.training.predictor import Calls
from pipelines.validation.drift import Drift
from pipelines.versions.registry import Version

# Under another value of one of these, two models answer different questions.
_QUESTION = ("task", "count_resistant_cultures", "protocol", "hours", "min_age", "variables")
# Under another value of one of these, hardly a patient is known to be new to both models.
_PATIENTS = ("source", "schema", "seed")


@dataclass(frozen=True)
class Verdict:
    is_promoted: bool
    reason: str

    def standing(self, number: int, current: Version | None) -> str:
        if self.is_promoted or current is None:
            return f"Version {number} became the current model: {self.reason}"
        return (
            f"Version {number} was not promoted, and {current.number} stays current: {self.reason}"
        )


def measure(model: DeployedModel, stays: pd.DataFrame, hourly: pd.DataFrame) -> dict[str, float]:
    """`stays` holds both classes."""
    decision = model.decide(model.observe(stays, hourly))
    calls = Calls(
        model.setting, decision.labels, decision.probabilities[:, 1], decision.n_steps_seen
    )
    measured = scores.measure(calls, stays["label"].to_numpy(), model.hours)
    return {name: measured[name] for name in ("balanced_accuracy", "earliness", "auroc")}


def changed_settings(current: Version, settings: Mapping[str, Any]) -> list[str]:
    return [key for key in _PATIENTS + _QUESTION if current.settings.get(key) != settings.get(key)]


def is_same_question(current: Version, settings: Mapping[str, Any], source: str) -> bool:
    """Even if the source has moved, its values should then look as they did."""
    return current.source == source and not {*changed_settings(current, settings)} & {*_QUESTION}


def judge_without_scores(
    current: Version, settings: Mapping[str, Any], is_quick: bool, drift: Drift | None
) -> Verdict | None:
    """The verdict, unless it takes a comparison."""
    if blocks := [each.text for each in (drift.changes if drift else []) if each.blocks_promotion]:
        return Verdict(False, f"{' '.join(blocks)} See validation.html.")
    changed = changed_settings(current, settings)
    if is_quick and not current.is_quick and not (current.is_synthetic and changed):
        note = f" The study's {' and '.join(changed)} changed too." if changed else ""
        return Verdict(False, f"a quick run does not replace a full one.{note}")
    if changed:
        return Verdict(
            True,
            f"the study's {' and '.join(changed)} changed, so it was not compared with version "
            f"{current.number}.",
        )
    if current.is_quick and not is_quick:
        return Verdict(True, f"version {current.number} came from a quick run.")
    return None


def judge_by_scores(
    new: DeployedModel,
    old: DeployedModel,
    unseen: pd.DataFrame,
    hourly: pd.DataFrame,
    margin: float,
) -> Verdict:
    """`unseen` holds the stays of patients that neither model was trained or chosen on."""
    if unseen["label"].nunique() < 2:
        return Verdict(False, "too few patients are new to both models to compare them.")
    both = pd.DataFrame([measure(model, unseen, hourly) for model in (new, old)])
    new_cost, old_cost = cost(both, new.study.training.time_cost)
    is_no_worse = bool(new_cost <= old_cost + margin)
    # The report shows this beside the test split's size, and the difference may be a small cell.
    n_stays = max(10, round(len(unseen), -1))
    return Verdict(
        is_no_worse,
        f"on about {n_stays:,} stays that neither model had seen, its cost is {new_cost:.3f} "
        f"against {old_cost:.3f}, which is "
        f"{'no worse within' if is_no_worse else 'worse by more than'} the margin of {margin:g}.",
    )
