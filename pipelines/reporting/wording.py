"""A study's result in plain sentences, for the report and the terminal."""

from dataclasses import replace

from pipelines.build import Build
from pipelines.catalogue import Task
from pipelines.evaluation.summary import Summary


def reported_task(build: Build) -> Task:
    """The task, named for what its label counts under the study's settings."""
    if not (build.task.needs == "cultures" and build.study.count_resistant_cultures):
        return build.task
    return replace(
        build.task,
        outcome="a positive MRSA screen or culture",
        negative="No MRSA found",
        positive="MRSA found",
        caveat="The label counts organism 80293, which is a positive screening swab, and any "
        "culture of oxacillin-resistant S. aureus, so it mixes carriage with infection. "
        "Admissions that were never screened or cultured count as negative.",
    )


def answer(summary: Summary, task: Task, hours: int) -> list[str]:
    full, early = summary.full_window, summary.operating_points.loc["earliest"]
    sentences = [
        f"After the whole {hours}-hour window, an LSTM calls {task.outcome} correctly in "
        f"{full['accuracy']:.0%} of test stays, where guessing gets 50%.",
        f"EARLIEST, choosing its own moment, calls it after {early['earliness'] * hours:.1f} hours "
        f"on average and is right in {early['accuracy']:.0%}.",
    ]
    if "optimal_stopping" in summary.operating_points.index:
        stopped = summary.operating_points.loc["optimal_stopping"]
        sentences.insert(
            1,
            f"With optimal stopping, an LSTM calls it after {stopped['earliness'] * hours:.1f} "
            f"hours on average and is right in {stopped['accuracy']:.0%}.",
        )
    return sentences if summary.is_too_small else [*sentences, _comparison(summary)]


def size_warning(summary: Summary) -> str | None:
    if not summary.is_too_small:
        return None
    return (
        f"The test set is too small to mean anything. With {summary.n_test} stays, chance alone "
        f"moves an accuracy by about {100 * summary.chance_margin:.0f} points either way. "
        "These figures show that the pipeline runs, and cannot rank the models."
    )


def _comparison(summary: Summary) -> str:
    gain, margin = 100 * summary.gain.mean, summary.gain.margin
    sentence = (
        f"That is {abs(gain):.1f} points {'above' if gain >= 0 else 'below'} an LSTM that "
        "always halts equally early"
    )
    if margin is None:
        return f"{sentence}, but one repeat cannot tell a difference from chance."
    interval = f"95% interval {gain - 100 * margin:+.1f} to {gain + 100 * margin:+.1f}"
    verdict = "more than chance explains" if abs(gain) > 100 * margin else "within chance"
    return f"{sentence}, which is {verdict} ({interval})."
