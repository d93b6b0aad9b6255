"""A clinical study's answer in three sentences, and its figures."""

from pipelines.reporting.caveats import caveats_of
from pipelines.reporting.formats import (
    WITHHELD,
    duration,
    headcount,
    interval,
    keyed,
    listed,
    number,
    only,
    percent,
)
from pipelines.reporting.report import Contents, Results
from pipelines.reporting.window import models_table, window_figures


def contents(results: Results) -> Contents:
    answer = [operating_point(results)]
    if "against_fixed_hour" in results.tables:
        answer.append(_verdict(results))
    if "certificates" in results.tables and "operating_point" in results.tables:
        answer.append(_guarantee(results))
    figures = window_figures(results)
    return Contents("clinical.html", answer, caveats_of(results), figures, models_table(results))


def operating_point(results: Results) -> str:
    outcome, tables = results.task.outcome, results.tables
    if "operating_point" not in tables:
        return f"This study cannot say how early or how well {results.deployed} calls {outcome}."
    point = keyed(tables["operating_point"])
    titles = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV"}
    rates = [f"{title} {percent(point[name])}" for name, title in titles.items()]
    rates += [f"{percent(point['alerts'], unit='')} alerts per 100 stays"]
    shown = [rate for rate in rates if WITHHELD not in rate]
    how_well = f"with {listed(shown)}" if shown else "but they are too few to show how well"
    return (
        f"On {headcount(only(tables['test_set']).n_stays)} test stays, {results.deployed} calls "
        f"{outcome} after {duration(point['hours_seen'].value)} of {results.study.hours} on "
        f"average, {how_well}."
    )


def _verdict(results: Results) -> str:
    cost = keyed(results.tables["against_fixed_hour"])["cost"]
    if only(results.tables["test_set"]).is_too_small:
        return "The test patients are too few to say whether adaptive halting beats a fixed hour."
    if not cost.is_adaptive:
        return (
            "Adaptive halting does not beat the best fixed hour: the rule that was chosen calls "
            "every stay at the same hour."
        )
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
        f"{100 * rule.max_loss:g}% of all stays get a wrong call where the full window's is right."
    )
