"""The flow diagram of a cohort."""

import textwrap

import pandas as pd
from matplotlib.figure import Figure

from pipelines.reporting.canvas import GREY, canvas
from pipelines.reporting.formats import Row, known, number, only

_ARROW = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 0, "shrinkB": 0}


def attrition_as_text(attrition: pd.DataFrame) -> pd.DataFrame:
    """`step, left_out, remaining`, as the diagram, the page's table and the UI all show them."""
    rows: list[Row] = list(attrition.itertuples())
    first, *steps = rows
    shown = [(first.step, "", _count(first.remaining, first.bound))]
    shown += [(s.step, _count(s.left_out, s.bound), number(s.remaining, 0)) for s in steps]
    return pd.DataFrame(shown, columns=["step", "left_out", "remaining"])


def flow_figure(attrition: pd.DataFrame, cohort: pd.DataFrame) -> Figure:
    rows: list[Row] = list(attrition_as_text(attrition).itertuples())
    first, *steps = rows
    sizes, bottom = only(cohort), len(steps) + 1
    figure, (ax,) = canvas(0.75 * (bottom + 1))
    ax.set(xlim=(0, 1), ylim=(bottom + 0.5, -0.5))
    ax.axis("off")

    def box(x: float, y: float, text: str, align: str, colour: str) -> None:
        frame = {"boxstyle": "round,pad=0.5", "facecolor": colour, "edgecolor": GREY}
        ax.text(x, y, text, ha=align, va="center", bbox=frame, fontsize=10)

    ax.annotate("", (0.2, bottom - 0.37), (0.2, 0), arrowprops=_ARROW)
    box(0.2, 0, f"{_as_text(first.step, 24)}\n{first.remaining}", "center", "#e8f1f8")
    for y, step in enumerate(steps, start=1):
        ax.annotate("", (0.39, y), (0.2, y), arrowprops=_ARROW)
        box(0.4, y, _as_text(f"{step.step}: {step.left_out}", 66), "left", "white")
    outcome = f"\n{sizes.positive} with the outcome" * bool(sizes.positive)
    box(0.2, bottom, f"Cohort: {sizes.stays} stays{outcome}", "center", "#e8f1f8")
    return figure


def _as_text(words: str, width: int) -> str:
    """Matplotlib would read what lies between two dollar signs in a criterion's name as maths."""
    return textwrap.fill(words, width).replace("$", r"\$")


def _count(n: float, bound: str) -> str:
    return number(n, 0) if known(n) else bound
