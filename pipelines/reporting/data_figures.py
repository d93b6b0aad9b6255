"""Figures of a study's data."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pipelines.config.catalogue import variable_named
from pipelines.reporting.canvas import as_label, canvas, whole_ticks


def coverage_figure(coverage: pd.DataFrame, hours: int) -> Figure:
    figure, (ax,) = canvas(3.2)
    for name, rows in coverage.groupby("variable"):
        shares = rows.set_index("hour")["share"].reindex(range(hours))
        label = as_label(variable_named(str(name)).title)
        ax.plot(shares, marker="." if hours <= 48 else "", label=label)
    ax.set(xlabel="Hours from time zero", ylabel="Stays with a value", ylim=(0, 1.02))
    whole_ticks(ax)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    if len(coverage):
        figure.legend(loc="outside right center", frameon=False)
    return figure
