"""The figures and tables of a report under the thesis's protocol."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from calchas_model import CalchasClassifier
from pipelines.build import Build
from pipelines.evaluation.curves import ClassCurves, class_curves
from pipelines.evaluation.summary import Summary
from pipelines.reporting import model_figures, wording
from pipelines.reporting.data_figures import coverage_figure
from pipelines.training.deployed import DeployedModel
from pipelines.training.families import FAMILIES
from pipelines.training.store import load_models

_MAX_PANELS = 11


def thesis_contents(
    build: Build, model: DeployedModel, summary: Summary, cohort: pd.DataFrame, hourly: pd.DataFrame
) -> tuple[dict[str, Figure], dict[str, Any]]:
    task, hours = wording.reported_task(build), build.study.hours
    curves = {
        name: _curves(build, name)
        for name in summary.operating_points.index
        if FAMILIES[name].estimator is CalchasClassifier
    }
    figures = {
        "trade_off": model_figures.trade_off_figure(summary.curves, hours),
        "halting": model_figures.halting_figure(build.read("halting", build.trained), hours, task),
        "coverage": coverage_figure(hourly, len(cohort), hours),
    }
    variables = model.preparation.variables
    drawn = sorted(hourly["variable"].value_counts().index[:_MAX_PANELS])
    for name, classes in curves.items():
        if classes:
            figures[name] = model_figures.class_curves_figure(classes, variables, drawn, task)
    sizes = build.read("splits").groupby(["split", "repeat"]).size()
    return figures, {
        "answer": wording.answer(summary, task, hours),
        "size_warning": wording.size_warning(summary),
        "curves": curves,
        "max_panels": _MAX_PANELS,
        "split_sizes": sizes.groupby("split").median(),
    }


def _curves(build: Build, family: str) -> list[ClassCurves]:
    path = build.need(build.trained / f"{family}_models.safetensors")
    calchas = load_models(path, FAMILIES[family])[0].model
    assert isinstance(calchas, CalchasClassifier)
    return class_curves(calchas.disjuncts_)
