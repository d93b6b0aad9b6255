"""validation.html: what was checked, what failed, what has changed, and what to do."""

import math
import re

import pandas as pd
from matplotlib.figure import Figure

from pipelines.config.catalogue import variable_named
from pipelines.config.study import Study
from pipelines.reporting.canvas import BLUE, GREY, ORANGE, as_label, canvas, data_uri
from pipelines.reporting.pages import render
from pipelines.sources.source import Origin
from pipelines.validation.counts import rough_count
from pipelines.validation.drift import MIN_PATIENTS, Drift
from pipelines.validation.findings import STAGES, Validation


def validation_page(
    name: str, study: Study, origin: Origin, validation: Validation, unread: pd.DataFrame
) -> str:
    drift = validation.drift
    return render(
        "validation.html",
        name=name,
        study=study,
        origin=origin.labelled(study.source_label),
        validation=validation,
        stages={title: validation.findings.get(stage) for stage, title in STAGES.items()},
        unread=unread,
        drift=drift,
        figure=drift and data_uri(drift_figure(drift), origin.is_synthetic),
        min_patients=MIN_PATIENTS,
        rough_count=rough_count,
    )


def without_report_link(page: str) -> str:
    """For a folder that has no report yet."""
    return re.sub(r'<span class="to-report">.*?</span>', "", page)


def drift_figure(drift: Drift) -> Figure:
    """For each variable, its spread and how often it is charted, then and now."""
    profiles = [(f"Version {drift.version}", GREY, drift.before), ("Now", BLUE, drift.now)]
    profiles += [("New stays", ORANGE, drift.added)] if drift.added else []
    rows = math.ceil(len(drift.variables) / 3)
    figure, axes = canvas(0.3 + 1.45 * rows, rows, columns=3, sharey=True)
    for ax, name in zip(axes, drift.variables, strict=False):
        for place, (_, colour, profile) in enumerate(profiles):
            found = profile.variable(name)
            if quantiles := found.quantiles:
                ax.plot(quantiles[::4], [place] * 2, color=colour, linewidth=1.5)
                ax.plot(quantiles[1::2], [place] * 2, color=colour, lw=9, solid_capstyle="butt")
                ax.plot(quantiles[2], place, "|", color="black", markersize=13)
            where = ax.get_yaxis_transform()
            share = "few" if found.is_rare else f"{found.charted:.0%}"
            ax.text(1.02, place, share, transform=where, va="center", color=colour)
        variable = variable_named(name)
        ax.set_title(", ".join(filter(None, [as_label(variable.title), variable.unit])), size=10)
        ax.set_yticks(range(len(profiles)), [label for label, *_ in profiles])
        ax.set_ylim(len(profiles) - 0.4, -0.6)
    for ax in axes[len(drift.variables) :]:
        ax.set_axis_off()
    return figure
