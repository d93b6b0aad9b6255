"""Figures of a study's data."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pipelines.catalogue import variable_named
from pipelines.reporting.canvas import BLUE, as_label, canvas

_MAX_LINES = 10


def attrition_figure(attrition: pd.DataFrame) -> Figure:
    figure, (ax,) = canvas(2.8)
    bars = ax.barh(attrition["step"], attrition["remaining"], color=BLUE)
    ax.bar_label(bars, fmt="{:,.0f}", padding=3)
    ax.set(xlabel="Admissions remaining", xmargin=0.1)
    ax.invert_yaxis()
    return figure


def coverage_figure(hourly: pd.DataFrame, n_stays: int, hours: int) -> Figure:
    figure, (ax,) = canvas(3.2)
    counts = hourly.groupby(["hour", "variable"]).size().unstack(fill_value=0)
    counts = counts[counts.sum().nlargest(_MAX_LINES).index]
    for name, charted in counts.reindex(range(hours), fill_value=0).items():
        ax.plot(charted / n_stays, marker=".", label=as_label(variable_named(str(name)).title))
    ax.set(xlabel="Hour of the ICU stay, from 0", ylabel="Stays with a value", ylim=(0, 1.02))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center", frameon=False)
    return figure
