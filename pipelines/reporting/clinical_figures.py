"""Figures of the deployed model on its test stays."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pipelines.evaluation.bootstrap import Estimate
from pipelines.evaluation.risk_quality import Calibration
from pipelines.reporting.canvas import BLUE, GREY, ORANGE, canvas


def by_hour_figure(
    aurocs: Sequence[Estimate], auprcs: Sequence[Estimate], prevalence: float
) -> Figure:
    figure, axes = canvas(3.3, columns=2)
    hours = np.arange(1, len(aurocs) + 1)
    panels = ("AUROC", aurocs, 0.5), ("AUPRC", auprcs, prevalence)
    for ax, (title, estimates, chance) in zip(axes, panels, strict=True):
        _banded_line(ax, hours, estimates, BLUE, marker="." if len(hours) <= 24 else "")
        ax.axhline(chance, color=GREY, linestyle=":", linewidth=1)
        ax.set(title=title, xlabel="Hours seen")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        ax.grid(alpha=0.25)
    return figure


def halting_figure(spans: Mapping[tuple[int, int], float]) -> Figure:
    figure, (ax,) = canvas(2.4)
    titles = [f"{first}–{last}" if last > first else str(first) for first, last in spans]
    bars = ax.bar(titles, list(spans.values()), color=BLUE)
    ax.bar_label(bars, fmt="{:.0%}", padding=2, fontsize=9)
    margin = max(0, 8 - len(spans)) / 2 + 0.6
    ax.set(xlabel="Hours seen before the call", ylabel="Test stays", ymargin=0.15)
    ax.set_xlim(-margin, len(spans) - 1 + margin)
    ax.tick_params("x", labelsize=10 if len(spans) <= 12 else 8)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def calibration_figure(calibration: Calibration) -> Figure:
    figure, (ax,) = canvas(3.8)
    risks, shares = zip(*calibration.bins, strict=True)
    value, low, high = _ends(shares)
    top = min(1, 1.1 * max(*risks, *high))
    ax.plot([0, top], [0, top], color=GREY, linestyle=":", linewidth=1)
    ax.vlines(risks, low, high, color=BLUE, alpha=0.5)
    ax.plot(risks, value, color=BLUE, marker="o")
    ax.set(xlabel="Mean predicted risk", ylabel="Stays with the outcome", box_aspect=0.75)
    ax.set(xlim=(0, top), ylim=(0, top))
    _percent_ticks(ax)
    return figure


def decision_figure(
    thresholds: np.ndarray,
    full_window: Sequence[Estimate],
    at_the_call: Sequence[Estimate] | None,
    prevalence: float,
) -> Figure:
    figure, (ax,) = canvas(3.6)
    _banded_line(ax, thresholds, full_window, BLUE, label="Risk after the full window")
    if at_the_call:
        ax.plot(thresholds, _ends(at_the_call)[0], color=ORANGE, label="Risk at the call")
    everyone = prevalence - (1 - prevalence) * thresholds / (1 - thresholds)
    ax.plot(thresholds, everyone, color=GREY, linestyle="--", linewidth=1, label="Alert on all")
    ax.axhline(0, color="black", linewidth=1, label="Alert on none")
    ax.set(xlabel="Risk at which one would act", ylabel="Net benefit")
    ax.set(xlim=(0, thresholds[-1]), ylim=(-0.25 * prevalence, 1.25 * prevalence))
    _percent_ticks(ax)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _banded_line(
    ax: Axes,
    x: np.ndarray,
    estimates: Sequence[Estimate],
    colour: str,
    marker: str = "",
    label: str = "",
) -> None:
    value, low, high = _ends(estimates)
    if len(x) == 1:
        ax.vlines(x, low, high, color=colour)
    ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    ax.plot(x, value, color=colour, marker=marker, label=label)


def _ends(estimates: Sequence[Estimate]) -> np.ndarray:
    return np.array([(each.value, each.low, each.high) for each in estimates]).T


def _percent_ticks(ax: Axes) -> None:
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%".replace("-", "−"))
    ax.grid(alpha=0.25)
