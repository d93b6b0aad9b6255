"""The thesis's comparison: EARLIEST against fixed hours at the same earliness."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from pipelines.cohort.splits import HELD_OUT_SHARE, TEST
from pipelines.evaluation.call_performance import halting_spans
from pipelines.evaluation.disclosure import Disclosure
from pipelines.protocols.curves import class_curves
from pipelines.protocols.evaluator import DEPLOYED, Experiment, RepeatResult, Tables, gathered
from pipelines.protocols.options import Option, Options
from pipelines.protocols.window import WindowEvaluator
from pipelines.runtime.progress import Progress


class ThesisEvaluator(WindowEvaluator):
    def choose(self, options: Options) -> dict[str, Option]:
        named, time_cost = self.study.training.deploy, self.study.training.time_cost
        favourite = options.named(named or "optimal_stopping", "time_cost", time_cost)
        rivals = options.where(lambda option: named in (None, option.family))
        return {DEPLOYED: options.choose(favourite, rivals)}

    def notes(self, options: Options, chosen: Option) -> Tables:
        test = options.experiment.splits[TEST]
        stays = pd.DataFrame({"label": test.labels, "patient": test.patients})
        halts = [
            stays.assign(lam=each.setting.value, hours=each.calls[TEST].hours)
            for each in options.where(lambda option: option.family == "earliest")
        ]
        return {"halts": pd.concat(halts)}

    def describe(
        self,
        experiment: Experiment,
        deployed: RepeatResult,
        results: list[RepeatResult],
        tables: Tables,
        progress: Progress,
    ) -> Tables:
        found = super().describe(experiment, deployed, results, tables, progress)
        found["class_curves"] = class_curves(experiment)
        if "models" not in tables:
            return found
        metrics = self.metrics_to_average(results)
        chosen = metrics.merge(found["choices"].query("model == 'earliest'"))
        lead = gain(chosen, metrics[metrics["model"] == "lstm_fh"])
        margin = np.nan if lead.margin is None else lead.margin
        halts = [
            halting_spans(
                own["hours"].to_numpy(),
                Disclosure(own["patient"].to_numpy(), self.study.min_cell),
                self.study.hours,
            ).assign(lam=own["lam"].iloc[0], label=own["label"].iloc[0])
            for _, own in gathered(results, "halts").groupby(["lam", "label"])
        ]
        interval = {"value": lead.mean, "low": lead.mean - margin, "high": lead.mean + margin}
        return found | {
            "earliest_gain": pd.DataFrame([interval]),
            "earliest_halts": pd.concat(halts),
        }


@dataclass(frozen=True)
class Difference:
    mean: float
    margin: float | None
    """Half of a 95% interval. One repeat gives none."""


def gain(
    adaptive: pd.DataFrame,
    fixed: pd.DataFrame,
    overlap: float = HELD_OUT_SHARE / (1 - 2 * HELD_OUT_SHARE),
) -> Difference:
    """The gain in accuracy of each repeat's point over its own curve, at equal earliness."""
    gains = []
    for _, point in adaptive.iterrows():
        curve = fixed[fixed["repeat"] == point["repeat"]].sort_values("earliness")
        rival = np.interp(point["earliness"], curve["earliness"], curve["accuracy"])
        gains.append(point["accuracy"] - rival)
    n = len(gains)
    if n == 1:
        return Difference(gains[0], None)
    # Repeats share training patients, so the variance of their mean is widened by the ratio of
    # test to training sizes (Nadeau and Bengio's correction).
    variance = np.var(gains, ddof=1) * (1 / n + overlap)
    return Difference(float(np.mean(gains)), stats.t.ppf(0.975, n - 1) * math.sqrt(variance))
