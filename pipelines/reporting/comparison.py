"""The page that compares two studies."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from pipelines.config.study import Study
from pipelines.evaluation.bootstrap import N_RESAMPLES
from pipelines.protocols.evaluator import Tables
from pipelines.reporting.canvas import BLUE, GREY, as_label, as_uri, canvas, rendered
from pipelines.reporting.formats import (
    MEASURES,
    estimated,
    headcount,
    interval,
    keyed,
    known,
    number,
    only,
)
from pipelines.reporting.pages import render
from pipelines.reporting.sentences import amount
from pipelines.storage.publication import REPORT, Headline

DIFFERENCE = "difference"


@dataclass(frozen=True)
class Comparison:
    studies: dict[str, Study]
    tables: Tables
    """`summary` has both studies, and the first less the second as `difference`.

    `models` has the same as a page shows them, with a range for a rate that is rounded.
    """
    has_same_labels: bool
    is_synthetic: bool

    @property
    def measures(self) -> list[str]:
        """The measures that can be shown without revealing a small group of patients."""
        is_withheld = only(self.tables["test_set"]).is_withheld
        return ["auroc"] if is_withheld else list(self.tables["summary"]["measure"].unique())


def said_of(comparison: Comparison) -> Headline:
    (first, a), (second, b) = comparison.studies.items()
    summary, test = comparison.tables["summary"], only(comparison.tables["test_set"])
    caveats = [
        text
        for text, applies in {
            "The data are synthetic.": comparison.is_synthetic,
            "The studies label some of these stays differently, so they answer different "
            "questions.": not comparison.has_same_labels,
            "The costs are not directly comparable: each penalises the share of its own study's "
            "window that was used, and the windows differ in length.": (
                a.hours != b.hours and "cost" in comparison.measures
            ),
            "The studies count their hours from different time zeros, so they predict at different "
            "moments.": a.cohort.time_zero != b.cohort.time_zero,
            "Too few patients are in both studies' test sets to rank the studies. With repeats = "
            "10, each study tests every patient.": test.is_too_small or test.is_withheld,
        }.items()
        if applies
    ]
    cohort = f"Both studies tested {headcount(test.n_stays)} stays."
    gain = keyed(summary, model=DIFFERENCE)["auroc"]
    verdict = "is within chance" if gain.low <= 0 <= gain.high else "is more than chance explains"
    aurocs = keyed(summary, "model", measure="auroc")
    moment = a.protocol.wording.whole_run
    answer = (
        f"{moment}, {first} has an AUROC of {number(aurocs[first].value, 3)} and {second} one of "
        f"{number(aurocs[second].value, 3)}. The difference (first minus second) is "
        f"{number(gain.value, 3, '+')} (95% interval {interval(gain, 3, sign='+')}), which "
        f"{verdict}."
    )
    rows = [["", first, second, "Difference (95% interval)"]]
    shown = summary if test.is_withheld else comparison.tables["models"]
    for name in comparison.measures:
        own, (title, decimals) = keyed(shown, "model", measure=name), MEASURES[name]
        if known(own[DIFFERENCE].low):
            values = (amount(own[each], decimals) for each in (first, second))
            difference = keyed(summary, model=DIFFERENCE)[name]
            about = "" if known(own[DIFFERENCE].value) else "about "
            rows.append([title, *values, about + estimated(difference, decimals, sign="+")])
    return Headline(cohort=cohort, caveats=caveats, answer=[answer], models=rows)


def comparison_files(comparison: Comparison) -> dict[str, bytes]:
    (first, a), (second, b) = comparison.studies.items()
    figure = _forest(comparison, f"{as_label(first)} minus {as_label(second)}")
    files = {
        f"figures/differences.{k}": rendered(figure, k, comparison.is_synthetic)
        for k in ("svg", "pdf")
    }
    one, other = (
        each.model_dump() | each.training.model_dump() | _cohort_settings(each) for each in (a, b)
    )
    page = render(
        "comparison.html",
        names=[first, second],
        said=said_of(comparison),
        image=as_uri(files["figures/differences.svg"], "svg+xml"),
        settings=[
            (k, v, other[k])
            for k, v in one.items()
            if v != other[k] and k not in ("training", "label", "first_of", "cohort")
        ],
        n_resamples=N_RESAMPLES,
    )
    return files | {REPORT: page.encode()}


def _cohort_settings(study: Study) -> dict[str, object]:
    """Criteria go by their names, since their SQL may name patients."""
    rules = study.cohort
    names = {
        key: ", ".join(each.name for each in getattr(rules, key)) for key in ("include", "exclude")
    }
    return dict(rules) | {"time_zero": str(rules.time_zero)} | names


def _forest(comparison: Comparison, title: str) -> Figure:
    differences = keyed(comparison.tables["summary"], model=DIFFERENCE)
    shares = ("auroc", "auprc", "sensitivity", "specificity", "ppv", "cost", "utility")
    rows = [differences[name] for name in comparison.measures if name in shares][::-1]
    figure, (ax,) = canvas(1.1 + 0.35 * len(rows))
    titles = [MEASURES[row.measure][0] for row in rows]
    ax.axvline(0, color=GREY, linestyle=":")
    ax.hlines(titles, [row.low for row in rows], [row.high for row in rows], color=BLUE)
    ax.plot([row.value for row in rows], titles, "o", color=BLUE)
    ax.set(xlabel=title, ylim=(-0.6, len(rows) - 0.4))
    return figure
