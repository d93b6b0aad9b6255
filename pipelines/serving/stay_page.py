"""One stay's risk, alerts and leading variables by the hour. It is patient data."""

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from pipelines.config.catalogue import variable_named
from pipelines.decisions.deployed import DeployedModel
from pipelines.reporting.canvas import BLUE, GREY, RED, as_label, canvas, data_uri, whole_ticks
from pipelines.reporting.pages import render
from pipelines.serving.explanation import Explanation

_N_SHOWN = 4


def stay_page(model: DeployedModel, rows: pd.DataFrame, why: Explanation) -> str:
    """`rows` are the stay's predictions, and `why` explains those."""
    leading = np.argsort(-np.abs(why.contributions).max(axis=0), kind="stable")[:_N_SHOWN]
    figure, (top, *others) = canvas(2.6 + 1.3 * len(leading), 1 + len(leading), sharex=True)
    hour, is_raised = rows["hour"] + 1, model.caller.is_raised(rows)
    top.plot(hour, rows["risk"], color="black", label="Risk")
    top.axhline(model.threshold, color=GREY, linestyle=":", label="Threshold")
    top.plot(hour[is_raised], rows["risk"][is_raised], "v", color=RED, markersize=9, label="Alert")
    top.set(ylabel="Risk", ylim=(0, None))
    top.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    most = max(np.abs(why.contributions).max(), 0.01)
    for ax, column in zip(others, leading, strict=True):
        variable, effect = variable_named(why.names[column]), why.contributions[:, column]
        bars = ax.twinx()
        bars.bar(hour, effect, width=1, color=np.where(effect > 0, RED, BLUE).tolist(), alpha=0.3)
        bars.set(ylim=(-most, most), ylabel="Log-odds")
        bars.spines["top"].set_visible(False)
        ax.plot(hour, why.values[:, column], ".", color="black")
        ax.set_title(f"{as_label(variable.title)} {variable.unit}", loc="left", fontsize=10)
    figure.axes[len(leading)].set_xlabel("Hours since time zero")
    whole_ticks(top)
    image = data_uri(figure, model.is_synthetic)
    return render("stay.html", stay=rows["stay_id"].iloc[0], task=model.study.task, image=image)
