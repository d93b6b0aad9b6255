"""The look that all figures share, and their way into a page."""

import base64
import io
import warnings
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, RED, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#6B7280"
)  # fmt: skip
COLOURS = (BLUE, ORANGE, GREEN, PINK, RED, "#56B4E9", "#8C6D31", "black")
CLASS_COLOURS = (BLUE, RED)

_MAX_LABEL = 28


def canvas(
    height: float, rows: int = 1, columns: int = 1, **sharing: Any
) -> tuple[Figure, np.ndarray]:
    """A figure as wide as the page, and its axes in reading order."""
    figure = Figure(figsize=(9, height), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **sharing).ravel()
    for ax in axes:
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_axisbelow(True)
    return figure, axes


def whole_ticks(ax: Axes, most: int = 10) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))


def percent_ticks(ax: Axes) -> None:
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%".replace("-", "−"))
    ax.grid(alpha=0.25)


def as_label(name: str) -> str:
    """A name from a user, which Matplotlib must not read as maths or hide from a legend."""
    short = name if len(name) <= _MAX_LABEL else f"{name[: _MAX_LABEL - 1]}…"
    return "\N{ZERO WIDTH SPACE}" * short.startswith("_") + short.replace("$", r"\$")


def rendered(figure: Figure, kind: str, is_synthetic: bool = False, dpi: int = 150) -> bytes:
    """The same figure gives the same bytes. It may travel alone, so a synthetic one says so."""
    if is_synthetic:
        figure.suptitle("Synthetic data", x=0.99, ha="right", color=GREY, fontsize=9)
    undated = {"png": {"Software": None}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
    file = io.BytesIO()
    with warnings.catch_warnings(), rc_context({"svg.hashsalt": "earlyward", "pdf.fonttype": 42}):
        # The page's tables spell out a name that the font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(file, format=kind, dpi=dpi, metadata=undated[kind])
    figure.set_layout_engine("none")  # Laying it out is most of the work, and is now done.
    return file.getvalue()


def data_uri(figure: Figure, is_synthetic: bool = False, dpi: int = 150) -> str:
    return as_uri(rendered(figure, "png", is_synthetic, dpi), "png")


def as_uri(image: bytes, kind: str) -> str:
    return f"data:image/{kind};base64," + base64.b64encode(image).decode()
