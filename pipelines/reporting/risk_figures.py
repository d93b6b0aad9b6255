"""Figures of the deployed model's risk on its test stays."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipelines.reporting.canvas import BLUE, GREY, ORANGE, canvas, percent_ticks, whole_ticks

_CHANCE = {"color": GREY, "linestyle": ":", "linewidth": 1}


def risk_figures(tables: Mapping[str, pd.DataFrame]) -> dict[str, Figure]:
    """Those whose tables have enough rows to draw."""
    drawers = {
        "calibration_curve": _calibration,
        "operating_curve": _operating,
        "decision_curve": _decision,
    }
    return {
        name: draw(tables[name]) for name, draw in drawers.items() if len(tables.get(name, ())) > 1
    }


def by_hour_figure(table: pd.DataFrame) -> Figure:
    figure, axes = canvas(3.3, columns=2)
    for ax, (measure, rows) in zip(axes, table.groupby("measure", sort=False), strict=True):
        banded_line(ax, rows["hours_seen"], rows, marker="." if len(rows) <= 24 else "")
        ax.set(title=str(measure).upper(), xlabel="Hours seen")
        whole_ticks(ax)
        ax.grid(alpha=0.25)
    axes[0].axhline(0.5, **_CHANCE)
    return figure


def banded_line(
    ax: Axes, x: pd.Series, rows: pd.DataFrame, marker: str = "", label: str = ""
) -> None:
    if len(x) == 1:
        ax.vlines(x, rows["low"], rows["high"], color=BLUE)
    ax.fill_between(x, rows["low"], rows["high"], color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(x, rows["value"], color=BLUE, marker=marker, label=label)


def _calibration(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = canvas(3.8)
    top = min(1, 1.1 * rows[["risk", "high"]].to_numpy().max())
    ax.plot([0, top], [0, top], **_CHANCE)
    ax.vlines(rows["risk"], rows["low"], rows["high"], color=BLUE, alpha=0.5)
    ax.plot(rows["risk"], rows["value"], color=BLUE, marker="o")
    ax.set(xlabel="Mean predicted risk", ylabel="Share with the outcome", box_aspect=0.75)
    ax.set(xlim=(0, top), ylim=(0, top))
    percent_ticks(ax)
    return figure


def _operating(rows: pd.DataFrame) -> Figure:
    figure, (roc, precision) = canvas(3.8, columns=2)
    roc.plot([0, 1], [0, 1], **_CHANCE)
    roc.plot([0, *(1 - rows["specificity"])], [0, *rows["sensitivity"]], color=BLUE, marker=".")
    roc.set(
        title="ROC", xlabel="1 − specificity", ylabel="Sensitivity", xlim=(0, 1), ylim=(0, 1.02)
    )
    precision.axhline(rows["ppv"].iloc[-1], **_CHANCE)
    precision.plot(rows["sensitivity"], rows["ppv"], color=BLUE, marker=".")
    precision.set(title="Precision and recall", xlabel="Sensitivity", ylabel="PPV", xlim=(0, 1.02))
    precision.set_ylim(bottom=0)
    percent_ticks(roc)
    percent_ticks(precision)
    return figure


def _decision(rows: pd.DataFrame) -> Figure:
    figure, (ax,) = canvas(3.6)
    threshold, most = rows["threshold"], rows["alert_on_all"].max()
    banded_line(ax, threshold, rows, label="The model's risk")
    ax.plot(threshold, rows["alert_on_all"], color=ORANGE, linewidth=1, label="Alert on all")
    ax.axhline(0, color="black", linewidth=1, label="Alert on none")
    ax.set(xlabel="Risk at which one would act", ylabel="Net benefit")
    ax.set(xlim=(0, threshold.iloc[-1]), ylim=(-0.25 * most, 1.25 * most))
    percent_ticks(ax)
    figure.legend(loc="outside right center", frameon=False)
    return figure
