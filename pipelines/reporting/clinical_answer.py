"""A clinical study's answer in three sentences. It reads stored results and runs no model."""

from dataclasses import dataclass

import pandas as pd

from pipelines.build import Build
from pipelines.evaluation import alerts
from pipelines.evaluation.bootstrap import Estimate, resample
from pipelines.evaluation.disclosure import MIN_STAYS_SHOWN
from pipelines.reporting.formats import (
    WITHHELD,
    duration,
    headcount,
    interval,
    listed,
    number,
    percent,
)
from pipelines.reporting.wording import reported_task
from pipelines.training.deployed import DeployedModel


@dataclass(frozen=True)
class Measures:
    point: dict[str, Estimate | alerts.Range]
    contrast: alerts.Contrast
    """Each repeat's choice less its best fixed hour."""


@dataclass(frozen=True)
class Answer:
    build: Build
    model: DeployedModel
    chosen: pd.DataFrame
    """A row per repeat and test stay: the cohort's, with the chosen model's `call` and `hours`."""
    fixed: pd.DataFrame
    """The same for the best fixed hour."""
    certificates: pd.DataFrame
    measures: Measures | None
    """None if the test split has too few stays of a class."""

    @classmethod
    def of(cls, build: Build, model: DeployedModel) -> "Answer":
        paired = build.read("fixed_hour", build.trained).drop(columns="label")
        paired = paired.merge(build.read("cohort"), on="stay_id")
        chosen, fixed = (
            paired.assign(call=paired[f"{rule}_call"].astype(int), hours=paired[f"{rule}_hours"])
            for rule in ("adaptive", "fixed")
        )
        test, study, measures = chosen[chosen["repeat"] == 0], build.study, None
        if alerts.confusion(test).sum(axis=1).min() >= MIN_STAYS_SHOWN:
            measures = Measures(
                alerts.operating_point(test, resample(test["subject_id"], study.seed)),
                alerts.contrast(chosen, fixed, study.hours, build.training.time_cost, study.seed),
            )
        return cls(build, model, chosen, fixed, build.read("certificates", build.trained), measures)

    @property
    def test(self) -> pd.DataFrame:
        """The deployed model's test stays."""
        return self.chosen[self.chosen["repeat"] == 0]

    @property
    def certificate(self) -> pd.Series:
        """Of the bound over all stays."""
        return self.certificates[~self.certificates["per_class"]].iloc[0]

    @property
    def size_warning(self) -> str | None:
        if self.measures:
            return None
        return (
            f"The test set is too small to mean anything. It has {headcount(len(self.test))} "
            f"stays, and fewer than {MIN_STAYS_SHOWN} in one class, so the results on it are "
            f"withheld. They take a cohort with about {10 * MIN_STAYS_SHOWN} stays in each class."
        )

    @property
    def sentences(self) -> list[str]:
        return [self._operating_point(), self._verdict(), self._guarantee()]

    def _operating_point(self) -> str:
        outcome, model = reported_task(self.build).outcome, f"deployed model ({self.model.title})"
        if not self.measures:
            return f"This study cannot say how early or how well its {model} calls {outcome}."
        point = self.measures.point
        titles = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV"}
        rates = [f"{title} {percent(point[name])}" for name, title in titles.items()]
        rates += [f"{percent(point['alerts'], unit='')} alerts per 100 stays"]
        shown = [rate for rate in rates if WITHHELD not in rate]
        how_well = f"with {listed(shown)}" if shown else "but they are too few to show how well"
        return (
            f"On {len(self.test):,} test stays, the {model} calls {outcome} after "
            f"{duration(self.test['hours'].mean())} of {self.model.hours} on average, {how_well}."
        )

    def _verdict(self) -> str:
        if not self.measures:
            return "Nor can it say whether adaptive halting beats the best fixed hour."
        if self.chosen.groupby("repeat")["hours"].nunique().max() == 1:
            return (
                "Adaptive halting does not beat the best fixed hour: the rule that was chosen "
                "calls every stay at the same hour."
            )
        cost, n_repeats = self.measures.contrast.cost, self.measures.contrast.n_repeats
        if cost.high < 0:
            verdict = "beats"
        else:
            verdict = "does not clearly beat" if cost.value < 0 else "does not beat"
        return (
            f"Adaptive halting {verdict} the best fixed hour: "
            f"{f'over {n_repeats} repeats, ' if n_repeats > 1 else ''}it changes the cost "
            f"(class-balanced error + {self.build.training.time_cost:g} × earliness) by "
            f"{number(cost.value, 3, '+')} (95% interval {interval(cost, 3, sign='+')})."
        )

    def _guarantee(self) -> str:
        rule = self.certificate
        if not rule["is_certified"]:
            return f"No early rule is certified, because {rule['reason'].split('because ', 1)[-1]}"
        return (
            f"Under a certified rule you can decide after "
            f"{duration(rule['earliness'] * self.model.hours)} on average and, with "
            f"{100 * rule['confidence']:g}% confidence, lose at most {100 * rule['max_loss']:g} "
            "points of accuracy against waiting for the full window."
        )
