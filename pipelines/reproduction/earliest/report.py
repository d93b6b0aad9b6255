"""The page that sets the results beside the thesis's claims."""

from collections import Counter

import pandas as pd

from pipelines.reporting.canvas import data_uri
from pipelines.reporting.pages import render
from pipelines.reproduction.earliest import figures, sweeps
from pipelines.reproduction.earliest.claims import THESIS_DATASET, judge
from pipelines.reproduction.earliest.results import TITLES, Results
from pipelines.reproduction.earliest.simple_signal import DISTRIBUTIONS, least_cost

_COSTS_SHOWN = (0.1, 0.25, 0.5, 1.0)


def report_page(
    signal_scores: pd.DataFrame, archive_scores: pd.DataFrame | None, is_quick: bool
) -> str:
    by_name = Results.by_dataset(signal_scores)
    signals = {name: by_name[name] for name in DISTRIBUTIONS}
    plots = {
        "signal": figures.trade_off_figure(signals["uniform"]),
        "halting": figures.halting_figure(signals),
        "error": figures.error_figure(signals),
    }
    archive = None
    if archive_scores is not None:
        (archive,) = Results.by_dataset(archive_scores, overlap=10 / 80).values()
        plots["archive"] = figures.trade_off_figure(archive)
    claims = judge(signals, archive)
    return render(
        "earliest_paper.html",
        is_quick=is_quick,
        repeats=signal_scores["repeat"].nunique(),
        sweeps=sweeps,
        titles=TITLES,
        thesis_dataset=THESIS_DATASET,
        claims=claims,
        tally=Counter(claim.verdict for claim in claims),
        plots={name: data_uri(figure) for name, figure in plots.items()},
        signals=signals,
        least_costs={name: least_cost(name, sweeps.TIME_COST) for name in signals},
        archive=archive,
        costs=archive and pd.DataFrame({c: archive.costs(c) for c in _COSTS_SHOWN}),
    )
