"""Work out which studies a command means, and save its flags into them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipelines.catalogue import TASKS
from pipelines.sources.ingest import open_source
from pipelines.study import SYNTHETIC, parse_study
from pipelines.workspace import Workspace


def plan_studies(workspace: Workspace, name: str | None, flags: Mapping[str, Any]) -> list[str]:
    """`flags` holds the settings that were given. Nothing is saved unless all are sound."""
    stored = workspace.stored_settings()
    flags = dict(flags)
    if flags.get("source", SYNTHETIC) != SYNTHETIC:
        flags["source"] = str(Path(flags["source"]).expanduser().resolve())
    plans = {name: flags} if name in stored else _name_studies(workspace, name, flags)
    for each, changes in plans.items():
        study = parse_study(each, {**stored.get(each, {}), **changes})
        if "source" in flags or "task" in flags:
            open_source(study.source, workspace).tables_for(study.task)
    for each, changes in plans.items():
        workspace.save_study(each, changes)
    return list(plans)


def known_studies(workspace: Workspace) -> list[str]:
    """The studies to offer in the UI. An empty workspace gets the synthetic ones."""
    return list(workspace.stored_settings()) or plan_studies(workspace, None, {})


def _name_studies(
    workspace: Workspace, name: str | None, flags: Mapping[str, Any]
) -> dict[str, Mapping[str, Any]]:
    protocol = flags.get("protocol", "thesis")
    if "task" in flags:
        return {name or f"{flags['task']}-{protocol}": flags}
    tasks = open_source(flags["source"], workspace).tasks() if "source" in flags else list(TASKS)
    plans = {
        f"{name}-{task}" if name else f"{task}-{protocol}": {**flags, "task": task}
        for task in tasks
    }
    if name and len(tasks) == 1:
        return {name: {**flags, "task": tasks[0]}}
    # Beside studies of real data, no synthetic one is started unasked.
    stored = workspace.stored_settings()
    existing = {each: dict(flags) for each in plans if each in stored}
    is_real = any(stored[each].get("source", SYNTHETIC) != SYNTHETIC for each in existing)
    return dict(existing if is_real and "source" not in flags else plans)
