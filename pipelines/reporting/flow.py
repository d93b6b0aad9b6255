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
    box(0.2, 0, f"{first.step}\n{_count(first.remaining)}", "center", "#e8f1f8")
    for y, step in enumerate(steps, start=1):
        ax.annotate("", (0.39, y), (0.2, y), arrowprops=_ARROW)
        box(0.4, y, textwrap.fill(f"{step.step}: {_count(step.left_out)}", 66), "left", "white")
    outcome = f"\n{_count(sizes.n_positive)} with the outcome" * known(sizes.n_positive)
    box(0.2, bottom, f"Cohort: {_count(sizes.n_stays)} stays{outcome}", "center", "#e8f1f8")
    return figure


def _count(n: float) -> str:
    return number(n, 0) if known(n) else "number withheld"
