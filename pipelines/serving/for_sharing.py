"""Take out of a model whatever may be of a single stay. Its predictions stay as they are."""

import re
import tomllib
from dataclasses import replace

import tomlkit

from pipelines.cohort.criteria import is_private
from pipelines.cohort.own_sql import DATE, may_name_patients, without_comments
from pipelines.config.cohort import CohortRules, Criterion
from pipelines.config.mapping import Mapping, Rows
from pipelines.decisions.deployed import DeployedModel

WITHHELD_LABEL = "-- withheld"
"""It stands for an outcome's SQL, so that no built-in task of the same name takes its place."""

_ID_AND_TIME_KEYS = (
    "stay_id",
    "subject_id",
    "event_id",
    "time",
    "known",
    "start_time",
    "end_time",
    "birth_date",
)


def for_sharing(model: DeployedModel) -> tuple[DeployedModel, list[str]]:
    """The model, and what its holder must know about that."""
    notes, label, mapping = [], _shared_label(model.study.label), model.mapping
    first_of = {name: _shared_label(each) for name, each in model.study.first_of.items()}
    cohort = shared_cohort(model.study.cohort)
    notes += [
        f"The criterion “{each.name}” may name patients or dates, so the file keeps only its name. "
        "It is not applied to other stays."
        for each in cohort.criteria
        if each.is_withheld
    ]
    if WITHHELD_LABEL in (label, *first_of.values()):
        notes.append(
            "The outcome's SQL may name patients or dates, so the file leaves it out. To evaluate "
            "the model, name the outcome with --task."
        )
    if mapping:
        settings = tomllib.loads(mapping)
        mapping = tomlkit.dumps(settings)  # Without its comments.
        if any(map(_selects_patients, Mapping.model_validate(settings).parts())):
            mapping = ""
            notes.append(
                "The mapping may select rows by id or date, so the file leaves it out. To read a "
                "source with the model, name a mapping with --mapping."
            )
    if model.plug_ins:
        notes.append(
            f"The model runs {', '.join(model.plug_ins)}. The file does not hold that code, so "
            "send it too. Whoever uses the file must name each function with --trust."
        )
    if not model.preparation.is_pooled:
        notes.append(
            "The model stores percentiles of its inputs, and these may include an individual "
            "patient's value, with no id. This happens if an earlier release trained the model, "
            "or if it had too few patients. Editing the percentiles would change the model's "
            "risks. To remove such values, train it again with `earlyward run` before you share "
            "it."
        )
    shared: dict[str, object] = {
        "label": label,
        "first_of": first_of,
        "cohort": cohort,
        "test_on": [],
    }
    study = model.study.as_trained().model_copy(update=shared)
    return replace(model.without_stays(), study=study, mapping=mapping), notes


def shared_cohort(cohort: CohortRules) -> CohortRules:
    def shared(criterion: Criterion) -> Criterion:
        texts = criterion.model_dump(include={"where", "query"}, exclude_none=True)
        if is_private(criterion):
            return Criterion(name=criterion.name, is_withheld=True)
        return criterion.model_copy(update={k: without_comments(v) for k, v in texts.items()})

    lists = {key: list(map(shared, getattr(cohort, key))) for key in ("include", "exclude")}
    return cohort.model_copy(update=lists)


def _shared_label(sql: str | None) -> str | None:
    if not sql or sql == WITHHELD_LABEL:
        return sql
    return WITHHELD_LABEL if may_name_patients(sql) else without_comments(sql)


def _selects_patients(rows: Rows) -> bool:
    named = (getattr(rows, key, None) for key in _ID_AND_TIME_KEYS)
    columns = {
        column.casefold()
        for each in named
        if isinstance(each, str | list)
        for column in ([each] if isinstance(each, str) else each)
    }
    return any(
        column.casefold() in columns
        or re.search(rf"{DATE}|\d{{4}}", " ".join(values), re.IGNORECASE)
        for column, values in rows.where.items()
    )
