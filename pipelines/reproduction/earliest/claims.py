"""The claims of the thesis's section 4.4, each judged from the scores by a stated rule."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pipelines.reproduction.claim import Claim, Judgement, verdict_of
from pipelines.reproduction.earliest.results import Results
from pipelines.reproduction.earliest.simple_signal import N_STEPS
from pipelines.reproduction.earliest.sweeps import THESIS_LAMBDA

THESIS_DATASET = "ItalyPowerDemand"


def judge(signals: Mapping[str, Results], archive: Results | None) -> list[Claim]:
    uniform, errors = signals["uniform"], halting_errors(signals)
    untested: Judgement = "not tested", f"Needs the {THESIS_DATASET} files."
    italy = archive.leads() if archive and archive.name == THESIS_DATASET else None
    return [
        Claim(
            "On SimpleSignal, EARLIEST beats both baselines at nearly all halting points.",
            *_is_ahead(_away_from_the_ends(uniform.leads()), share=0.8),
            rule="Significantly ahead at 80% of the λ that halt over half a step from both ends.",
        ),
        Claim(
            "λ moves halting smoothly over all steps.",
            *_is_steered(N_STEPS * uniform.curve("earliest")["earliness"], uniform),
            rule="From the last two steps to the first two, with no jump of over three steps. The "
            "controller starts from λ, so it must also have learnt: at some λ, it is significantly "
            "more accurate than a fixed step.",
        ),
        Claim(
            f"At λ = {THESIS_LAMBDA}, it halts at the signal, whatever their distribution.",
            verdict_of(*(errors["earliest"] <= 1)),
            f"RMSE from {errors['earliest'].min():.2f} to {errors['earliest'].max():.2f} steps.",
            rule="An RMSE of at most one step on all four.",
        ),
        Claim(
            "It halts far closer to the signal than the baselines do.",
            verdict_of(*(errors["earliest"] <= errors["fixed"] / 2)),
            f"A fixed step has {errors['fixed'].min():.2f} to {errors['fixed'].max():.2f}.",
            rule="At most half the RMSE of the best fixed step on all four.",
        ),
        Claim(
            "The RMSE is poor at both low and high λ, and better in between.",
            *_has_a_valley(uniform.curve("earliest")["rmse"]),
            rule="At each end of the range it is a step or more above its least.",
        ),
        Claim(
            f"On {THESIS_DATASET}, it beats both baselines at many settings.",
            *(untested if italy is None else _is_ahead(italy, share=1 / 3)),
            rule="Significantly ahead at a third of the λ.",
        ),
        Claim(
            "There, it at least keeps the baselines' accuracy at every setting.",
            *(untested if italy is None else _keeps_up(italy)),
            rule="Significantly behind at no λ; partly, if on average over a point behind at one.",
        ),
    ]


def halting_errors(signals: Mapping[str, Results]) -> pd.DataFrame:
    """By distribution: the RMSE of EARLIEST, and of a fixed step that is chosen in hindsight."""
    rows = {
        name: [each.curve("earliest")["rmse"][THESIS_LAMBDA], each.curve("lstm_s")["rmse"].min()]
        for name, each in signals.items()
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["earliest", "fixed"])


def _away_from_the_ends(leads: pd.DataFrame) -> pd.DataFrame:
    """At the first or the last step, no rule can differ from a fixed one."""
    return leads[(N_STEPS * leads["earliness"]).between(1.5, N_STEPS - 0.5)]


def _is_ahead(leads: pd.DataFrame, share: float) -> Judgement:
    if leads.empty:
        return "not tested", "Every λ halted at the first or the last step."
    n_ahead = (leads["low"] > 0).sum()
    return (
        verdict_of(n_ahead >= share * len(leads), n_ahead > 0),
        f"Ahead at {n_ahead} of {len(leads)}. Its lead runs from "
        f"{100 * leads['lead'].min():+.1f} to {100 * leads['lead'].max():+.1f} points.",
    )


def _keeps_up(leads: pd.DataFrame) -> Judgement:
    n_behind = (leads["high"] < 0).sum()
    return (
        "fails" if n_behind else "holds" if leads["lead"].min() >= -0.01 else "partly holds",
        f"Behind at {n_behind} of {len(leads)}. Its least lead is "
        f"{100 * leads['lead'].min():+.1f} points, at λ = {leads['lead'].idxmin():g}.",
    )


def _is_steered(steps: pd.Series, results: Results) -> Judgement:
    first, last, moves = steps.iloc[0], steps.iloc[-1], np.abs(np.diff(steps))
    if not (results.leads()["low"] > 0).any():
        return "fails", "No λ halts better than a fixed step would, so nothing was learnt of when."
    covers = first >= N_STEPS - 1 and last <= 2
    return (
        verdict_of(covers, covers and moves.max() <= 3),
        f"From step {first:.1f} to step {last:.1f}. The largest move is {moves.max():.1f} steps.",
    )


def _has_a_valley(rmse: pd.Series) -> Judgement:
    ends = rmse.iloc[[0, -1]]
    return (
        verdict_of(*(ends >= rmse.min() + 1)),
        f"{ends.iloc[0]:.2f} and {ends.iloc[1]:.2f} at the ends, and {rmse.min():.2f} at "
        f"λ = {rmse.idxmin():g}.",
    )
