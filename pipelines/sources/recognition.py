"""Tell a source's kind from its tables, and what a study can ask of it."""

from pathlib import Path

from pipelines.address import SYNTHETIC, is_url
from pipelines.catalogue import TASKS
from pipelines.errors import UserError
from pipelines.sources.challenge import Challenge, find_sets
from pipelines.sources.database import Database
from pipelines.sources.folder import ENDINGS, Folder
from pipelines.sources.layouts import CHALLENGE_2012, MIMIC_III, MIMIC_IV, OWN_TABLES, Table
from pipelines.sources.own_tables import OwnTables
from pipelines.sources.synthetic import write_synthetic
from pipelines.study import Study, plain_name
from pipelines.workspace import Workspace

Source = Folder | Database


def open_source(study: Study, workspace: Workspace) -> Source:
    """A relative path starts at the workspace."""
    if is_url(study.source):
        return Database.recognise(study.source, study.database_schema)
    if study.source == SYNTHETIC:
        return Folder(write_synthetic(workspace.sources / SYNTHETIC), MIMIC_III)
    return _recognise(workspace.root / Path(study.source).expanduser())


def _recognise(path: Path) -> Folder:
    if path.exists() and find_sets(path):
        return Challenge(path, CHALLENGE_2012)
    if not path.is_dir():
        raise UserError(f"{path} is not a folder. Give --source the folder that holds the tables.")
    # MIMIC-IV's tables may lie in hosp/ and icu/, or flat like MIMIC-III's.
    mimic, own = Folder(path, MIMIC_IV), OwnTables(path, OWN_TABLES)
    if sum(map(own.has, OWN_TABLES.tables)) * 2 > sum(map(mimic.has, MIMIC_IV.tables_for(set()))):
        return own
    if not any(map(mimic.has, MIMIC_IV.tables)):
        raise UserError(
            f"{path} holds no source that Earlyward knows. It needs MIMIC's tables (patients, "
            "admissions, icustays, chartevents), Challenge 2012's set-a, or your own stays and "
            f"events. Tables may end in {', '.join(ENDINGS)}."
        )
    is_fourth = "anchor_age" in map(plain_name, mimic.headings(MIMIC_IV.tables[0]))
    return mimic if is_fourth else Folder(path, MIMIC_III)


def tasks_of(source: Source) -> list[str]:
    """The tasks that it has the tables to label."""
    if isinstance(source, OwnTables):
        if tasks := source.tasks():
            return tasks
        raise UserError(
            f"The stays table in {source} has no task: a column that holds 0 and 1 and nothing "
            "else. Add one, or name it with --task to see what is wrong with it."
        )
    return [
        task.name
        for task in TASKS.values()
        if source.layout.offers(task.needs)
        and all(source.has(each) for each in source.layout.tables if each.only_for == task.needs)
    ]


def tables_of(source: Source, study: Study, is_prediction: bool = False) -> list[Table]:
    """The tables that a study reads. A prediction needs no outcome, and takes labs if it can."""
    if isinstance(source, OwnTables):
        return source.tables_for(None if is_prediction else study.task)
    layout = source.layout
    needs: set[str] = {study.protocol}
    has_labs = all(source.has(each) for each in layout.tables if each.only_for == "labs")
    if any(variable.lab for variable in study.catalogued) and (has_labs or not is_prediction):
        needs.add("labs")
    if is_prediction:
        return layout.tables_for(needs)
    if study.task not in TASKS or not layout.offers(TASKS[study.task].needs):
        choice = " or ".join(tasks_of(source))
        raise UserError(f"{layout.title} has no task {study.task!r}. Choose {choice}.")
    if study.count_resistant_cultures:
        needs.add("resistance")
    return layout.tables_for(needs | {"training", TASKS[study.task].needs})
