"""An alarm study's answer in a few sentences, and its figures."""

from collections.abc import Iterator

from pipelines.decisions.timeline import BURDEN
from pipelines.evaluation.alarm_performance import EARLIER_ALERTS, LEAD
from pipelines.evaluation.rivals import HOUR_ALONE
from pipelines.features.scores import SCORES
from pipelines.protocols.evaluator import BEFORE, DEPLOYED
from pipelines.reporting.alarm_figures import burden_figure, lead_figure
from pipelines.reporting.caveats import caveats_of
from pipelines.reporting.formats import duration, interval, keyed, known, number, only, percent
from pipelines.reporting.report import Contents, Results
from pipelines.reporting.risk_figures import risk_figures
from pipelines.reporting.sentences import amount, auroc_of, on_test_stays, says_something, too_few


def contents(results: Results) -> Contents:
    tables, caveats = results.tables, caveats_of(results)
    if "models" not in tables:
        return Contents("alarm.html", _from_the_summary(results), caveats)
    figures = {}
    if len(tables["burden_curve"].query("model == @DEPLOYED")) > 1:
        figures["burden_curve"] = burden_figure(results)
    if len(tables["lead_times"]) > 1:
        figures["lead_times"] = lead_figure(tables["lead_times"], results.study.horizon_hours)
    answer = [_caught(results), *against_rivals(results), *_warning_time(results)]
    figures |= risk_figures(tables)
    return Contents("alarm.html", answer, caveats, figures, _models_table(results))


def _from_the_summary(results: Results) -> list[str]:
    aurocs = keyed(results.tables["summary"], "model", measure="auroc")
    hour = f", and the hour of the stay alone has {number(aurocs[HOUR_ALONE].value, 2)}"
    return [
        f"{on_test_stays(results)}, {results.deployed} has {auroc_of(aurocs[DEPLOYED], 2)} for "
        f"{results.task.outcome} in the next {duration(results.study.horizon_hours, 0)}{hour}.",
        f"{too_few(results)} how many onsets it catches, or that it beats the hour alone.",
    ]


def _caught(results: Results) -> str:
    point = keyed(results.tables["models"], model=DEPLOYED)
    ppv = f" Of those alerts, {percent(point['ppv'])} are followed by an onset that soon."
    # An external report begins with a sentence of its own on the AUROC.
    auroc = "" if results.is_external else f" has {auroc_of(point['auroc'])}. It"
    return (
        f"{on_test_stays(results)}, {results.deployed}{auroc} catches "
        f"{percent(point['sensitivity'])} of the onsets of {results.task.outcome} in the "
        f"{duration(results.study.horizon_hours, 0)} before them, at {amount(point[BURDEN])} "
        f"alerts per 100 bed-days.{ppv if says_something(point['ppv']) else ''}"
    )


def against_rivals(results: Results) -> Iterator[str]:
    tables = results.tables
    gains = keyed(tables["differences"], "than", model=DEPLOYED, measure="sensitivity")

    def catches(name: str) -> str:
        own, gain = keyed(tables["models"], model=name), gains[name]
        said = f"catches {percent(own['sensitivity'])} at {amount(own[BURDEN])} alerts"
        if not known(gain.value):
            return said
        return (
            f"{said} (the model's difference is {number(100 * gain.value, 0, '+')} points, "
            f"95% interval {interval(gain, 0, 100, '+')})"
        )

    sign = 0 if only(tables["test_set"]).is_too_small else gains[HOUR_ALONE].sign
    verdict = {1: "beats", 0: "does not clearly beat", -1: "does worse than"}[sign]
    yield f"The model {verdict} the hour of the stay alone, which {catches(HOUR_ALONE)}."
    ranked = tables["summary"].pivot(index="model", columns="measure", values="value")
    scores = ranked[ranked.index.isin(SCORES)].sort_values(["sensitivity", "auroc"]).index
    if len(scores):
        yield f"The best ward score, {results.title(scores[-1])}, {catches(scores[-1])}."
    else:
        yield "The source lacks the inputs of the ward's scores."


def _warning_time(results: Results) -> Iterator[str]:
    point = keyed(results.tables["models"], model=DEPLOYED)
    if known(point[LEAD].low):
        earlier = amount(point[EARLIER_ALERTS]).replace(".0", "")
        yield (
            f"Where an onset is caught, the stay's first alert comes a median of "
            f"{amount(point[LEAD], 0)} hours before it, and the patient gets a median of {earlier} "
            f"alert{'s' * (earlier != '1')} that come{'s' * (earlier == '1')} too early to count."
        )


def _models_table(results: Results) -> list[list[str]]:
    table = results.tables["models"]
    rows = [["Model", "AUROC", "Caught", "Alerts/100 days", "Utility"]]
    for name in table.loc[table["model"] != BEFORE, "model"].unique():
        own = keyed(table, model=name)
        rates = percent(own["sensitivity"]), amount(own[BURDEN]), amount(own["utility"], 3)
        rows.append([results.title(name), amount(own["auroc"], 3), *rates])
    return rows
