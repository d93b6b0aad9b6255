"""Figures of a study's models."""

import math
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, MultipleLocator, PercentFormatter

from pipelines.config.catalogue import variable_named
from pipelines.config.tasks import Task
from pipelines.reporting.canvas import (
    BLUE,
    CLASS_COLOURS,
    COLOURS,
    GREY,
    as_label,
    canvas,
    whole_ticks,
)
from pipelines.reporting.report import Results

_MARKERS = "os^DvPXo<>"
_ADAPTIVE = {"linewidth": 1.8, "markersize": 5, "zorder": 3}
_RULE_STYLES: dict[str, dict[str, Any]] = {
    "learnt": _ADAPTIVE,
    "optimal": _ADAPTIVE,
    "fixed": {"linestyle": "--", "linewidth": 1, "markersize": 3.5},
}
"""A certified rule is one point on no curve, and has its own table."""
_BANDED = ("earliest", "lstm_fh")
"""More bands of standard deviation would hide the lines."""
_MAX_PANELS = 11


def trade_off_figure(results: Results) -> Figure:
    """The thesis's figure 4.4."""
    figure, (ax,) = canvas(5)
    hours, models = results.study.hours, results.tables["settings"].groupby("model", sort=False)
    ax.axhline(0.5, color=GREY, linestyle=":", linewidth=1, label="Chance")
    for (name, own), colour, marker in zip(models, cycle(COLOURS), cycle(_MARKERS)):
        label = as_label(results.title(str(name)))
        for rule, style in _RULE_STYLES.items():
            if (curve := own[own["rule"] == rule].sort_values("earliness")).empty:
                continue
            seen, accuracy = curve["earliness"] * hours, curve["balanced_accuracy"]
            if name in _BANDED:
                spread = curve["balanced_accuracy_sd"]
                ax.fill_between(
                    seen, accuracy - spread, accuracy + spread, color=colour, alpha=0.1, lw=0
                )
            every = math.ceil(len(curve) / 16)
            ax.plot(seen, accuracy, c=colour, marker=marker, markevery=every, label=label, **style)
            label = ""
    ax.set(xlabel="Hours seen before the call, on average", ylabel="Balanced accuracy in test")
    whole_ticks(ax)
    ax.yaxis.set_major_locator(MaxNLocator(steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    earliness = ax.secondary_xaxis("top", functions=(lambda h: h / hours, lambda e: e * hours))
    earliness.xaxis.set_major_locator(MultipleLocator(0.2))
    earliness.set_xlabel("Earliness: share of the window seen")
    ax.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def halting_figure(spans: pd.DataFrame) -> Figure:
    figure, (ax,) = canvas(2.4)
    titles = [f"{a}–{b}" if b > a else str(a) for a, b in spans[["first", "last"]].to_numpy()]
    ax.bar_label(ax.bar(titles, spans["share"], color=BLUE), fmt="{:.0%}", padding=2, fontsize=9)
    margin = max(0, 8 - len(spans)) / 2 + 0.6
    ax.set(xlabel="Hours seen before the call", ylabel="Test stays", ymargin=0.15)
    ax.set_xlim(-margin, len(spans) - 1 + margin)
    ax.tick_params("x", labelsize=10 if len(spans) <= 12 else 8)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def earliest_halts_figure(results: Results) -> Figure:
    """A box for each row of the table. Where hours are joined, one box has their whole share."""
    spans, hours, task = results.tables["earliest_halts"], results.study.hours, results.task
    lams = sorted(spans["lam"].unique())
    figure, axes = canvas(1.5 + 0.27 * len(lams), columns=2, sharey=True)
    shades = ScalarMappable(Normalize(0, 1), "Blues")
    for first, last, share, lam, label in spans.to_numpy():
        ax, row, width = axes[int(label)], lams.index(lam), last - first + 1
        colour = shades.to_rgba(share)
        ax.barh(row, width, 0.9, first - 0.5, color=colour, edgecolor=GREY, linewidth=0.6)
        if width >= hours / 10:
            ink = "white" if share > 0.55 else "black"
            ax.text(
                (first + last) / 2, row, f"{share:.0%}", c=ink, size=8, ha="center", va="center"
            )
    for ax, title in zip(axes, (task.negative, task.positive), strict=True):
        ax.set(title=title, xlabel="Hours seen before the call", xlim=(0.4, hours + 0.6))
        whole_ticks(ax)
    axes[0].set_yticks(range(len(lams)), [f"λ = {lam:g}" for lam in lams])
    figure.colorbar(shades, ax=axes[1], format=PercentFormatter(1), label="Share of test stays")
    return figure


def class_curves_figure(curves: pd.DataFrame, task: Task) -> Figure:
    """A class's curve 0 is its average."""
    drawn = curves["variable"].unique()[:_MAX_PANELS]
    rows = math.ceil((len(drawn) + 1) / 3)
    figure, axes = canvas(2.3 * rows, rows, columns=3)
    for ax, name in zip(axes, drawn, strict=False):
        for _, own in curves[curves["variable"] == name].groupby(["label", "curve"]):
            label, is_average = own["label"].iloc[0], own["curve"].iloc[0] == 0
            title = (task.negative, task.positive)[label]
            style = {"lw": 2.5, "marker": ".", "label": title} if is_average else {"alpha": 0.25}
            ax.plot(own["hour"], own["value"], color=CLASS_COLOURS[label], **{"lw": 1} | style)
        variable = variable_named(name)
        ax.set(
            title=as_label(variable.title), ylabel=as_label(variable.unit), xlabel="Hour, from 0"
        )
        whole_ticks(ax, 5)
    for ax in axes[len(drawn) :]:
        ax.set_axis_off()
    axes[len(drawn)].legend(*axes[0].get_legend_handles_labels(), loc="center", frameon=False)
    return figure
