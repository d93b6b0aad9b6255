"""Figures of a study's models."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pipelines.catalogue import Task, variable_named
from pipelines.evaluation.curves import ClassCurves
from pipelines.reporting.canvas import BLUE, CLASS_COLOURS, GREEN, GREY, ORANGE, PINK, canvas
from pipelines.training.families import FAMILIES

_MODEL_STYLES = {
    "earliest": (BLUE, "o"),
    "lstm_fh": (ORANGE, "s"),
    "lstm_s": (GREEN, "^"),
    "calchas": (PINK, "D"),
}


def trade_off_figure(curves: pd.DataFrame, hours: int) -> Figure:
    """The thesis's figure 4.4."""
    figure, (ax,) = canvas(4.8)
    ax.axhline(0.5, color=GREY, linestyle=":", linewidth=1, label="Chance")
    for name, (colour, marker) in _MODEL_STYLES.items():
        curve = curves[curves["model"] == name].sort_values("earliness")
        seen, accuracy, spread = curve["earliness"] * hours, curve["accuracy"], curve["accuracy_sd"]
        ax.fill_between(seen, accuracy - spread, accuracy + spread, color=colour, alpha=0.12, lw=0)
        on_top = 3 if name == "earliest" else 2
        ax.plot(
            seen,
            accuracy,
            color=colour,
            marker=marker,
            ms=5,
            label=FAMILIES[name].title,
            zorder=on_top,
        )
    ax.set(xlabel="Hours seen before the call, on average", ylabel="Accuracy on test stays")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.yaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    earliness = ax.secondary_xaxis("top", functions=(lambda h: h / hours, lambda e: e * hours))
    earliness.set_xlabel("Earliness: share of the window seen")
    ax.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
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
    curves: Sequence[ClassCurves], variables: Sequence[str], task: Task
) -> Figure:
    rows = math.ceil((len(variables) + 1) / 3)
    figure, axes = canvas(2.6 * rows, rows, columns=3)
    for index, (ax, name) in enumerate(zip(axes, variables, strict=False)):
        for each in curves:
            colour, title = CLASS_COLOURS[each.label], (task.negative, task.positive)[each.label]
            for disjunct in each.shown:
                ax.plot(disjunct.mean[:, index], color=colour, alpha=0.25, linewidth=1)
            ax.plot(each.average[:, index], color=colour, linewidth=2.5, marker=".", label=title)
        variable = variable_named(name)
        ax.set(title=variable.title, ylabel=variable.unit, xlabel="Hour, from 0")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    for ax in axes[len(variables) :]:
        ax.set_axis_off()
    axes[len(variables)].legend(*axes[0].get_legend_handles_labels(), loc="center", frameon=False)
    return figure
