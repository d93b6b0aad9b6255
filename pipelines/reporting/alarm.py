"""An alarm study's answer in three sentences, and its figures."""

from collections.abc import Iterator

import numpy as np

from pipelines.dataset.scores import SCORES
from pipelines.evaluation.evaluator import DEPLOYED
from pipelines.evaluation.watch import BURDEN
from pipelines.reporting.alarm_figures import burden_figure, lead_figure
from pipelines.reporting.caveats import caveats_of
from pipelines.reporting.formats import (
    WITHHELD,
    Row,
    duration,
    headcount,
    interval,
    keyed,
    known,
    number,
    only,
    percent,
)
from pipelines.reporting.report import Contents, Results
from pipelines.reporting.risk_figures import risk_figures


def contents(results: Results) -> Contents:
    tables, caveats = results.tables, caveats_of(results)
    if "models" not in tables:
        how_well = f"how well {results.deployed} warns of {results.task.outcome}"
        return Contents("alarm.html", [f"This study cannot say {how_well}."], caveats)
    figures = {}
    if len(tables["burden_curve"].query("model == @DEPLOYED")) > 1:
        figures["burden_curve"] = burden_figure(results)
    if len(tables["lead_times"]) > 1:
        figures["lead_times"] = lead_figure(tables["lead_times"], results.study.horizon_hours)
    answer = [_caught(results), *_against_rivals(results)]
    figures |= risk_figures(tables)
    return Contents("alarm.html", answer, caveats, figures, _models_table(results))


def _caught(results: Results) -> str:
    point, test = keyed(results.tables["models"], model=DEPLOYED), only(results.tables["test_set"])
    lead, burden, ppv = point["median_lead_hours"], point[BURDEN], point["ppv"]
    return "".join(
        [
            f"On {headcount(test.n_stays)} test stays, {results.deployed} catches ",
            f"{_share(point['sensitivity'])} of the onsets of {results.task.outcome} in the ",
            f"{duration(results.study.horizon_hours, 0)} before them",
            f", a median of {duration(lead.value)} ahead" * known(lead.value),
            f", at {number(burden.value, 0)} alerts per 100 bed-days" * known(burden.value),
            ".",
            f" Of those alerts, {percent(ppv)} are followed by an onset that soon."
            * known(ppv.value),
        ]
    )


def _against_rivals(results: Results) -> Iterator[str]:
    caught = keyed(results.tables["models"], "model", measure="sensitivity")
    gains = keyed(results.tables["differences"], "than", model=DEPLOYED, measure="sensitivity")
    if scores := [name for name in SCORES if name in caught]:
        best = max(scores, key=lambda name: np.nan_to_num(caught[name].value, nan=caught[name].low))
        yield (
            f"At the same burden the best ward score, {results.title(best)}, catches "
            f"{_share(caught[best])}{_lead(gains[best]) if best in gains else ''}."
        )
    else:
        yield "The source lacks the inputs of the ward's scores."
    if "hour_alone" in caught:
        burden = keyed(results.tables["models"], model="hour_alone")[BURDEN].value
        at = f", at {number(burden, 0)} alerts" * known(burden)
        yield f"The hour of the stay alone catches {_share(caught['hour_alone'])}{at}."


def _share(row: Row) -> str:
    return percent(row).replace(WITHHELD, "a withheld share")


def _lead(gain: Row) -> str:
    return (
        f", and the model's difference is {number(100 * gain.value, 0, '+')} points "
        f"(95% interval {interval(gain, 0, 100, '+')})"
    )


def _models_table(results: Results) -> list[list[str]]:
    table = results.tables["models"]
    rows = [["Model", "AUROC", "Caught", "Alerts/100 days", "Utility"]]
    for name in table["model"].unique():
        own = keyed(table, model=name)
        rates = (
            percent(own["sensitivity"]),
            number(own[BURDEN].value),
            number(own["utility"].value, 3),
        )
        rows.append([results.title(name), number(own["auroc"].value, 3), *rates])
    return rows
