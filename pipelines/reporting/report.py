"""report.html: a study's answer, and how it was reached."""

import platform
from importlib.metadata import version

from pipelines.build import Build
from pipelines.catalogue import variable_named
from pipelines.dataset.cohort import data_fingerprint
from pipelines.evaluation.disclosure import MIN_STAYS_SHOWN
from pipelines.evaluation.summary import summarise
from pipelines.progress import Progress
from pipelines.reporting import wording
from pipelines.reporting.canvas import data_uri
from pipelines.reporting.clinical import clinical_contents
from pipelines.reporting.clinical_answer import Answer
from pipelines.reporting.pages import render
from pipelines.reporting.thesis import thesis_contents
from pipelines.training.deployed import DeployedModel
from pipelines.training.families import FAMILIES
from pipelines.validation.findings import load_findings
from pipelines.versions.registry import MODEL

_PACKAGES = (
    "earlyward", "dagster", "duckdb", "great-expectations", "numpy", "pandas", "scikit-learn",
    "scipy", "torch",
)  # fmt: skip


def answer_of(build: Build) -> list[str]:
    """The paragraphs that sum up a trained study, for the terminal and the UI."""
    if build.study.is_clinical:
        answer = Answer.of(build, _deployed(build))
        warning, sentences = answer.size_warning, answer.sentences
    else:
        summary = summarise(build.read("scores", build.trained))
        warning = wording.size_warning(summary)
        sentences = wording.answer(summary, wording.reported_task(build), build.study.hours)
    return list(filter(None, [warning, " ".join(sentences)]))


def report_page(build: Build, standing: str, progress: Progress) -> str:
    """`standing` says whether this training's model became the study's current one, and why."""
    cohort, hourly, model = build.read("cohort"), build.read("hourly"), _deployed(build)
    summary = summarise(build.read("scores", build.trained))
    if build.study.is_clinical:
        figures, contents = clinical_contents(build, model, summary, cohort, hourly, progress)
    else:
        figures, contents = thesis_contents(build, model, summary, cohort, hourly)
    findings = [each for stage in load_findings(build.extracted).values() for each in stage]
    return render(
        f"{build.study.protocol}.html",
        **contents,
        figures={name: data_uri(each, build.source.is_synthetic) for name, each in figures.items()},
        build=build,
        study=build.study,
        training=build.training,
        task=wording.reported_task(build),
        model=model,
        standing=standing,
        summary=summary,
        families=FAMILIES,
        attrition=build.read("attrition"),
        n_stays=len(cohort),
        n_patients=cohort["subject_id"].nunique(),
        n_positive=cohort["label"].sum(),
        readings=build.read("reading_counts").pivot_table(
            index="variable", columns="outcome", values="n_readings", fill_value=0
        ),
        variables=model.preparation.variables,
        variable_named=variable_named,
        n_checks=len(findings),
        n_warnings=sum(finding.status == "warning" for finding in findings),
        min_stays_shown=MIN_STAYS_SHOWN,
        fingerprint=data_fingerprint(cohort, hourly),
        versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
    )


def _deployed(build: Build) -> DeployedModel:
    return DeployedModel.load(build.need(build.trained / MODEL))
