"""The frame of a fine-tuned model's report: the four updates side by side, and a learning curve."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from pipelines.protocols.evaluator import AFRESH, FINE_TUNED, RECALIBRATED, UNCHANGED, UPDATES
from pipelines.reporting.canvas import BLUE, GREEN, GREY, ORANGE, canvas
from pipelines.reporting.external import Frame, cell, measure_titles
from pipelines.reporting.formats import MEASURES, listed, only

_COLOURS = {UNCHANGED: GREY, RECALIBRATED: GREEN, FINE_TUNED: BLUE, AFRESH: ORANGE}
_CHOICES = {
    UNCHANGED: "to leave the model as it is",
    RECALIBRATED: "to recalibrate it",
    FINE_TUNED: "to train on from it",
    AFRESH: "to train a new model",
}


@dataclass(frozen=True)
class FinetuningFrame(Frame):
    is_finetuning = True

    @property
    def chosen(self) -> str:
        return only(self.tables["finetuning"].query("is_chosen")).model

    @property
    def here(self) -> str:
        return self.source + " (local set)" * (super().here != self.source)

    @property
    def kind(self) -> str:
        return "Fine-tuning"

    def sentences(self) -> Iterator[str]:
        auroc = measure_titles(self.study)["auroc"]
        ways = [
            f"{cell(self._figures[way]['auroc'], has_interval=False)} {UPDATES[way].lower()}"
            for way in self.tables["finetuning"]["model"]
        ]
        yield (
            f"A model {self.history} was adapted to {self.here}. By cross-validation on the local "
            f"patients, its {auroc} is {listed(ways)}. Earlyward chose {_CHOICES[self.chosen]}."
        )

    def table(self) -> list[list[str]]:
        ways, titles = list(self.tables["finetuning"]["model"]), measure_titles(self.study)
        figures = self._figures
        return [
            ["Measure", *(UPDATES[way] + " (chosen)" * (way == self.chosen) for way in ways)],
            *(
                [titles[measure], *(cell(figures[way].get(measure)) for way in ways)]
                for measure in figures[self.chosen]
            ),
        ]

    def for_the_terminal(self) -> list[list[str]]:
        headings, *rows = self.table()
        return [headings, *([each.partition(" (")[0] for each in row] for row in rows)]

    def figures(self) -> dict[str, Figure]:
        curve = self.tables.get("learning_curve")
        has_curve = curve is not None and curve["n_patients"].nunique() > 1
        return (
            {"learning_curve": _learning_figure(curve)} if curve is not None and has_curve else {}
        )


def _learning_figure(curve: pd.DataFrame) -> Figure:
    measures = curve.groupby("measure", sort=False)
    figure, axes = canvas(3.3, columns=len(measures))
    for ax, (measure, rows) in zip(axes, measures, strict=True):
        for way, colour in _COLOURS.items():
            if len(own := rows[rows["model"] == way]):
                ax.plot(own["n_patients"], own["value"], "o-", color=colour, label=UPDATES[way])
                ax.fill_between(
                    own["n_patients"], own["low"], own["high"], color=colour, alpha=0.08, lw=0
                )
        sizes = rows["n_patients"].unique()
        ax.set(xscale="log", xlabel="Local patients used", ylabel=MEASURES[str(measure)][0])
        ax.set_xticks(sizes, [f"{each:,}" for each in sizes])
        ax.minorticks_off()
        ax.grid(alpha=0.25)
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
    )
    return figure
