"""All that a clinical report measures of the deployed model, on its own test split."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipelines.evaluation import alerts, groups, risk_quality
from pipelines.evaluation.bootstrap import Estimate, resample
from pipelines.evaluation.disclosure import MIN_STAYS_SHOWN
from pipelines.evaluation.importance import affordable_stays, importances
from pipelines.progress import Progress, portion
from pipelines.training.deployed import DeployedModel


@dataclass(frozen=True)
class Evidence:
    prevalence: float
    aurocs: list[Estimate]
    auprcs: list[Estimate]
    """After each hour."""
    lead_times: np.ndarray | None
    halting: dict[tuple[int, int], float]
    calibration: risk_quality.Calibration
    calibration_at_call: risk_quality.Calibration
    thresholds: np.ndarray
    benefit: list[Estimate]
    benefit_at_call: list[Estimate] | None
    """None if it would give away a small count of the calls."""
    subgroups: dict[str, dict[str, groups.Subgroup]]
    importances: dict[str, Estimate]
    n_permuted: int


def titles_of_traits(model: DeployedModel) -> list[str]:
    """One for each trait, so `sex=female` and `sex=male` share theirs."""
    return [groups.GROUPINGS[trait.partition("=")[0]] for trait in model.preparation.traits]


def gather(
    model: DeployedModel, stays: pd.DataFrame, hourly: pd.DataFrame, seed: int, progress: Progress
) -> Evidence:
    """`stays` are the cohort's test stays, with the model's `call` and the `hours` that it saw.

    A figure that is neither by hour nor at the call is of the risk after the full window.
    """
    observed = model.observe(stays, hourly)
    labels, weights = stays["label"].to_numpy(bool), resample(stays["subject_id"], seed)
    risks = model.risks(observed)
    at_end, at_call = risks[:, -1], risks[np.arange(len(stays)), stays["hours"] - 1]
    by_hour = [risk_quality.auroc_and_auprc(each, labels, weights) for each in risks.T]
    thresholds = risk_quality.decision_thresholds(at_end, labels)
    has_small_cell = alerts.confusion(stays).min() < MIN_STAYS_SHOWN
    progress(0.2)

    def benefit_of(risk: np.ndarray) -> list[Estimate]:
        return list(map(Estimate.of, risk_quality.net_benefit(risk, labels, weights, thresholds)))

    columns = [*model.preparation.variables, *titles_of_traits(model)]
    rows = affordable_stays(labels, model.hours, len(columns), seed)
    return Evidence(
        prevalence=float(labels.mean()),
        aurocs=[Estimate.of(auroc) for auroc, _ in by_hour],
        auprcs=[Estimate.of(auprc) for _, auprc in by_hour],
        lead_times=alerts.lead_times(stays),
        halting=alerts.halting_spans(stays, model.hours),
        calibration=risk_quality.calibration(at_end, labels, weights),
        calibration_at_call=risk_quality.calibration(at_call, labels, weights),
        thresholds=thresholds,
        benefit=benefit_of(at_end),
        benefit_at_call=None if has_small_cell else benefit_of(at_call),
        subgroups={
            title: groups.subgroups(stays, column, at_end, weights)
            for column, title in groups.GROUPINGS.items()
            if stays[column].notna().any()
        },
        importances=importances(
            lambda values: model.risks(values)[:, -1],
            observed[rows],
            columns,
            stays.iloc[rows],
            seed,
            portion(progress, 0.2, 0.8, 1),
        ),
        n_permuted=len(rows),
    )
