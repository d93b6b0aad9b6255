"""Each class's curves as a figure. Only this module needs Matplotlib."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calchas_model._disjunct import Disjunct

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MAX_COLUMNS = 3


def plot(disjuncts: Sequence[Disjunct], variables: Sequence[str]) -> Figure:
    """A panel for each variable, or for each class if there is one variable."""
    labels = list(dict.fromkeys(disjunct.label for disjunct in disjuncts))
    is_by_class = len(variables) == 1
    titles = [f"Class {label}" for label in labels] if is_by_class else variables
    n_columns = min(len(titles), _MAX_COLUMNS)
    n_rows = -(-len(titles) // n_columns)
    figure = Figure(figsize=(9, 0.5 + 2.3 * n_rows), layout="constrained")
    axes = figure.subplots(n_rows, n_columns, squeeze=False, sharey=is_by_class).ravel()
    for ax in axes[len(titles) :]:
        ax.remove()
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title, fontsize=10, parse_math=False)
        ax.set_xlabel("Step")
        ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        ax.spines[["top", "right"]].set_visible(False)

    steps = np.arange(1, len(disjuncts[0].mean) + 1)
    handles = {}
    for c, label in enumerate(labels):
        own = [disjunct for disjunct in disjuncts if disjunct.label == label]
        total, colour = sum(disjunct.n_series for disjunct in own), _COLOURS[c % len(_COLOURS)]
        for disjunct in reversed(own):
            share = disjunct.n_series / total  # a disjunct is as bold as it is common
            for v, (mean, sd) in enumerate(zip(disjunct.mean.T, disjunct.sd.T, strict=True)):
                ax = axes[c if is_by_class else v]
                ax.fill_between(steps, mean - sd, mean + sd, color=colour, alpha=0.15 * share, lw=0)
                (handles[label],) = ax.plot(steps, mean, color=colour, lw=0.5 + 1.7 * share)
    if is_by_class:
        axes[0].set_ylabel(variables[0], parse_math=False)
    else:
        names = [f"Class {label}".replace("$", r"\$") for label in handles]
        figure.legend(handles.values(), names, loc="outside upper center", ncols=4, frameon=False)
    return figure
