"""The thesis's figures 4.1 to 4.4, with optimal stopping beside its three models."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pipelines.reporting.canvas import BLUE, GREEN, GREY, ORANGE, RED, canvas
from pipelines.reproduction.earliest.claims import halting_errors
from pipelines.reproduction.earliest.results import TITLES, Results
from pipelines.reproduction.earliest.simple_signal import DISTRIBUTIONS, N_STEPS
from pipelines.reproduction.earliest.sweeps import THESIS_LAMBDA, TIME_COST

_STYLES = {
    "earliest": (BLUE, "o"),
    "lstm_fh": (ORANGE, "s"),
    "lstm_s": (GREEN, "^"),
    "optimal_stopping": (RED, "D"),
}
_SETTINGS = {"earliest": THESIS_LAMBDA, "optimal_stopping": TIME_COST}
_SEEN = "Share of the series seen"


def trade_off_figure(results: Results) -> Figure:
    """Figures 4.1 and 4.4."""
    figure, (left, right) = canvas(4.2, columns=2, width_ratios=[3, 2])
    for model, (colour, marker) in _STYLES.items():
        curve = results.curve(model).sort_values("earliness")
        seen, accuracy, spread = curve["earliness"], curve["accuracy"], curve["accuracy_sd"]
        high = (accuracy + spread).clip(upper=1)
        left.fill_between(seen, accuracy - spread, high, color=colour, alpha=0.12, lw=0)
        left.plot(seen, accuracy, color=colour, marker=marker, ms=4, label=TITLES[model])
    left.set(xlabel=_SEEN, ylabel="Accuracy", xlim=(0, 1.02))
    _by_lambda(right, results, "earliness")
    right.set(ylabel=_SEEN, ylim=(0, 1.05))
    for axis in left.xaxis, left.yaxis, right.yaxis:
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    left.grid(alpha=0.25)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def halting_figure(signals: Mapping[str, Results]) -> Figure:
    """Figure 4.2."""
    figure, axes = canvas(4.6, rows=2, columns=2, sharex=True, sharey=True)
    steps = np.arange(1, N_STEPS + 1)
    for ax, (name, chances) in zip(axes, DISTRIBUTIONS.items(), strict=True):
        ax.bar(steps, chances, color=GREY, alpha=0.3, label="True signal")
        for (model, setting), shift in zip(_SETTINGS.items(), (-0.15, 0.15), strict=True):
            colour, marker = _STYLES[model]
            halts = signals[name].halts(model, setting)
            ax.plot(
                steps + shift, halts, marker, color=colour, ms=4, label=TITLES[model], clip_on=False
            )
        ax.set(title=name.capitalize(), xticks=steps)
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    for ax in axes[::2]:
        ax.set_ylabel("Positive series")
    for ax in axes[2:]:
        ax.set_xlabel("Step")
    entries = axes[0].get_legend_handles_labels()
    figure.legend(*entries, loc="outside lower center", ncols=3, frameon=False)
    return figure


def error_figure(signals: Mapping[str, Results]) -> Figure:
    """Figure 4.3."""
    figure, (left, right) = canvas(3.6, columns=2, width_ratios=[3, 2])
    errors = halting_errors(signals)
    stopping = [each.curve("optimal_stopping")["rmse"][TIME_COST] for each in signals.values()]
    bars = [
        (TITLES["earliest"], BLUE, errors["earliest"]),
        (TITLES["optimal_stopping"], RED, stopping),
        ("LSTM-FH or LSTM-s, at the best step", ORANGE, errors["fixed"]),
    ]
    places = np.arange(len(signals))
    for shift, (title, colour, heights) in zip((-0.28, 0, 0.28), bars, strict=True):
        drawn = left.bar(places + shift, heights, 0.27, color=colour, label=title)
        left.bar_label(drawn, fmt="%.1f", fontsize=8)
    left.set_xticks(places, [name.capitalize() for name in signals])
    _by_lambda(right, signals["uniform"], "rmse")
    for ax in left, right:
        ax.set(ylabel="RMSE, in steps", ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure


def _by_lambda(ax: Axes, results: Results, measure: str) -> None:
    curve = results.curve("earliest")
    spread = curve[f"{measure}_sd"]
    ax.errorbar(curve.index, curve[measure], spread, color=BLUE, marker="o", ms=4, elinewidth=1)
    ax.set(xlabel="λ", xticks=np.linspace(0, curve.index.max(), 4))
    ax.grid(alpha=0.25)
