"""A silent trial's report: what the log shows, beside development and beside hindsight."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pipelines.config.tasks import Task, task_of_column
from pipelines.decisions.deployed import DeployedModel
from pipelines.decisions.timeline import BURDEN
from pipelines.evaluation.bootstrap import N_RESAMPLES
from pipelines.evaluation.weekly_drift import FALSE_FLAG_RATE
from pipelines.protocols.evaluator import DEPLOYED, Tables
from pipelines.reporting.alarm import against_rivals
from pipelines.reporting.alarm_figures import burden_figure
from pipelines.reporting.canvas import GREY, as_label, as_uri, canvas, rendered, whole_ticks
from pipelines.reporting.external import cell, measure_titles
from pipelines.reporting.formats import keyed, known, listed, number, only
from pipelines.reporting.pages import render
from pipelines.reporting.provenance import rounded, shown_figures
from pipelines.reporting.report import Results
from pipelines.reporting.risk_figures import risk_figures
from pipelines.sources.source import Origin
from pipelines.storage.publication import REPORT, Headline

DEVELOPMENT, HINDSIGHT = "development", "hindsight"
_HEADINGS = {DEVELOPMENT: "Development", DEPLOYED: "This trial", HINDSIGHT: "With hindsight"}
_MOST_NAMED = 6
_CHECKS = {
    "values": "the values of {}",
    "frequency": "how often {} is measured",
    "risks": "the risks",
    "alert_rate": "the alert rate",
    "calibration": "calibration",
}


@dataclass(frozen=True)
class TrialResults:
    name: str
    model_name: str
    model: DeployedModel
    task: Task | None
    origin: Origin
    tables: Tables
    notes: list[str]
    is_replay: bool
    n_weeks: float
    share_late: float
    """Of the logged hours, those that were issued over an hour after they had finished."""

    @property
    def is_scored(self) -> bool:
        return "test_set" in self.tables

    @property
    def flags(self) -> pd.DataFrame:
        """`what`, and the `first` and the `last` week in which it was flagged."""
        rows = self.tables["drift"].query("flagged")
        names = [_CHECKS[str(each.check)].format(each.variable) for each in rows.itertuples()]
        weeks = rows.assign(what=names).groupby("what", sort=False)["week"]
        return weeks.agg(first="min", last="max").reset_index()

    def side_by_side(self) -> list[list[str]]:
        summary, titles = self.tables["summary"], measure_titles(self.model.study)
        columns = {DEVELOPMENT: keyed(summary, model=DEVELOPMENT)}
        if self.is_scored:
            for name in DEPLOYED, HINDSIGHT:
                columns[name] = {each.measure: each for each in shown_figures(self.tables, name)}
        else:
            columns[DEPLOYED] = {k: rounded(v) for k, v in keyed(summary, model=DEPLOYED).items()}
        measures = dict.fromkeys([*columns[DEPLOYED], *columns[DEVELOPMENT]])
        rows = [
            [titles[name], *(cell(own.get(name)) for own in columns.values())] for name in measures
        ]
        return [["Measure", *map(_HEADINGS.get, columns)], *rows]  # type: ignore[list-item]


def trial_files(trial: TrialResults) -> tuple[Headline, dict[str, bytes]]:
    study, tables = trial.model.study, trial.tables
    task = trial.task or task_of_column(study.task)
    results = Results(trial.name, study, task, trial.origin, tables, trial.model, "")
    figures = risk_figures(tables)
    if "burden_curve" in tables and len(tables["burden_curve"].query("model == @DEPLOYED")) > 1:
        figures["burden_curve"] = burden_figure(results)
    if tables["drift"]["week"].nunique() > 1:
        figures["drift"] = _drift_figure(tables["drift"])
    is_synthetic = trial.origin.is_synthetic
    files = {
        f"figures/{name}.{kind}": rendered(figure, kind, is_synthetic)
        for name, figure in figures.items()
        for kind in ("svg", "pdf")
    }
    kind, weeks = "replay" if trial.is_replay else "trial", number(trial.n_weeks)
    headline = Headline(
        cohort=f"The {kind} has run for {weeks} weeks on {trial.origin.description}.",
        caveats=[*_caveats(trial), *trial.notes],
        answer=list(_answer(trial, results)),
        models=trial.side_by_side(),
    )
    page = render(
        "trial.html",
        trial=trial,
        results=results,
        said=headline,
        study=study,
        model=trial.model,
        task=task,
        tables=tables,
        figures={name: as_uri(files[f"figures/{name}.svg"], "svg+xml") for name in figures},
        n_resamples=N_RESAMPLES,
        false_flag_rate=FALSE_FLAG_RATE,
    )
    return headline, files | {REPORT: page.encode()}


def _caveats(trial: TrialResults) -> Iterator[str]:
    if len(flags := trial.flags):
        changes = [f"{each.what} (from week {each.first})" for each in flags.itertuples()]
        yield f"Drift was flagged in {listed(changes)}."
    if trial.share_late >= 0.005:
        yield (
            f"{trial.share_late:.0%} of the hours were logged over an hour late. An alarm that was "
            "logged after the onset does not count."
        )
    if trial.origin.is_synthetic or trial.model.is_synthetic:
        yield "The model or the source is synthetic, so this is no finding about real patients."
    yield from trial.model.provenance.notices


def _answer(trial: TrialResults, results: Results) -> Iterator[str]:
    tables = trial.tables
    if not trial.is_scored:
        burden = keyed(tables["summary"], model=DEPLOYED)[BURDEN]
        if known(burden.value):
            yield f"The model would have raised {cell(rounded(burden))} alerts per 100 bed-days."
        yield "No outcome is known yet, so it is too early to say whether the alerts are right."
    else:
        then = keyed(tables["summary"], model=DEVELOPMENT).get("auroc")
        now = {each.measure: each for each in shown_figures(tables)}
        against = f", against {cell(then)} in development" if then else ""
        auroc = cell(now["auroc"])
        yield f"For {results.task.outcome}, the logged risks have an AUROC of {auroc}{against}."
        if "models" in tables:
            rates = {name: cell(each, has_interval=False) for name, each in now.items()}
            yield f"The model {results.study.protocol.wording.rates.format_map(rates)}."
            yield from against_rivals(results)
        yield _how_firm(tables["sample_size"], only(tables["test_set"]).is_withheld)
    if not len(trial.flags):
        is_tested = tables["drift"]["change"].notna().any()
        yield "No drift was flagged." if is_tested else "There is too little to compare for drift."


def _how_firm(needed: pd.DataFrame, is_withheld: bool) -> str:
    if not (more := needed["more_events"].max()):
        return "There are enough outcomes for a firm answer."
    few = "There are too few outcomes to show most results. " * is_withheld
    more = math.ceil(more / 10) * 10
    return f"{few}A firm answer needs about {more:,} more patients with the outcome."


def _drift_figure(drift: pd.DataFrame) -> Figure:
    """Each line is a variable. Those that were ever flagged are named."""
    panels = {
        "values": "Values: shift, in standard deviations",
        "frequency": "Measuring rate ÷ earlier weeks'",
        "risks": "Risks: shift in log-odds",
        "alert_rate": "Alert rate ÷ earlier weeks'",
    }
    figure, axes = canvas(5, 2, 2, sharex=True)
    for ax, (check, title) in zip(axes, panels.items(), strict=True):
        is_ratio = "÷" in title
        ax.axhline(int(is_ratio), color="black", linestyle=":", linewidth=1)
        for name, rows in drift[drift["check"] == check].groupby("variable"):
            if (flagged := rows[rows["flagged"]]).empty:
                ax.plot(rows["week"], rows["change"], ".-", color=GREY, alpha=0.45, lw=1)
                continue
            label = as_label(str(name))
            [line] = ax.plot(rows["week"], rows["change"], ".-", lw=1.5, zorder=3, label=label)
            ax.plot(flagged["week"], flagged["change"], "o", color=line.get_color(), zorder=3)
        if 0 < len(ax.get_legend_handles_labels()[0]) <= _MOST_NAMED:
            ax.legend(loc="upper left", fontsize=8)
        low, high = ax.get_ylim()
        ax.set_ylim(*((-0.1, np.clip(high, 2, 4)) if is_ratio else (min(low, -1), max(high, 1))))
        ax.set_title(title, size=10)
        ax.set_xlim(-0.2, drift["week"].max() + 0.2)
        whole_ticks(ax)
    for ax in axes[2:]:
        ax.set_xlabel("Week of the trial")
    return figure
