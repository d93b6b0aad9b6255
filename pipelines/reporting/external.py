"""The frame of an external validation: both data sets, and the original figures beside the new."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

import pandas as pd

from pipelines.config.study import Study
from pipelines.models.provenance import Provenance
from pipelines.protocols.evaluator import BEFORE, DEPLOYED, UPDATES, Tables
from pipelines.reporting.formats import (
    MEASURES,
    WITHHELD,
    Row,
    estimated,
    interval,
    keyed,
    known,
    number,
    percent,
)
from pipelines.reporting.provenance import SHARES, as_table, shown_figures

if TYPE_CHECKING:  # A model's card uses this module, and Matplotlib is slow to load.
    from matplotlib.figure import Figure

TABLE = "external_validation"
ORIGINAL, EARLIER = "original", "earlier_recalibration"


def side_by_side(provenance: Provenance, tables: Tables) -> pd.DataFrame:
    """`model, measure, value, low, high`. Before and after are of the same patients."""
    earlier = {ORIGINAL: provenance.trained_on, EARLIER: provenance.recalibrated_on}
    columns = {name: data.figures for name, data in earlier.items() if data}
    here = [name for name in (BEFORE, DEPLOYED, *UPDATES) if name in {*tables["summary"]["model"]}]
    columns |= {name: shown_figures(tables, name) for name in here}
    table = pd.concat({name: as_table(own) for name, own in columns.items()}, names=["model"])
    return table.reset_index("model").reset_index(drop=True)


def measure_titles(study: Study) -> dict[str, str]:
    """Titles of the measures, each saying when it is measured, such as "AUROC at hour 10"."""
    wording = study.protocol.wording
    titles = {name: title for name, (title, _) in MEASURES.items()} | {**wording.titles}
    moments = dict.fromkeys(SHARES, wording.rate_moment) | dict.fromkeys(
        ("auroc", "calibration_slope", "observed_to_expected"),
        wording.auroc_moment.format(hours=study.hours),
    )
    return titles | {name: titles[name] + moment for name, moment in moments.items()}


def cell(row: Row | None, has_interval: bool = True) -> str:
    if row is None:
        return WITHHELD
    is_bare = not (has_interval and known(row.value) and known(row.low) and known(row.high))
    if row.measure in SHARES:
        ends = "" if is_bare else f" ({number(100 * row.low, 0)} to {number(100 * row.high, 0)})"
        return percent(row) + ends
    decimals = MEASURES[row.measure][1]
    if not known(row.value):
        return interval(row, decimals) if known(row.low) else WITHHELD
    if decimals > 2 and all(round(each, 2) == each for each in (row.value, row.low, row.high)):
        decimals = 2  # That is all that a very small test set may show.
    return number(row.value, decimals) if is_bare else estimated(row, decimals)


@dataclass(frozen=True)
class Frame:
    study: Study
    provenance: Provenance
    source: str
    """The name of the data set that the model is tested on."""
    tables: Tables
    is_overlapping: bool
    is_finetuning: ClassVar[bool] = False

    @property
    def is_recalibration(self) -> bool:
        return "recalibration" in self.tables

    @property
    def there(self) -> str:
        data = self.provenance.trained_on
        if data is None:
            return "other data"
        return data.name + " (development set)" * (data.name == self.source)

    @property
    def here(self) -> str:
        others = self.provenance.trained_on, self.provenance.recalibrated_on
        return self.source + " (validation set)" * any(d and d.name == self.source for d in others)

    @property
    def kind(self) -> str:
        if self.is_overlapping:
            done = "recalibration" if self.is_recalibration else "test"
            return f"Not an external validation: a {done}"
        return "External validation" + " and recalibration" * self.is_recalibration

    @property
    def history(self) -> str:
        """As in "a model trained on 1,500 stays from Hospital A"."""
        trained, adapted = self.provenance.trained_on, self.provenance.recalibrated_on
        size = f"{trained.n_stays:,} stays from " if trained and trained.n_stays else ""
        return f"developed on {size}{self.there}" + (
            f" and {self.provenance.update} on {adapted.name}" if adapted else ""
        )

    @cached_property
    def _figures(self) -> dict[str, dict[str, Row]]:
        table = self.tables[TABLE]
        return {name: keyed(table, model=name) for name in table["model"].unique()}

    def sentences(self) -> Iterator[str]:
        """The opening sentences of an external report. They give the AUROC, so the rest omit it."""
        now, then = (self._figures.get(name, {}).get("auroc") for name in (DEPLOYED, ORIGINAL))
        auroc, article = measure_titles(self.study)["auroc"], "" if self.is_overlapping else "an "
        original = f", against {cell(then)} in its original test" if then else ""
        yield (
            f"This is {article}{self.kind.lower()} on {self.here} of a model {self.history}. "
            f"Its {auroc} is {cell(now)} here{original}."
        )
        if self.is_recalibration and len(self._figures[DEPLOYED]) > 1:
            yield self._change()

    def _change(self) -> str:
        """The protocol's own sentences follow, with the rates after recalibration."""
        ratio = "observed_to_expected"
        old, new = self._figures[BEFORE], self._figures[DEPLOYED]
        was = {name: cell(row, has_interval=False) for name, row in old.items()}
        rates = self.study.protocol.wording.rates.format_map(was)
        return (
            f"On the same held-out patients, {measure_titles(self.study)[ratio].lower()} is "
            f"{cell(old[ratio])} before recalibration and {cell(new[ratio])} after. Originally, "
            f"the model {rates}."
        )

    def table(self) -> list[list[str]]:
        """The original results beside the new ones. The first row holds the column headings."""
        adapted = self.provenance.recalibrated_on
        headings = {
            ORIGINAL: f"{self.there}, original test",
            EARLIER: f"{adapted.name if adapted else ''}, {self.provenance.update}",
            BEFORE: f"{self.here}, before recalibration",
            DEPLOYED: self.here + ", after recalibration" * self.is_recalibration,
        }
        titles = measure_titles(self.study)
        return [
            ["Measure", *(headings[name] for name in self._figures)],
            *(
                [titles[measure], *(cell(own.get(measure)) for own in self._figures.values())]
                for measure in self._figures[DEPLOYED]
            ),
        ]

    def figures(self) -> "dict[str, Figure]":
        return {}

    def for_the_terminal(self) -> list[list[str]]:
        """After recalibration, the table's last two columns."""
        if not self.is_recalibration:
            return []
        rows = [[title, *cells[-2:]] for title, *cells in self.table()[1:]]
        return [["Measure", "Before recalibration", "After"], *rows]
