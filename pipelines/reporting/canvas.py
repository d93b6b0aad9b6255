"""The look that all figures share, and their way into a page."""

import base64
import io
import warnings
from typing import Any

import numpy as np
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, PINK, RED, GREY = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#6B7280"
)  # fmt: skip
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


def as_label(name: str) -> str:
    """A name from a user, which Matplotlib must not read as maths or hide from a legend."""
    short = name if len(name) <= _MAX_LABEL else f"{name[: _MAX_LABEL - 1]}…"
    return "\N{ZERO WIDTH SPACE}" * short.startswith("_") + short.replace("$", r"\$")


def data_uri(figure: Figure, is_synthetic: bool = False) -> str:
    """A figure may be copied out of its page, so a synthetic one says so itself."""
    if is_synthetic:
        figure.suptitle("Synthetic data", x=0.99, ha="right", color=GREY, fontsize=9)
    png = io.BytesIO()
    with warnings.catch_warnings():
        # The page's tables spell out a name that the font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(png, format="png", dpi=150, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
