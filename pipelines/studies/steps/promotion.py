"""Decide whether a new model takes the current one's place."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pipelines.config.study import Study
from pipelines.storage.versions import Version
from pipelines.validation.drift import Drift

# Under another value of one of these, two models answer different questions.
_QUESTION = (
    "task",
    "label",
    "first_of",
    "follow_up_days",
    "cohort",
    "own_variables",
    "concepts",
    "count_resistant_cultures",
    "count_screening_swabs",
    "protocol",
    "hours",
    "horizon",
    "min_age",
    "variables",
    "use_treatments",
)
# Under another value of one of these, hardly a patient is known to be new to both models.
_PATIENTS = ("source", "sources", "schema", "seed", "split", "test_on")


@dataclass(frozen=True)
class Decision:
    is_promoted: bool
    reason: str

    def standing(self, number: int, current: Version | None) -> str:
        if self.is_promoted:
            return f"Version {number} became the current model: {self.reason}"
        if current is None:
            return f"Version {number} was not promoted: {self.reason}"
        return (
            f"Version {number} was not promoted, and {current.number} stays current: {self.reason}"
        )


def changed_settings(current: Version, settings: Mapping[str, Any]) -> list[str]:
    # A version that is older than a setting had its default.
    before = Study(task="any").model_dump() | current.settings
    return [key for key in _PATIENTS + _QUESTION if before[key] != settings.get(key)]


def is_same_question(current: Version, settings: Mapping[str, Any], source: str) -> bool:
    """Even if the source has moved, its values should then look as they did."""
    return current.source == source and not {*changed_settings(current, settings)} & {*_QUESTION}


def judge_without_scores(
    current: Version, settings: Mapping[str, Any], is_quick: bool, drift: Drift | None
) -> Decision | None:
    """Decide on promotion from drift and settings alone, or return None if scores are needed."""
    if blocks := [each.text for each in (drift.changes if drift else []) if each.blocks_promotion]:
        return Decision(False, f"{' '.join(blocks)} See validation.html.")
    changed = changed_settings(current, settings)
    if is_quick and not current.is_quick and not (current.is_synthetic and changed):
        note = f" The study's {' and '.join(changed)} changed too." if changed else ""
        return Decision(False, f"a quick run does not replace a full one.{note}")
    if changed:
        return Decision(
            True,
            f"the study's {' and '.join(changed)} changed, so it was not compared with version "
            f"{current.number}.",
        )
    if current.is_quick and not is_quick:
        return Decision(True, f"version {current.number} came from a quick run.")
    return None


def judge_by_costs(new: float, old: float, n_stays: int, margin: float) -> Decision:
    """Decide on promotion from the two models' costs, on patients that neither has seen."""
    is_no_worse = bool(new <= old + margin)
    # The report shows this beside the test split's size, and the difference may be a small cell.
    return Decision(
        is_no_worse,
        f"on about {max(10, round(n_stays, -1)):,} stays that neither model had seen, its cost is "
        f"{new:.3f} against {old:.3f}, which is "
        f"{'no worse within' if is_no_worse else 'worse by more than'} the margin of {margin:g}.",
    )
