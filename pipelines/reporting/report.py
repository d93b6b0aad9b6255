"""report.html: a study's answer, and how it was reached."""

import platform
from importlib.metadata import version

from calchas_model import CalchasClassifier
from pipelines.build import Build
from pipelines.catalogue import variable_named
from pipelines.dataset.cohort import data_fingerprint
from pipelines.evaluation.curves import MIN_STAYS_SHOWN, class_curves
from pipelines.evaluation.summary import summarise
from pipelines.progress import Progress
from pipelines.reporting import model_figures, wording
from pipelines.reporting.canvas import data_uri
from pipelines.reporting.data_figures import coverage_figure
from pipelines.reporting.pages import render
from pipelines.training.families import FAMILIES
from pipelines.training.store import load_models
from pipelines.validation.findings import load_findings

_PACKAGES = (
    "earlyward", "dagster", "duckdb", "great-expectations", "numpy", "pandas", "scikit-learn",
    "scipy", "torch",
)  # fmt: skip


def answer_of(build: Build) -> list[str]:
    """The paragraphs that sum up a trained study, for the terminal and the UI."""
    summary = summarise(build.read("scores", build.trained))
    answer = " ".join(wording.answer(summary, build.task, build.study.hours))
    return list(filter(None, [wording.size_warning(summary), answer]))


def report_page(build: Build, standing: str, progress: Progress) -> str:
    """`standing` says whether this training's model became the study's current one, and why."""
    path = build.need(build.trained / "calchas_models.safetensors")
    calchas = load_models(path, FAMILIES["calchas"])[0].model
    assert isinstance(calchas, CalchasClassifier)
    disjuncts = calchas.disjuncts_
    task, hours = build.task, build.study.hours
    cohort, hourly, splits = map(build.read, ("cohort", "hourly", "splits"))
    variables = sorted(hourly["variable"].unique())
    summary = summarise(build.read("scores", build.trained))
    curves = class_curves(disjuncts)
    figures = {
        "trade_off": model_figures.trade_off_figure(summary.curves, hours),
        "halting": model_figures.halting_figure(build.read("halting", build.trained), hours, task),
        "coverage": coverage_figure(hourly, len(cohort), hours),
    }
    if curves:
        figures["curves"] = model_figures.class_curves_figure(curves, variables, task)
    findings = [each for stage in load_findings(build.extracted).values() for each in stage]
    return render(
        "report.html",
        build=build,
        task=task,
        standing=standing,
        answer=wording.answer(summary, task, hours),
        size_warning=wording.size_warning(summary),
        summary=summary,
        families=FAMILIES,
        figures={name: data_uri(each, build.source.is_synthetic) for name, each in figures.items()},
        curves=curves,
        attrition=build.read("attrition"),
        n_stays=len(cohort),
        n_patients=cohort["subject_id"].nunique(),
        n_positive=cohort["label"].sum(),
        split_sizes=splits.groupby(["split", "repeat"]).size().groupby("split").median(),
        readings=build.read("reading_counts").pivot_table(
            index="variable", columns="outcome", values="n_readings", fill_value=0
        ),
        variables=variables,
        variable_named=variable_named,
        n_checks=len(findings),
        n_warnings=sum(finding.status == "warning" for finding in findings),
        time_cost=build.training.time_cost,
        min_stays_shown=MIN_STAYS_SHOWN,
        fingerprint=data_fingerprint(cohort, hourly),
        versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
    )
