"""How a model does at hospitals that it never saw: a sentence and a forest plot."""

import pandas as pd
from matplotlib.figure import Figure

from pipelines.evaluation.transport import AVERAGE, NEXT, SUMMARISED
from pipelines.protocols.evaluator import DEPLOYED
from pipelines.reporting.canvas import BLUE, GREY, RED, as_label, canvas
from pipelines.reporting.formats import MEASURES, interval, keyed, known, number

TITLES = {AVERAGE: "Random-effects average", NEXT: "Expected at the next hospital"}
_IDEAL = {"auroc": 0.5, "calibration_slope": 1, "observed_to_expected": 1, "utility": 0}
"""Where a panel has its dotted line: at chance, or at perfect calibration."""


def summarised(transport: pd.DataFrame) -> list[str]:
    return [name for name in SUMMARISED if name in {*transport["measure"]}]


def transport_sentence(transport: pd.DataFrame) -> str:
    aurocs = keyed(transport, "tested_on", model=DEPLOYED, measure="auroc")
    values = [row.value for place, row in aurocs.items() if place not in TITLES]
    said = (
        "Each hospital was tested under a model that never saw it. The AUROC ranges from "
        f"{number(min(values), 2)} to {number(max(values), 2)} over the {len(values)} sites"
    )
    if not known(aurocs[NEXT].low) or aurocs[NEXT].high - aurocs[NEXT].low > 0.5:
        return f"{said}, which are too few to say what to expect at the next."
    expected = interval(aurocs[NEXT], 2)
    return f"{said}. At the next hospital, expect {expected} (95% prediction interval)."


def transport_figure(transport: pd.DataFrame) -> Figure:
    table, names = transport[transport["model"] == DEPLOYED], summarised(transport)
    places = list(table["tested_on"].unique())
    figure, axes = canvas(1.2 + 0.28 * len(places), columns=len(names), sharey=True)
    for ax, name in zip(axes, names, strict=True):
        rows = table[table["measure"] == name].set_index("tested_on").reindex(places)
        colours = [RED if place in TITLES else BLUE for place in places]
        ax.axvline(_IDEAL[name], color=GREY, linestyle=":", linewidth=1)
        ax.scatter(rows["value"], range(len(places)), s=22, c=colours, zorder=3)
        own = rows.drop(index=list(TITLES), errors="ignore")
        ends = pd.concat([own["low"], own["high"], pd.Series([_IDEAL[name]])])
        ax.hlines(range(len(places)), rows["low"], rows["high"], color=colours)
        # With few hospitals, the last interval would squeeze all the others.
        spare = max(ends.max() - ends.min(), 0.01) / 2
        ax.set_xlim(
            max(ax.get_xlim()[0], ends.min() - spare), min(ax.get_xlim()[1], ends.max() + spare)
        )
        ax.set_title(MEASURES[name][0], size=10)
        ax.grid(axis="x", alpha=0.25)
    axes[0].set_yticks(range(len(places)), [TITLES.get(each) or as_label(each) for each in places])
    axes[0].set_ylim(len(places) - 0.4, -0.6)
    return figure
