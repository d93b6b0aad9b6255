"""The flow diagram of a cohort."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure

from pipelines.reporting.canvas import GREY, canvas
from pipelines.reporting.formats import Row, known, number, only

_ARROW = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 0, "shrinkB": 0}


def flow_figure(attrition: pd.DataFrame, cohort: pd.DataFrame) -> Figure:
    rows: list[Row] = list(attrition.itertuples())
    first, *steps = rows
    sizes, bottom = only(cohort), len(steps) + 1
    figure, (ax,) = canvas(0.75 * (bottom + 1))
    ax.set(xlim=(0, 1), ylim=(bottom + 0.5, -0.5))
    ax.axis("off")

    def box(x: float, y: float, text: str, align: str, colour: str) -> None:
        frame = {"boxstyle": "round,pad=0.5", "facecolor": colour, "edgecolor": GREY}
        ax.text(x, y, text, ha=align, va="center", bbox=frame, fontsize=10)

    ax.annotate("", (0.2, bottom - 0.37), (0.2, 0), arrowprops=_ARROW)
    box(0.2, 0, f"{first.step}\n{number(first.remaining, 0)}", "center", "#e8f1f8")
    for y, step in enumerate(steps, start=1):
        ax.annotate("", (0.39, y), (0.2, y), arrowprops=_ARROW)
        box(0.4, y, textwrap.fill(f"{step.step}: {number(step.left_out, 0)}", 66), "left", "white")
    outcome = f"\n{number(sizes.n_positive, 0)} with the outcome" * known(sizes.n_positive)
    box(0.2, bottom, f"Cohort: {number(sizes.n_stays, 0)} stays{outcome}", "center", "#e8f1f8")
    return figure
