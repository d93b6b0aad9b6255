"""Each class's curves in a few words."""

from collections.abc import Sequence
from itertools import groupby, pairwise

import numpy as np

from calchas_model._disjunct import Disjunct

_MAX_DISJUNCTS = 3  # of a class
_MAX_TURNS = 3
_VISIBLE = 0.25  # standard deviations between series: a smaller change is not worth a word


def describe(disjuncts: Sequence[Disjunct], variables: Sequence[str]) -> str:
    lines = []
    for label, members in groupby(disjuncts, key=lambda disjunct: disjunct.label):
        own = list(members)
        total = sum(disjunct.n_series for disjunct in own)
        lines.append(f"Class {label}: {total:,} series in {_count(len(own), 'disjunct')}")
        for disjunct in own[:_MAX_DISJUNCTS]:
            n_directions = len(disjunct.directions)
            varying = f", with {_count(n_directions, 'direction')} of variation"
            lines.append(f"  {disjunct.n_series:,} series{varying if n_directions else ''}")
            for name, mean, spread in zip(variables, disjunct.mean.T, disjunct.sd.T, strict=True):
                lines.append(f"    {name} {_course(mean, float(spread.mean()))}")
        if rest := own[_MAX_DISJUNCTS:]:
            n_series = sum(disjunct.n_series for disjunct in rest)
            lines.append(f"  {n_series:,} series in {_count(len(rest), 'smaller disjunct')}")
    return "\n".join(lines)


def _course(mean: np.ndarray, spread: float) -> str:
    """Follow the curve through the few steps that it is furthest from passing in a line."""
    steps, knots = np.arange(len(mean)), sorted({0, len(mean) - 1})
    visible = _VISIBLE * spread
    for _ in range(_MAX_TURNS):
        error = np.abs(mean - np.interp(steps, knots, mean[knots]))
        if error.max() > visible:
            knots = sorted([*knots, int(error.argmax())])

    def number(value: float) -> str:
        # Just enough digits to tell a visible change; adding 0 turns -0 into 0.
        decimals = -int(np.floor(np.log10(max(visible / 2, np.ptp(mean) / 100))))
        return f"{round(float(value), decimals) + 0.0:.12g}"

    if np.ptp(mean) <= visible:
        return f"stays near {number(mean.mean())} (SD {spread:.2g})"
    moves = []
    for start, stop in pairwise(knots):
        change = mean[stop] - mean[start]
        verb = "rises to" if change > 0 else "falls to"
        move = "holds" if abs(change) <= visible / 2 else f"{verb} {number(mean[stop])}"
        moves.append(f"{move} {'until' if move == 'holds' else 'by'} step {stop + 1}")
    return f"starts at {number(mean[0])}, {', '.join(moves)} (SD {spread:.2g})"


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"
