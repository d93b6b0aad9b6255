"""Say what Earlyward makes of a source. It gives names and counts, and no patient's value."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from pipelines.config.address import Address, is_url
from pipelines.config.catalogue import VARIABLES
from pipelines.config.tasks import TASKS
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import Progress, portion, unwatched
from pipelines.sources.formats.folder import Folder
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import INTEGER, Table
from pipelines.sources.kinds.mimic import DICTIONARIES
from pipelines.sources.mapped.draft import draft_mapping, tables_in
from pipelines.sources.recognition import open_source
from pipelines.sources.source import Source

_LEAST_PATIENTS, _MAX_MATCHES = 11, 100
_MODULES = ("hosp", "icu")


@dataclass(frozen=True)
class Inspection:
    lines: list[str]
    draft: str = ""
    """A mapping, for a folder that needs one."""


def inspect(address: Address, root: Path) -> Inspection:
    folder = Path(address.source)
    try:
        source = open_source(address, root)
    except UserError as refusal:
        if is_url(address.source) or address.mapping_in(root) or not folder.is_dir():
            raise
        if not any(tables_in(folder)):
            raise refusal from None
        return Inspection(
            [f"{folder} is no source that Earlyward knows, so it needs a mapping."],
            draft_mapping(folder),
        )
    return Inspection(list(_described(source)))


def _described(source: Source) -> Iterator[str]:
    place, tasks = source.place, [task.name for task in source.tasks()]
    yield f"Recognised: {source.origin.description}"
    yield f"Tables:     {', '.join(table.name for table in source.tables if place.has(table))}"
    if absent := [table for table in source.tables if not place.has(table)]:
        yield f"Missing:    {', '.join(table.name for table in absent)}"
    yield f"Tasks:      {', '.join(tasks) or 'none'}"
    for task in TASKS.values():
        if task.name not in tasks and (
            lacking := [t.name for t in absent if t.only_for in task.needs]
        ):
            yield f"            {task.name} would need {', '.join(lacking)}"
    if variables := source.origin.variables:
        yield f"Variables:  {', '.join(variables)}"
    if isinstance(place, Folder) and place.path.is_dir():
        used = {path for table in source.tables if place.has(table) for path in place.files(table)}
        files = [
            path
            for pattern in ("[!.]*", "[!.]*/[!.]*")
            for path in place.path.glob(pattern)
            if path.is_file()
        ]
        others = sorted(path.name for path in files if path not in used and path.parent not in used)
        # A long list may be of records, whose names are ids.
        named = [name for name in others if not any(map(str.isdigit, name.replace("256", "")))]
        named += [f"{len(others) - len(named):,} more"] * (named != others)
        yield f"Ignored:    {', '.join(named) or 'nothing'}"


def search_items(source: Source, words: str, progress: Progress) -> pd.DataFrame:
    """MIMIC's items whose labels hold the words, with their rows and patients."""
    found, places = (
        [],
        {"chart": DICTIONARIES[0], "output": DICTIONARIES[0], "lab": DICTIONARIES[1]},
    )
    for index, (place, dictionary) in enumerate(places.items()):
        events = Table(
            f"{place}events", {"itemid": INTEGER, "subject_id": INTEGER}, folders=_MODULES
        )
        if not (source.place.has(dictionary) and source.place.has(events)):
            continue
        items = pa.concat_tables(source.place.read(dictionary, Spelling(), unwatched)).to_pandas()
        items = items[items["label"].str.contains(words, case=False, regex=False, na=False)]
        if len(items) > _MAX_MATCHES:
            raise UserError(f"{len(items):,} items match. Search for something longer.")
        if len(items):
            wanted = Table(
                events.name,
                events.columns,
                tuple(items["itemid"].tolist()),
                _MODULES,
                may_be_empty=True,
            )
            pieces = source.place.read(wanted, Spelling(), portion(progress, index, 1, len(places)))
            counts = pa.concat_tables(
                p.group_by(list(events.columns)).aggregate([([], "count_all")]) for p in pieces
            )
            sizes = (
                counts.to_pandas()
                .groupby("itemid")
                .agg(rows=("count_all", "sum"), patients=("subject_id", "nunique"))
            )
            found.append(items.merge(sizes.reset_index()).assign(place=place))
    if not found:
        raise UserError(
            "No item with readings has that in its label. A search needs d_items or d_labitems."
        )
    table = pd.concat(found).sort_values("rows", ascending=False)
    table["variable"] = (
        table["itemid"]
        .map({i: n for n, each in VARIABLES.items() for i in each.itemids})
        .fillna("")
    )
    is_small = table["patients"] < _LEAST_PATIENTS
    for column, hidden in {"rows": "–", "patients": f"under {_LEAST_PATIENTS}"}.items():
        table[column] = table[column].map("{:,}".format).mask(is_small, hidden)
    return table[["itemid", "place", "label", "rows", "patients", "variable"]]
