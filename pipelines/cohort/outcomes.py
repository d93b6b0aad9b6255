"""The outcome that a study asks for: one task or the first of several, within its follow-up."""

from dataclasses import replace

from pipelines.cohort.own_sql import checked_select
from pipelines.config.study import Study
from pipelines.config.tasks import Task
from pipelines.sources.source import Source


def task_of(study: Study, source: Source) -> Task:
    labels = study.first_of or {study.task: study.label}
    parts = [_task(name, label, study, source) for name, label in labels.items()]
    task = parts[0] if len(parts) == 1 else _first_of(study.task, parts)
    return _within(task, study.follow_up_days) if study.follow_up_days else task


def _task(name: str, label: str | None, study: Study, source: Source) -> Task:
    if label is None:
        task = source.task(name)
    else:
        task = own_task(name, label, {*study.own_variables})
        source.require(task)
    for setting, variant in task.variants:
        task = variant if getattr(study, setting) else task
    return task


def own_task(name: str, text: str, own_variables: set[str]) -> Task:
    """One that a user writes as a SELECT in the workspace."""
    file = f"sql/labels/{name}.sql"
    own = checked_select(file, text, "admission_id label", own_variables)
    onset = f"CAST({'occurred_at' if 'occurred_at' in own.columns else 'NULL'} AS TIMESTAMP)"
    return Task(
        name,
        f"the outcome “{name}”",
        "Without the outcome",
        "With the outcome",
        needs=own.needs,
        caveat=f"The label is the workspace's own, from {file}.",
        made_of=own.variables,
        sql="SELECT admission_id, MAX(CAST(label AS INTEGER)) AS label, "
        f"MIN(CASE WHEN CAST(label AS INTEGER) = 1 THEN {onset} END) AS occurred_at "
        f"FROM ({own.sql}) AS own GROUP BY admission_id",
    )


def _first_of(name: str, parts: list[Task]) -> Task:
    made_of = (each for part in parts if not part.is_given for each in part.made_of)
    return Task(
        name,
        " or ".join(part.outcome for part in parts),
        "Without the outcome",
        "With the outcome",
        needs=tuple(dict.fromkeys(need for part in parts for need in part.needs)),
        caveat=" ".join(
            [
                "The outcome is whichever of its parts comes first.",
                *filter(None, (part.caveat for part in parts)),
            ]
        ),
        made_of=tuple(dict.fromkeys(made_of)),
        must_be_recorded=tuple(each for part in parts for each in part.must_be_recorded),
        is_given=all(part.is_given for part in parts),
        may_be_unknown=any(part.may_be_unknown for part in parts),
        parts=tuple(parts),
    )


def _within(task: Task, days: int) -> Task:
    caveat = (
        f"The outcome counts if it came within {days} days of time zero. A death counts after "
        "discharge too, where the source records it. A stay without the outcome that was followed "
        "for less time is left out, since its outcome is not known."
    )
    return replace(
        task,
        outcome=f"{task.outcome.replace(' in hospital', '')} within {days} days",
        needs=(*task.needs, *["death_dates"] * task.is_death),
        caveat=f"{caveat} {task.caveat}".strip(),
        may_be_unknown=True,
    )
