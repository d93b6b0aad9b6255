"""A clinical study's answer in a few sentences, and its figures."""

from pipelines.protocols.evaluator import DEPLOYED
from pipelines.reporting.caveats import caveats_of
from pipelines.reporting.formats import (
    duration,
    interval,
    keyed,
    known,
    listed,
    number,
    only,
    percent,
)
from pipelines.reporting.report import Contents, Results
from pipelines.reporting.sentences import auroc_of, on_test_stays, says_something, too_few
from pipelines.reporting.window import models_table, window_figures


def contents(results: Results) -> Contents:
    answer = operating_point(results)
    if "against_fixed_hour" in results.tables:
        answer.append(_verdict(results))
    if "certificates" in results.tables and "operating_point" in results.tables:
        answer.append(_guarantee(results))
    figures = window_figures(results)
    return Contents("clinical.html", answer, caveats_of(results), figures, models_table(results))


def operating_point(results: Results) -> list[str]:
    """Each sentence has its figures from one moment: the call, or the end of the window."""
    outcome, tables, hours = results.task.outcome, results.tables, results.study.hours
    start = f"{on_test_stays(results)}, {results.deployed}"
    at_end = keyed(tables["summary"], model=DEPLOYED)["auroc"]
    if "operating_point" not in tables:
        return [
            f"{start} has {auroc_of(at_end, 2)} for {outcome} after the full {duration(hours, 0)}.",
            f"{too_few(results)} how early or how accurately the model predicts the outcome.",
        ]
    point = keyed(tables["operating_point"])
    titles = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV"}
    rates = [auroc_of(keyed(tables["risk"], risk="at the call")["auroc"])]
    rates += [f"{titles[k]} {percent(point[k])}" for k in titles if says_something(point[k])]
    rates += [f"{percent(point['alerts'], unit='')} alerts per 100 stays"]
    at_call = (
        f"{start} calls {outcome} after {duration(point['hours_seen'].value)} of {hours} on "
        f"average, and at the call it has {listed(rates)}."
    )
    if results.is_external:  # Its first sentence has the AUROC of the full window.
        return [at_call]
    return [at_call, f"After the full {duration(hours, 0)}, it has {auroc_of(at_end)}."]


def _verdict(results: Results) -> str:
    cost = keyed(results.tables["against_fixed_hour"])["cost"]
    if only(results.tables["test_set"]).is_too_small:
        return "The test patients are too few to say whether adaptive halting beats a fixed hour."
    if not cost.is_adaptive:
        return (
            "Adaptive halting does not beat the best fixed hour: the rule that was chosen calls "
            "every stay at the same hour."
        )
    if not known(cost.value):
        verdict = {-1: "beats", 0: "does not clearly beat", 1: "does not beat"}[cost.sign]
        return f"Adaptive halting {verdict} the best fixed hour."
    verdict = "beats" if cost.high < 0 else f"does not {'clearly ' * bool(cost.value < 0)}beat"
    return (
        f"Adaptive halting {verdict} the best fixed hour: it changes the cost (class-balanced "
        f"error + {results.study.training.time_cost:g} × earliness) by "
        f"{number(cost.value, 3, '+')} (95% interval {interval(cost, 3, sign='+')})."
    )


def _guarantee(results: Results) -> str:
    rule = keyed(results.tables["certificates"], "per_class")[False]
    if rule.reason_for_none:
        return f"No early rule is certified, because {rule.reason_for_none}"
    return (
        f"A certified rule decides after {duration(rule.hours_seen)} on average: with "
        f"{100 * results.study.training.confidence:g}% confidence, at most "
        f"{100 * rule.max_loss:g}% of all stays get a wrong prediction that waiting for the full "
        "window would have got right."
    ) + " That holds only for patients like the validation set's." * (
        results.study.split != "random"
    )
