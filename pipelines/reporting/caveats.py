"""What a reader must know before believing a figure. The terminal and the UI say it too."""

from collections.abc import Iterable, Iterator

import pandas as pd

from pipelines.models.own import NOT_STORABLE
from pipelines.protocols.evaluator import DEPLOYED
from pipelines.reporting.formats import estimated, headcount, keyed, only
from pipelines.reporting.report import Results

_MORE = (
    " Raise repeats, up to 10, to test more patients. If the data need no privacy protection, "
    "set min_cell = 1 in studies.toml."
)


def caveats_of(results: Results, is_calibrated: bool = True) -> list[str]:
    doubts = (
        *_of_size(results),
        *_of_threshold(results),
        *_of_level(results),
        *_of_risks(results, is_calibrated),
    )
    refused: Iterable[str] = (
        results.tables["not_deployable"]["model"] if "not_deployable" in results.tables else []
    )
    return [
        *(of_criteria(results.tables["criteria"]) if "criteria" in results.tables else ()),
        *results.warnings,
        *(results.model.provenance.notices if results.is_external else ()),
        *doubts,
        *(f"{results.title(name)} {NOT_STORABLE}" for name in refused),
    ]


def of_criteria(criteria: pd.DataFrame) -> Iterator[str]:
    for each in criteria[criteria["is_in_hindsight"].astype(bool)].itertuples():
        yield (
            f"This cohort cannot be identified at the bedside: the criterion “{each.criterion}” is "
            "known only later in the stay, or at discharge. In use, the model would also see the "
            "patients whom it leaves out, and may do worse."
            if each.is_applied
            else f"The criterion “{each.criterion}” is not in the model's file, so was not applied."
        )


def _of_threshold(results: Results) -> Iterator[str]:
    thresholds = results.tables.get("thresholds")
    if thresholds is not None and not thresholds["is_met"].all():
        missed = only(thresholds[~thresholds["is_met"]])
        yield (
            f"No threshold gives {missed.target} = {missed.wanted:g} on the stays used to choose "
            f"it. The closest value, {missed.reached:.2g}, was used."
        )


def _of_size(results: Results) -> Iterator[str]:
    test, min_cell = only(results.tables["test_set"]), results.study.min_cell
    if test.is_withheld:
        yield (
            f"The test set is too small to mean anything: one class has fewer than {min_cell} "
            "patients in it, so most of its results are withheld."
        ) + _MORE * (not results.is_external)
    elif test.is_too_small:
        yield (
            f"The test set is too small to mean anything. It has {headcount(test.n_stays)} stays, "
            "so these figures show that the pipeline runs, and cannot rank the models."
        )
    if results.is_quick:
        yield "This was a quick run, so the models are undertrained."


def _of_risks(results: Results, is_calibrated: bool) -> Iterator[str]:
    is_withheld = only(results.tables["test_set"]).is_withheld
    summary = keyed(results.tables["summary"], model=DEPLOYED)
    auroc, slope = summary["auroc"], summary["calibration_slope"]
    if auroc.low <= 0.5:
        wording = results.study.protocol.wording
        moment = wording.auroc_moment.format(hours=results.study.hours)
        figure = "" if is_withheld else f": its AUROC{moment} is {estimated(auroc, 2)}"
        yield f"The deployed model is not clearly better than chance{figure}.{wording.if_no_skill}"
    elif is_withheld:
        return
    # In a very large test set, a slope can differ from 1 beyond chance and not matter.
    elif is_calibrated and not slope.low <= 1 <= slope.high and abs(slope.value - 1) > 0.1:
        yield (
            f"The risks are too {'extreme' if slope.value < 1 else 'moderate'}: their calibration "
            f"slope is {estimated(slope, 2)}, where it should be 1."
        )


def _of_level(results: Results) -> Iterator[str]:
    """A model from elsewhere may rank well, and still be far too high or too low."""
    if not results.is_external or only(results.tables["test_set"]).is_withheld:
        return
    ratio = keyed(results.tables["summary"], model=DEPLOYED)["observed_to_expected"]
    if results.tables.keys() & {"recalibration", "finetuning"}:
        return
    if not ratio.low <= 1 <= ratio.high and abs(ratio.value - 1) > 0.15:
        yield (
            f"The risks are too {'high' if ratio.value < 1 else 'low'} here: observed ÷ expected "
            f"is {estimated(ratio, 2)}. `earlyward finetune` adapts them."
        )
