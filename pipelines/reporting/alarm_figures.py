"""Figures of an alarm: what it catches at what burden, and how long before the onset."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pipelines.decisions.timeline import BURDEN
from pipelines.protocols.evaluator import DEPLOYED
from pipelines.reporting.canvas import COLOURS, GREY, canvas, whole_ticks
from pipelines.reporting.formats import keyed, percent
from pipelines.reporting.report import Results
from pipelines.reporting.risk_figures import banded_line

_MARKERS = "osD^vPX"


def burden_figure(results: Results) -> Figure:
    """Each line passes through its model's row of the table, and the legend is in that order."""
    figure, (ax,) = canvas(3.4)
    curves, lines = results.tables["burden_curve"].groupby("model", sort=False), []
    for colour, marker, (name, rows) in zip(COLOURS, _MARKERS, curves, strict=False):
        own, is_deployed = keyed(results.tables["models"], model=name), name == DEPLOYED
        at = 1 + int(rows["is_operating_point"].argmax())
        (line,) = ax.plot(
            [0, *rows[BURDEN]], [0, *rows["sensitivity"]], color=colour, marker=marker,
            markevery=[at], markersize=10 if is_deployed else 7, fillstyle="none",
            linewidth=2.5 if is_deployed else 1.3,
            label=f"{results.title(str(name))}: {percent(own['sensitivity'])}",
        )  # fmt: skip
        lines.append((rows["sensitivity"].iloc[at - 1], own["auroc"].value, line))
    burden = keyed(results.tables["summary"], model=DEPLOYED)[BURDEN].value
    if burden > 0:
        ax.axvline(burden, color=GREY, linestyle=":", linewidth=1)
        ax.set_xlim(right=min(3 * burden, ax.get_xlim()[1]))
    ax.set(xlabel="Alerts per 100 bed-days", ylabel="Onsets caught", ylim=(0, 1.02))
    ax.set_xlim(left=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.25)
    ranked = [line for *_, line in sorted(lines, key=lambda each: each[:2], reverse=True)]
    title = "Caught at the dotted line"
    figure.legend(handles=ranked, title=title, loc="outside right center", frameon=False)
    return figure


def lead_figure(rows: pd.DataFrame, horizon: int) -> Figure:
    figure, (ax,) = canvas(3.2)
    ax.axvspan(0, horizon, color=GREY, alpha=0.1, linewidth=0)
    banded_line(ax, rows["hours_before_onset"], rows, marker=".")
    ax.set(xlabel="Hours before the onset", ylabel="Alarm is sounding", ylim=(0, 1))
    ax.set_xlim(max(horizon, rows["hours_before_onset"].max()), 0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    whole_ticks(ax)
    ax.grid(alpha=0.25)
    return figure
