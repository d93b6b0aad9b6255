"""Run a study's models on the validation and test splits, and choose each repeat's best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pipelines.dataset.series import Series
from pipelines.dataset.splits import TEST, VALIDATION
from pipelines.evaluation.choice import Option, choose
from pipelines.evaluation.scores import measure
from pipelines.evaluation.summary import cost
from pipelines.progress import Progress
from pipelines.study import Study
from pipelines.training.deployed import DeployedModel
from pipelines.training.families import FAMILIES, Candidate, Model, deployable
from pipelines.training.parallel import run_jobs
from pipelines.training.predictor import Calls, Predictor
from pipelines.training.risk import RiskModel

Tables = dict[str, pd.DataFrame]


def evaluate(
    fitted: Mapping[str, Sequence[Candidate]],
    series: Series,
    study: Study,
    is_synthetic: bool,
    progress: Progress,
) -> tuple[Tables, DeployedModel]:
    """`scores` and `halting`; under the clinical protocol also `fixed_hour` and `certificates`."""
    jobs = [
        partial(_evaluate_repeat, _of_repeat(fitted, repeat), series, study, repeat)
        for repeat in series.repeats
    ]
    repeats, choices = zip(*run_jobs(jobs, progress), strict=True)
    tables = {
        name: pd.concat([each[name] for each in repeats if name in each]) for name in repeats[0]
    }
    order = {name: place for place, name in enumerate(fitted)}
    tables["scores"] = tables["scores"].sort_values(
        "model", key=lambda names: names.map(order), kind="stable", ignore_index=True
    )
    tables["halting"] = (
        tables["halting"].groupby(["setting", "label", "hours"], sort=False).sum().reset_index()
    )
    (family, setting), model = choices[0]
    study = study.model_copy(update={"source": "withheld", "database_schema": None})
    title, preparation = FAMILIES[family].title, series.preparation(0)
    return tables, DeployedModel(
        family, title, setting, series.hours, preparation, study, is_synthetic, model
    )


def _of_repeat(fitted: Mapping[str, Sequence[Candidate]], repeat: int) -> list[tuple[str, Model]]:
    return [(name, each.model) for name in fitted for each in fitted[name] if each.repeat == repeat]


def _evaluate_repeat(
    models: Sequence[tuple[str, Model]],
    series: Series,
    study: Study,
    repeat: int,
    progress: Progress,
) -> tuple[Tables, tuple[Option, Model]]:
    held_out = _HeldOut.of(models, series, study, repeat, progress)
    chosen = held_out.best()
    tables = {"scores": held_out.scores(), "halting": held_out.halting()}
    if study.is_clinical:
        tables["fixed_hour"] = held_out.against_fixed_hour(chosen)
        if repeat == 0:
            tables["certificates"] = held_out.certificates(chosen)
    return tables, (chosen, held_out.models[chosen])


@dataclass(frozen=True)
class _HeldOut:
    """Every call that one repeat's models make on its held-out splits."""

    series: Series
    study: Study
    repeat: int
    models: dict[Option, Model]
    calls: dict[str, dict[Option, Calls]]

    @classmethod
    def of(
        cls,
        models: Sequence[tuple[str, Model]],
        series: Series,
        study: Study,
        repeat: int,
        progress: Progress,
    ) -> "_HeldOut":
        own = cls(series, study, repeat, {}, {VALIDATION: {}, TEST: {}})
        for index, (family, model) in enumerate(models):
            progress(index / len(models))
            predictor = Predictor(model, series.preparation(repeat))
            settings = predictor.settings(series.hours, study.training.time_cost)
            own.models.update({Option(family, setting): model for setting in settings})
            for split, found in own.calls.items():
                for calls in predictor.calls(series.part(repeat, split)[0], settings):
                    found[Option(family, calls.setting)] = calls
        return own

    def scores(self) -> pd.DataFrame:
        """One row per model, setting and split."""
        scores = pd.DataFrame(
            {"model": option.family, "setting": option.setting, "repeat": self.repeat}
            | measure(calls, self._labels(split), self.series.hours)
            | {"rule": calls.rule, "split": split}
            for split in self.calls
            for option, calls in self.calls[split].items()
        )
        return scores.assign(cost=cost(scores, self.study.training.time_cost))

    def halting(self) -> pd.DataFrame:
        """One row per λ and test stay: when EARLIEST called it."""
        stays = pd.DataFrame({"label": self._labels(TEST), "n_stays": 1})
        return pd.concat(
            stays.assign(setting=option.setting, hours=calls.n_steps_seen)
            for option, calls in self.calls[TEST].items()
            if option.family == "earliest"
        )

    def best(self) -> Option:
        families = deployable(self.study.is_clinical)
        favourite = Option(families[0], f"time_cost={self.study.training.time_cost}")
        return self._choose([each for each in self.models if each.family in families], favourite)

    def against_fixed_hour(self, chosen: Option) -> pd.DataFrame:
        """The fixed hour is chosen as carefully as the adaptive rule, or it would be a straw man.

        The favourite is the chosen risk model, at the hour that was cheapest out of fold.
        """
        hours = np.arange(1, self.series.hours + 1)
        costs = self._risk_model(chosen).errors_ + self._cost_per_hour * hours
        test = self.calls[TEST]
        rival = self._choose(
            [option for option, calls in test.items() if calls.rule == "fixed"],
            Option(chosen.family, f"halt_step={hours[costs.argmin()]}"),
        )
        return pd.DataFrame(
            {
                "repeat": self.repeat,
                "stay_id": self.series.stay_ids[self.series.rows[self.repeat, TEST]],
                "label": self._labels(TEST),
                "adaptive_call": test[chosen].labels,
                "adaptive_hours": test[chosen].n_steps_seen,
                "fixed_call": test[rival].labels,
                "fixed_hours": test[rival].n_steps_seen,
            }
        )

    def certificates(self, chosen: Option) -> pd.DataFrame:
        """The chosen risk model's certified rules, and how they did on the test split."""
        model, labels, hours = self._risk_model(chosen), self._labels(TEST), self.series.hours
        at_end = self.calls[TEST][Option(chosen.family, f"halt_step={hours}")]
        patients = self.series.patients[self.series.rows[self.repeat, VALIDATION]]
        rows = []
        for per_class, name in enumerate(["max_loss", "max_class_loss"]):
            rule = model.certified_rule(bool(per_class))
            calls = self.calls[TEST][Option(chosen.family, f"{name}={model.max_loss}")]
            is_lost = (at_end.labels == labels) & (calls.labels != labels)
            scores = measure(calls, labels, hours)
            rows.append(
                {
                    "per_class": rule.per_class,
                    "max_loss": rule.max_loss,
                    "confidence": self.study.training.confidence,
                    "is_certified": rule.certified_,
                    "reason": rule.reason_,
                    "n_calibration": len(np.unique(patients)),
                    "earliness": scores["earliness"],
                    "loss": pd.Series(is_lost).groupby(labels * per_class).mean().max(),
                    "balanced_accuracy": scores["balanced_accuracy"],
                }
            )
        return pd.DataFrame(rows)

    @property
    def _cost_per_hour(self) -> float:
        return self.study.training.time_cost / self.series.hours

    def _choose(self, options: Sequence[Option], favourite: Option) -> Option:
        calls = {option: self.calls[VALIDATION][option] for option in options}
        return choose(calls, favourite, self._labels(VALIDATION), self._cost_per_hour)

    def _labels(self, split: str) -> np.ndarray:
        return self.series.labels[self.series.rows[self.repeat, split]]

    def _risk_model(self, option: Option) -> RiskModel:
        model = self.models[option]
        assert isinstance(model, RiskModel), "Only risk models are deployed under this protocol."
        return model
