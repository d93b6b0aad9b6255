"""The figures and tables of a report under the clinical protocol."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pipelines.build import Build
from pipelines.evaluation import alerts, groups
from pipelines.evaluation.bootstrap import N_RESAMPLES
from pipelines.evaluation.evidence import Evidence, gather, titles_of_traits
from pipelines.evaluation.summary import Summary
from pipelines.progress import Progress
from pipelines.reporting import clinical_figures
from pipelines.reporting.clinical_answer import Answer
from pipelines.reporting.model_figures import trade_off_figure
from pipelines.training.deployed import DeployedModel


def clinical_contents(
    build: Build,
    model: DeployedModel,
    summary: Summary,
    cohort: pd.DataFrame,
    hourly: pd.DataFrame,
    progress: Progress,
) -> tuple[dict[str, Figure], dict[str, Any]]:
    answer = Answer.of(build, model)
    test, shows_spread = answer.test, alerts.may_show_spread(answer.chosen)
    figures, evidence = {}, None
    if answer.measures:
        evidence = gather(model, test, hourly, build.study.seed, progress)
        figures = _figures(evidence)
    if shows_spread:
        figures["trade_off"] = trade_off_figure(summary.curves, model.hours, banded=())
    return figures, {
        "answer": answer.sentences,
        "size_warning": answer.size_warning,
        "measures": answer.measures,
        "evidence": evidence,
        "n_test": len(test),
        "n_test_positive": test["label"].sum(),
        "n_resamples": N_RESAMPLES,
        "is_timed": cohort["hours_to_outcome"].notna().any(),
        "shows_spread": shows_spread,
        "by_repeat": alerts.rates_by_repeat(answer.chosen),
        "fixed_hours": answer.fixed.groupby("repeat")["hours"].mean().mean(),
        "certificates": answer.certificates.to_dict("records"),
        "lost": alerts.share(round(answer.certificate["loss"] * len(test)), len(test)),
        "left_out": groups.pooled_attrition(build.read("attrition")),
        "baseline": groups.baseline(cohort, hourly),
        "trait_titles": list(dict.fromkeys(titles_of_traits(model))),
    }


def _figures(evidence: Evidence) -> dict[str, Figure]:
    prevalence = evidence.prevalence
    figures = {
        "by_hour": clinical_figures.by_hour_figure(evidence.aurocs, evidence.auprcs, prevalence)
    }
    if len(evidence.halting) > 1:
        figures["halting"] = clinical_figures.halting_figure(evidence.halting)
    if len(evidence.calibration.bins) > 1:
        figures["calibration"] = clinical_figures.calibration_figure(evidence.calibration)
    if len(evidence.thresholds) > 1:
        figures["decision"] = clinical_figures.decision_figure(
            evidence.thresholds, evidence.benefit, evidence.benefit_at_call, prevalence
        )
    return figures
