"""Work out which studies a command means, and what to save into them."""

import re
from collections.abc import Mapping
from typing import Any

from pipelines.cohort.request import Request, address_of
from pipelines.config.address import SYNTHETIC
from pipelines.config.study import DEFAULT_PROTOCOL, Study, parse_study
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.sources.recognition import open_source
from pipelines.sources.source import Origin
from pipelines.storage.workspace import Workspace

Plans = dict[str, Mapping[str, Any]]
"""The settings to save into each study."""


def plan_studies(
    workspace: Workspace, name: str | None, flags: Mapping[str, Any], password: str | None = None
) -> Plans:
    """`flags` holds the settings that were given. It refuses them unless all are sound."""
    file = workspace.studies().require_readable()
    is_named = name and name in file.settings
    plans = {str(name): flags} if is_named else _name_studies(workspace, name, flags, password)
    for each, changes in plans.items():
        settings = {**file.settings.get(each, {}), **changes}
        study = file.parse(each, settings) if changes else file.study(each)
        require_trainable(each, study)
        if "source" in flags or "task" in flags:
            Request.of(study, open_source(address_of(study, password), workspace.root))
    return plans


def require_trainable(name: str, study: Study) -> None:
    if study.adapted_from:
        raise UserError(
            f"Study {name} holds a recalibrated model, and trains none. To adapt it again, use "
            "`earlyward recalibrate`. To train afresh, take adapted_from out of studies.toml."
        )


def require_splittable(study: Study, origin: Origin) -> None:
    if study.split == "time" and not origin.has_true_dates:
        raise UserError(
            f"{origin.title} shifts or hides each patient's dates, so it cannot be split by time. "
            "In studies.toml, choose another `split`."
        )


def known_studies(workspace: Workspace) -> list[str]:
    """The studies to offer in the UI. An empty workspace gets the synthetic ones."""
    if not (workspace.studies().settings or workspace.studies().unreadable):
        for name, settings in plan_studies(workspace, None, {}).items():
            workspace.save_study(name, settings)
    return workspace.studies().names


def _name_studies(
    workspace: Workspace, name: str | None, flags: Mapping[str, Any], password: str | None
) -> Plans:
    protocol = flags.get("protocol", DEFAULT_PROTOCOL)

    def name_for(task: str) -> str:
        return f"{name}-{_fit_for_a_name(task)}" if name else f"{_fit_for_a_name(task)}-{protocol}"

    if "task" in flags:
        return {name or name_for(flags["task"]): flags}
    stored = workspace.studies().settings
    if "source" not in flags:
        # Beside studies of real data, no synthetic one is started unasked.
        existing: Plans = {
            each: flags for each, kept in stored.items() if each == name_for(str(kept.get("task")))
        }
        if any(stored[each].get("source", SYNTHETIC) != SYNTHETIC for each in existing):
            return existing
    study = parse_study(name or "study", {**flags, "task": "any"})
    source = open_source(address_of(study, password), workspace.root)
    own = workspace.studies().labels()
    if not (tasks := list(dict.fromkeys([*(task.name for task in source.tasks()), *own]))):
        raise UserError(
            f"{study.source} has no task (an outcome to predict). It lacks the tables for the "
            "built-in outcomes, and its stays table has no column of only 0 and 1. Name an "
            "outcome as `task` to see what is missing."
        )
    if name and len(tasks) == 1:
        return {name: {**flags, "task": tasks[0]}}
    return {name_for(task): {**flags, "task": task} for task in tasks}


def _fit_for_a_name(task: str) -> str:
    """A column's heading may hold anything. Two that differ only in such marks stay apart."""
    plain = re.sub(r"\W+", "_", task).strip("_")[:40]
    return task if plain == task else f"{plain or 'task'}_{digest(task)[:4]}"
