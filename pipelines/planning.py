"""Work out which studies a command means, and save its flags into them."""

import re
from collections.abc import Mapping
from typing import Any

from pipelines.address import SYNTHETIC
from pipelines.errors import UserError
from pipelines.files import digest
from pipelines.sources.recognition import open_source, tables_of, tasks_of
from pipelines.study import parse_study
from pipelines.workspace import Workspace

Plans = dict[str, Mapping[str, Any]]
"""The settings to save into each study."""


def plan_studies(workspace: Workspace, name: str | None, flags: Mapping[str, Any]) -> Plans:
    """`flags` holds the settings that were given. It refuses them unless all are sound."""
    stored = workspace.stored_settings()
    plans = {name: flags} if name and name in stored else _name_studies(workspace, name, flags)
    for each, changes in plans.items():
        study = parse_study(each, {**stored.get(each, {}), **changes})
        if "source" in flags or "task" in flags:
            tables_of(open_source(study, workspace), study)
    return plans


def known_studies(workspace: Workspace) -> list[str]:
    """The studies to offer in the UI. An empty workspace gets the synthetic ones."""
    if not workspace.stored_settings():
        for name, settings in plan_studies(workspace, None, {}).items():
            workspace.save_study(name, settings)
    return list(workspace.stored_settings())


def _name_studies(workspace: Workspace, name: str | None, flags: Mapping[str, Any]) -> Plans:
    protocol = flags.get("protocol", "thesis")

    def name_for(task: str) -> str:
        return f"{name}-{_fit_for_a_name(task)}" if name else f"{_fit_for_a_name(task)}-{protocol}"

    if "task" in flags:
        return {name or name_for(flags["task"]): flags}
    stored = workspace.stored_settings()
    if "source" not in flags:
        # Beside studies of real data, no synthetic one is started unasked.
        existing: Plans = {
            each: flags for each, kept in stored.items() if each == name_for(str(kept.get("task")))
        }
        if any(stored[each].get("source", SYNTHETIC) != SYNTHETIC for each in existing):
            return existing
    study = parse_study(name or "study", {**flags, "task": "any"})
    if not (tasks := tasks_of(open_source(study, workspace))):
        raise UserError(f"{study.source} has the tables for no task.")
    if name and len(tasks) == 1:
        return {name: {**flags, "task": tasks[0]}}
    return {name_for(task): {**flags, "task": task} for task in tasks}


def _fit_for_a_name(task: str) -> str:
    """A column's heading may hold anything. Two that differ only in such marks stay apart."""
    plain = re.sub(r"\W+", "_", task).strip("_")[:40]
    return task if plain == task else f"{plain or 'task'}_{digest(task)[:4]}"
