"""One self-contained page from the runs."""

import pandas as pd

from pipelines.reporting.canvas import data_uri
from pipelines.reporting.pages import render
from pipelines.reproduction.calchas import figures
from pipelines.reproduction.calchas.claims import Accuracies, paper_claims, variation_claims
from pipelines.reproduction.calchas.experiments import (
    BREIMAN_VARIANCE,
    FORMS,
    TREE,
    VARIANCES,
    Design,
)


def report_page(design: Design, accuracy: pd.DataFrame, novelty: pd.DataFrame) -> str:
    runs = Accuracies(accuracy)
    train, _ = design.draw(BREIMAN_VARIANCE, run=0)
    models = {name: form().fit(*train) for name, form in FORMS.items()}
    return render(
        "calchas_paper.html",
        design=design,
        is_quick=design != Design(),
        paper_claims=paper_claims(runs),
        variation_claims=variation_claims(runs, novelty),
        variances=VARIANCES,
        methods=list(figures.METHOD_COLOURS),
        runs=runs,
        p_values={name: [runs.p_value(name, TREE, v) for v in VARIANCES] for name in FORMS},
        fit_seconds=accuracy.groupby("method")["fit_seconds"].mean(),
        novelty=novelty.pivot_table("auroc", "method", "left_out"),
        triangles=data_uri(figures.triangles_figure()),
        examples=data_uri(figures.examples_figure(train)),
        accuracy=data_uri(figures.accuracy_figure(runs)),
        curves={name: (data_uri(model.plot()), model.describe()) for name, model in models.items()},
    )
