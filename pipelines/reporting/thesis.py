"""The answer and figures of a study under the thesis's protocol."""

from pipelines.protocols.evaluator import DEPLOYED
from pipelines.reporting import clinical, model_figures
from pipelines.reporting.caveats import caveats_of
from pipelines.reporting.clinical import operating_point
from pipelines.reporting.data_figures import coverage_figure
from pipelines.reporting.formats import Row, duration, keyed, known, only, percent
from pipelines.reporting.report import Contents, Results
from pipelines.reporting.sentences import auroc_of, on_test_stays
from pipelines.reporting.window import models_table, window_figures


def contents(results: Results) -> Contents:
    if results.is_external:  # Other stays are taken as they come, as a ward would see them.
        return clinical.contents(results)
    tables, figures = results.tables, window_figures(results)
    if "coverage" in tables:
        figures["coverage"] = coverage_figure(tables["coverage"], results.study.hours)
    if len(tables.get("earliest_halts", ())):
        figures["earliest_halts"] = model_figures.earliest_halts_figure(results)
    if "class_curves" in tables:
        for name, curves in tables["class_curves"].groupby("model"):
            figures[str(name)] = model_figures.class_curves_figure(curves, results.task)
    answer = _answer(results) if "settings" in tables else operating_point(results)
    # Its risks are of balanced classes, and most of its models are not calibrated.
    caveats = caveats_of(results, is_calibrated=False)
    return Contents("thesis.html", answer, caveats, figures, models_table(results))


def _answer(results: Results) -> list[str]:
    tables, hours = results.tables, results.study.hours
    full = keyed(tables["settings"], "setting", model="lstm_fh")[f"halt_step={hours}"]

    def how_well(model: str) -> str:
        own = keyed(tables["models"], model=model)
        return (
            f"predicts after {own['hours_seen'].value:.1f} hours on average, with a balanced "
            f"accuracy of {percent(own['balanced_accuracy'])}."
        )

    auroc = auroc_of(keyed(tables["summary"], model=DEPLOYED)["auroc"])
    sentences = [
        f"{on_test_stays(results)}, {results.deployed} has {auroc} for {results.task.outcome} "
        f"after the full {duration(hours, 0)}.",
        f"After the whole {hours}-hour window, an LSTM predicts the outcome correctly in about "
        f"{full.balanced_accuracy:.0%} of test stays, where guessing gets 50%.",
        f"With optimal stopping, an LSTM {how_well('optimal_stopping')}",
        f"EARLIEST, which learns when to predict, {how_well('earliest')}",
    ]
    is_too_small = only(tables["test_set"]).is_too_small
    return sentences if is_too_small else [*sentences, comparison(only(tables["earliest_gain"]))]


def comparison(gain: Row) -> str:
    sentence = (
        f"That is {100 * abs(gain.value):.1f} points {'above' if gain.value >= 0 else 'below'} an "
        "LSTM that always halts equally early"
    )
    if not known(gain.low):
        return f"{sentence}, but one repeat cannot tell a difference from chance."
    verdict = "within chance" if gain.low <= 0 <= gain.high else "more than chance explains"
    interval = f"95% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f}"
    return f"{sentence}, which is {verdict} ({interval})."
