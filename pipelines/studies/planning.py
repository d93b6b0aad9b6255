"""Work out which studies a command means, and what to save into them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pipelines.cohort.pooling import about
from pipelines.cohort.request import Request, address_of
from pipelines.config.address import SYNTHETIC, Address
from pipelines.config.study import DEFAULT_PROTOCOL, Study, changed, parse_study
from pipelines.runtime.errors import UserError
from pipelines.runtime.files import digest
from pipelines.sources.formats.folder import Folder
from pipelines.sources.recognition import open_source
from pipelines.sources.source import Origin, Source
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
        settings = changed(file.settings.get(each, {}), changes)
        study = file.parse(each, settings) if changes else file.study(each)
        require_trainable(each, study)
        if {"source", "sources", "task"} & {*flags}:
            open_sources(study, workspace.root, password)
    return plans


def source_flags(sources: Sequence[str]) -> tuple[dict[str, Any], str | None]:
    """The settings for the sources that a user typed, and a database's password."""
    addresses = list(map(Address.given, sources))
    if len(addresses) < 2:
        return (
            ({"source": addresses[0].source, "sources": None}, addresses[0].password)
            if addresses
            else ({}, None)
        )
    if any(each.password for each in addresses):
        raise UserError(
            "With several sources, give a database's password in PGPASSWORD or .pgpass."
        )
    named: dict[str, str] = {}
    for each in addresses:
        name = (
            re.sub(r"[^\w .-]+", "_", Path(each.source.partition("?")[0]).name).lstrip(" .-")[:36]
            or "source"
        )
        n_namesakes = sum(other.partition(" #")[0].lower() == name.lower() for other in named)
        named[f"{name} #{n_namesakes + 1}" if n_namesakes else name] = each.source
    return {"sources": {k.replace(" #", "-"): v for k, v in named.items()}, "source": None}, None


def open_sources(
    study: Study, root: Path, password: str | None = None
) -> dict[str, tuple[Source, Request]]:
    """Each of a study's sources by name, and what the study asks of it. No table is read."""
    opened, folders = {}, dict[Path, str]()
    for name, own in study.by_source.items():
        with about(name):
            source = open_source(address_of(own, password), root)
            opened[name] = source, Request.of(own, source)
            if (
                isinstance(source.place, Folder)
                and folders.setdefault(source.place.path, name) != name
            ):
                raise UserError(
                    f"It is the same folder as {folders[source.place.path]}. List it once."
                )
    return opened


def require_trainable(name: str, study: Study) -> None:
    if study.adapted_from:
        raise UserError(
            f"Study {name} holds an adapted model, and trains none. To adapt it again, use "
            "`earlyward recalibrate` or `finetune`. To train afresh, take adapted_from out of "
            "studies.toml."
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
    if not {"source", "sources"} & {*flags}:
        # Beside studies of real data, no synthetic one is started unasked.
        existing: Plans = {
            each: flags for each, kept in stored.items() if each == name_for(str(kept.get("task")))
        }
        if any(
            stored[each].get("source", SYNTHETIC) != SYNTHETIC or "sources" in stored[each]
            for each in existing
        ):
            return existing
    study = parse_study(name or "study", changed(flags, {"task": "any"}))
    offered = {
        each: [task.name for task in open_source(address_of(own, password), workspace.root).tasks()]
        for each, own in study.by_source.items()
    }
    first, *others = offered.values()
    shared = [task for task in first if all(task in each for each in others)]
    if not (tasks := list(dict.fromkeys([*shared, *workspace.studies().labels()]))):
        if others:
            listed = "; ".join(f"{k} has {', '.join(v) or 'none'}" for k, v in offered.items())
            raise UserError(f"The sources have no task in common: {listed}.")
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
