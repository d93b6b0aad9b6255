"""Figures of an alarm: what it catches at what burden, and how long before the onset."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pipelines.evaluation.evaluator import DEPLOYED
from pipelines.evaluation.watch import BURDEN
from pipelines.reporting.canvas import BLUE, COLOURS, GREY, canvas, whole_ticks
from pipelines.reporting.formats import keyed, known
from pipelines.reporting.report import Results
from pipelines.reporting.risk_figures import banded_line


def burden_figure(results: Results) -> Figure:
    figure, (ax,) = canvas(3.9)
    curves = results.tables["burden_curve"].groupby("model", sort=False)
    for colour, (name, rows) in zip(COLOURS, curves, strict=False):
        width = 2.5 if name == DEPLOYED else 1.3
        x, y = [0, *rows[BURDEN]], [0, *rows["sensitivity"]]
        ax.plot(x, y, color=colour, linewidth=width, label=results.title(str(name)))
    point = keyed(results.tables["models"], model=DEPLOYED)
    burden, caught = point[BURDEN].value, point["sensitivity"].value
    if known(burden) and burden > 0:
        ax.axvline(burden, color=GREY, linestyle=":", linewidth=1)
        ax.plot(burden, caught, "o", color=BLUE, markersize=8)
        ax.set_xlim(right=min(3 * burden, ax.get_xlim()[1]))
    ax.set(xlabel="Alerts per 100 bed-days", ylabel="Onsets caught", ylim=(0, 1.02))
    ax.set_xlim(left=0)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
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
