"""Take out of a model whatever may be of a single stay. Its predictions stay as they are."""

import re
import tomllib
from dataclasses import replace

import tomlkit

from pipelines.config.mapping import Mapping, Rows
from pipelines.decisions.deployed import DeployedModel

WITHHELD_LABEL = "-- withheld"
"""It stands for an outcome's SQL, so that no built-in task of the same name takes its place."""

_DATE = r"\d{4}[-/.][\d*]|\d\d?[-/.](\d\d?|[a-z]{3})[-/.]\d\d|make_(date|timestamp)"
_ID = r"\b(subject|hadm|\w*stay|\w*patient\w*|admission|encounter|event|row)_?id\b"
_ID_IN_SQL = (
    rf"{_ID}[\s\")]*(::\s*\w+|as\s+\w+\s*\))?\s*(not\s+)?"
    r"([=<>!]+|i?like|in|between|when|is\s+(not\s+)?distinct\s+from)"
    r"\s*(any|array|cast)?[\s(\[]*['\d]"
    rf"|['\d][\s)\]]*([=<>!]+|,|as)\s*[\w.\"]*{_ID}|\bvalues\s*\(|\bunnest\s*\("
)
_STRING_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|--[^\n]*|/\*.*?\*/""", re.DOTALL)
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
    notes, label, mapping = [], model.study.label, model.mapping
    if label and label != WITHHELD_LABEL:
        label = _STRING_OR_COMMENT.sub(lambda found: found[1] or " ", label)
        if re.search(f"{_DATE}|{_ID_IN_SQL}", label, re.IGNORECASE):
            label = WITHHELD_LABEL
    if label == WITHHELD_LABEL:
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
    if not model.preparation.is_pooled:
        notes.append(
            "The model stores percentiles of its inputs, and these may include an individual "
            "patient's value, with no id. This happens if an earlier release trained the model, "
            "or if it had too few patients. Editing the percentiles would change the model's "
            "risks. To remove such values, train it again with `earlyward run` before you share "
            "it."
        )
    study = model.study.as_trained().model_copy(update={"label": label, "test_on": []})
    return replace(model.without_stays(), study=study, mapping=mapping), notes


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
        or re.search(rf"{_DATE}|\d{{4}}", " ".join(values), re.IGNORECASE)
        for column, values in rows.where.items()
    )
