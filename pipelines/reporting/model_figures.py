"""Figures of a study's models."""

import math
from collections.abc import Collection, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, MultipleLocator, PercentFormatter

from pipelines.catalogue import Task, variable_named
from pipelines.evaluation.curves import ClassCurves
from pipelines.reporting.canvas import (
    BLUE,
    CLASS_COLOURS,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    as_label,
    canvas,
)
from pipelines.training.families import FAMILIES
from pipelines.training.predictor import RULES

_COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, "#56B4E9", "#8C6D31", "black")
_MARKERS = "os^DvPXo<>"
_ADAPTIVE = {"linewidth": 1.8, "markersize": 5, "zorder": 3}
_RULE_STYLES: dict[str, dict[str, Any]] = {
    "learnt": _ADAPTIVE,
    "optimal": _ADAPTIVE,
    "fixed": {"linestyle": "--", "linewidth": 1, "markersize": 3.5},
}
"""A certified rule is one point on no curve, and has its own table."""


def trade_off_figure(
    curves: pd.DataFrame, hours: int, banded: Collection[str] = ("earliest", "lstm_fh")
) -> Figure:
    """The thesis's figure 4.4. More than a few bands of standard deviation would hide the lines."""
    figure, (ax,) = canvas(5)
    ax.axhline(0.5, color=GREY, linestyle=":", linewidth=1, label="Chance")
    rules = curves["setting"].str.partition("=")[0].map(RULES)
    for name, colour, marker in zip(curves["model"].unique(), cycle(_COLOURS), cycle(_MARKERS)):
        label = FAMILIES[name].title
        for rule, style in _RULE_STYLES.items():
            curve = curves[(curves["model"] == name) & (rules == rule)].sort_values("earliness")
            if curve.empty:
                continue
            seen, accuracy = curve["earliness"] * hours, curve["accuracy"]
            if name in banded:
                low, high = accuracy - curve["accuracy_sd"], accuracy + curve["accuracy_sd"]
                ax.fill_between(seen, low, high, color=colour, alpha=0.12, lw=0)
            every = math.ceil(len(curve) / 16)
            ax.plot(seen, accuracy, c=colour, marker=marker, markevery=every, label=label, **style)
            label = ""
    ax.set(xlabel="Hours seen before the call, on average", ylabel="Balanced accuracy in test")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    earliness = ax.secondary_xaxis("top", functions=(lambda h: h / hours, lambda e: e * hours))
    earliness.xaxis.set_major_locator(MultipleLocator(0.2))
    earliness.set_xlabel("Earliness: share of the window seen")
    ax.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def halting_figure(halting: pd.DataFrame, hours: int, task: Task) -> Figure:
    settings = sorted(halting["setting"].unique(), key=lambda name: float(name.split("=")[1]))
    figure, axes = canvas(1.5 + 0.27 * len(settings), columns=2, sharey=True)
    for label, (ax, title) in enumerate(zip(axes, (task.negative, task.positive), strict=True)):
        counts = (
            halting[halting["label"] == label]
            .pivot_table(index="setting", columns="hours", values="n_stays", fill_value=0)
            .reindex(index=settings, columns=range(1, hours + 1), fill_value=0)
        )
        shares = counts.div(counts.sum(axis=1), axis=0)
        image = ax.pcolormesh(
            np.arange(hours + 1) + 0.5, np.arange(len(settings) + 1) - 0.5, shares,
            cmap="Blues", vmin=0, vmax=1,
        )  # fmt: skip
        ax.set(title=title, xlabel="Hours seen before the call")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes[0].set_yticks(range(len(settings)), [name.replace("lam=", "λ = ") for name in settings])
    figure.colorbar(image, ax=axes[1], format=PercentFormatter(1), label="Share of test stays")
    return figure


def class_curves_figure(
    curves: Sequence[ClassCurves], variables: Sequence[str], drawn: Sequence[str], task: Task
) -> Figure:
    """`drawn` are those of the variables that get a panel."""
    rows = math.ceil((len(drawn) + 1) / 3)
    figure, axes = canvas(2.3 * rows, rows, columns=3)
    for ax, name in zip(axes, drawn, strict=False):
        index = variables.index(name)
        for each in curves:
            colour, title = CLASS_COLOURS[each.label], (task.negative, task.positive)[each.label]
            for disjunct in each.shown:
                ax.plot(disjunct.mean[:, index], color=colour, alpha=0.25, linewidth=1)
            ax.plot(each.average[:, index], color=colour, linewidth=2.5, marker=".", label=title)
        variable = variable_named(name)
        ax.set(title=as_label(variable.title), ylabel=variable.unit, xlabel="Hour, from 0")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    for ax in axes[len(drawn) :]:
        ax.set_axis_off()
    axes[len(drawn)].legend(*axes[0].get_legend_handles_labels(), loc="center", frameon=False)
    return figure
