"""report.html: a study's answer, and how it was reached."""

import pkgutil
import platform
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version

from matplotlib.figure import Figure

from pipelines.config.catalogue import variable_named
from pipelines.config.study import Study
from pipelines.config.tasks import Task
from pipelines.decisions.deployed import DeployedModel
from pipelines.decisions.thresholds import usual_target
from pipelines.evaluation.bootstrap import N_RESAMPLES
from pipelines.evaluation.groups import STATIC_FEATURES
from pipelines.features.scores import SCORES
from pipelines.models.family import Family, families_of
from pipelines.protocols.evaluator import DEPLOYED, UPDATES, Tables
from pipelines.reporting.canvas import as_uri, rendered
from pipelines.reporting.checklist import checklist
from pipelines.reporting.external import Frame
from pipelines.reporting.finetuning import FinetuningFrame
from pipelines.reporting.flow import flow_figure
from pipelines.reporting.formats import MEASURES
from pipelines.reporting.pages import render
from pipelines.reporting.transport import TITLES, summarised, transport_figure, transport_sentence
from pipelines.sources.source import Origin
from pipelines.storage.publication import Headline

_PACKAGES = (
    "earlyward", "dagster", "duckdb", "great-expectations", "lightgbm", "numpy", "pandas",
    "scikit-learn", "scipy", "torch",
)  # fmt: skip


@dataclass(frozen=True)
class Results:
    """All that a report may show."""

    name: str
    study: Study
    task: Task
    origin: Origin
    tables: Tables
    model: DeployedModel
    fingerprint: str
    is_quick: bool = False
    standing: str = ""
    """Whether the model became the study's current one, and why."""
    checks: str = ""
    """How validation went."""
    warnings: tuple[str, ...] = ()
    """What validation found that puts the results in doubt."""
    is_external: bool = False
    """Whether the model was trained elsewhere, and is only tested on these stays."""
    external_results: tuple[Headline, ...] = ()
    """The model's results on the sources in `validate_on`."""
    is_overlapping: bool = False
    """Whether a model from elsewhere is known to have been fitted to some of these stays."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "origin", self.origin.labelled(self.study.source_label))

    @cached_property
    def families(self) -> dict[str, Family]:
        return families_of(self.study)

    @cached_property
    def frame(self) -> Frame | None:
        if not self.is_external:
            return None
        known = self.model.provenance, self.origin.description, self.tables, self.is_overlapping
        return (FinetuningFrame if "finetuning" in self.tables else Frame)(self.study, *known)

    @property
    def n_repeats(self) -> int:
        choices = self.tables.get("choices")
        return self.study.repeats or (1 if choices is None else choices["repeat"].nunique())

    def title(self, model: str) -> str:
        """Of a value in a table's column `model`."""
        if model in self.families:
            return self.families[model].title
        if model in UPDATES:
            return UPDATES[model]
        if model in SCORES:
            return SCORES[model].title
        if model == DEPLOYED and "recalibration" in self.tables:
            return "After recalibration"
        return "Deployed model" if model == DEPLOYED else model.replace("_", " ").capitalize()

    def variable_title(self, name: str) -> str:
        return STATIC_FEATURES.get(name) or variable_named(name).title

    @property
    def inputs_in_label(self) -> list[str]:
        shared = (name for name in self.task.made_of if name in self.model.preparation.variables)
        return list(map(self.variable_title, shared))

    @property
    def static_features(self) -> list[str]:
        names = (feature.partition("=")[0] for feature in self.model.preparation.static_features)
        return [STATIC_FEATURES[name] for name in dict.fromkeys(names)]

    @property
    def chosen_by(self) -> str:
        """Of an alarm."""
        is_by_utility = usual_target(self.study)[0] == "utility"
        return "by utility" if is_by_utility else "by the onsets caught at equal alert burden"

    @property
    def deployed(self) -> str:
        """The model whose results are shown, as a sentence names it."""
        choices = self.tables.get("choices")
        chosen = set() if choices is None else {*choices["family"][choices["model"] == DEPLOYED]}
        if len(chosen) < 2:
            return f"the deployed model ({self.model.family.title})"
        return f"each repeat's choice ({' or '.join(sorted(map(self.title, chosen)))})"


@dataclass(frozen=True)
class Contents:
    """What a protocol makes of the results."""

    template: str
    answer: list[str]
    caveats: list[str]
    figures: dict[str, Figure] = field(default_factory=dict)
    """The most telling first."""
    models: list[list[str]] = field(default_factory=list)
    """A small table under its headings, for the terminal."""

    def headline(self, cohort: str) -> Headline:
        return Headline(cohort=cohort, caveats=self.caveats, answer=self.answer, models=self.models)


def contents_of(results: Results) -> Contents:
    contents = pkgutil.resolve_name(results.study.protocol.report)(results)
    if frame := results.frame:
        models = frame.for_the_terminal() or contents.models
        contents.figures.update(frame.figures())
        contents = replace(contents, answer=[*frame.sentences(), *contents.answer], models=models)
    if (transport := results.tables.get("transport")) is not None:
        contents = replace(contents, answer=[*contents.answer, transport_sentence(transport)])
        contents.figures["transport"] = transport_figure(transport)
    contents.figures["flow"] = flow_figure(results.tables["attrition"], results.tables["cohort"])
    return contents


def report_files(results: Results, contents: Contents) -> dict[str, bytes]:
    """The page, and each of its figures in two vector formats."""
    figures = {
        f"figures/{name}.{kind}": rendered(figure, kind, results.origin.is_synthetic)
        for name, figure in contents.figures.items()
        for kind in ("svg", "pdf")
    }
    page = render(
        "external_report.html" if results.is_external else contents.template,
        protocol_template=contents.template,
        **vars(results) | {"frame": results.frame},
        results=results,
        training=results.study.training,
        answer=contents.answer,
        caveats=contents.caveats,
        figures={
            name: as_uri(figures[f"figures/{name}.svg"], "svg+xml") for name in contents.figures
        },
        variable_named=variable_named,
        measures=MEASURES,
        summarised=summarised,
        transport_titles=TITLES,
        repeats=results.n_repeats,
        checklist=checklist(results.tables),
        n_resamples=N_RESAMPLES,
        versions={"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
    )
    return {"report.html": page.encode(), **figures}
