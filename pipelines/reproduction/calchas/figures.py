"""The paper's figures 1 to 3. The library itself draws figure 4."""

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pipelines.reporting.canvas import BLUE, GREEN, GREY, ORANGE, PINK, RED, canvas
from pipelines.reproduction.calchas.claims import Accuracies
from pipelines.reproduction.calchas.experiments import (
    AUTO,
    BAYES,
    LOGISTIC,
    PAPER,
    TREE,
    TUNED_LOGISTIC,
    VARIANCES,
)
from pipelines.reproduction.calchas.waveform import CLASSES, PAIRS, STEPS, TRIANGLES, Data

METHOD_COLOURS = {
    BAYES: GREY,
    AUTO: GREEN,
    PAPER: BLUE,
    TUNED_LOGISTIC: PINK,
    LOGISTIC: ORANGE,
    TREE: RED,
}
_N_EXAMPLES = 3


def triangles_figure() -> Figure:
    figure, axes = canvas(2.2, columns=len(TRIANGLES), sharey=True)
    for number, (ax, triangle) in enumerate(zip(axes, TRIANGLES, strict=True), start=1):
        ax.plot(STEPS, triangle, color=GREY, marker="o", markersize=3)
        ax.set(xlabel="Step", xticks=[1, 7, 11, 15, 21])
        ax.set_title(f"$h_{number}$", fontsize=10)
    return figure


def examples_figure(data: Data) -> Figure:
    X, y = data
    figure, axes = canvas(2.6, columns=len(CLASSES), sharey=True)
    for ax, label, pair, colour in zip(axes, CLASSES, PAIRS + 1, (BLUE, RED, GREEN), strict=True):
        for rank, series in enumerate(X[y == label][:_N_EXAMPLES]):
            ax.plot(STEPS, series, color=colour, linewidth=1.2, alpha=1 / (1 + rank))
        ax.set(xlabel="Step", xticks=[1, 7, 11, 15, 21])
        ax.set_title(f"Class {label}: $h_{pair[0]}$ and $h_{pair[1]}$", fontsize=10)
    return figure


def accuracy_figure(runs: Accuracies) -> Figure:
    figure, (ax,) = canvas(4.8)
    for method, colour in METHOD_COLOURS.items():
        ax.errorbar(
            VARIANCES,
            runs.mean.loc[method],
            runs.standard_error.loc[method],
            label=method,
            color=colour,
            linestyle="--" if method == BAYES else "-",
            linewidth=2 if method in (PAPER, AUTO) else 1.2,
            capsize=2,
        )
    for variance, accuracy in zip(VARIANCES, runs.mean.loc[TREE], strict=True):
        ax.annotate(
            f"p = {runs.p_value(PAPER, TREE, variance):.3f}",
            (variance, accuracy),
            xytext=(-6, -12),
            textcoords="offset points",
            ha="right",
            fontsize=8,
            color=GREY,
        )
    ax.set(xlabel="Noise variance", ylabel="Accuracy", xlim=(-0.9, 8.2))
    ax.set_xticks(VARIANCES, [f"{variance:g}" for variance in VARIANCES])
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(frameon=False)
    return figure
