"""Small exports, and the rows that the SQL is given of them."""

import io

import openpyxl
import pandas as pd
import pyarrow as pa

from pipelines.config.address import Address
from pipelines.runtime.progress import unwatched
from pipelines.sources.formats.frames import read_frame
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.kinds.own_tables import OwnTables
from pipelines.sources.recognition import open_source

STAYS = "stay_id,subject_id,start_time,died\n1,1,2024-03-01 08:00,0\n"
MAPPED_STAYS = """
[stays]
table = "visits.csv"
stay_id = "stay_id"
subject_id = "subject_id"
start_time = "start_time"
"""
LONG = """
[[events]]
table = "obs.csv"
stay_id = "stay_id"
time = "time"
variable = "variable"
value = "value"
"""


def folder_with(root, **files):
    """`obs_csv` is written as obs.csv."""
    (folder := root / "ward").mkdir(exist_ok=True)
    for name, text in files.items():
        (folder / ".".join(name.rsplit("_", 1))).write_text(text, encoding="utf-8")
    return folder


def write_sheet(path, rows, merged=(), formats=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    for cell, number_format in formats:
        book.active[cell].number_format = number_format
    book.save(path)


def rows_of(folder, name, task=None, **spelling):
    source = open_source(Address.given(folder), folder.parent)
    tables = source.tables_for({"known_times"}, task and source.task(task))
    [table] = [each for each in tables if each.name == name]
    return pa.concat_tables(source.place.read(table, Spelling(**spelling), unwatched))


def events_as(form, root, text, **spelling):
    """The same long table, in each of the ways in which it can come."""
    frame = pd.read_csv(io.StringIO(text), dtype="str", keep_default_na=False, na_values=[""])
    if form == "frame":
        return read_frame(frame, OwnTables.tables[1], Spelling(**spelling))
    if form == "mapping":
        keys = {"unit": "unit", "known": "known_time", "event_id": "event_id"}
        more = "".join(f'{key} = "{name}"\n' for key, name in keys.items() if name in frame)
        files = {"visits_csv": STAYS, "obs_csv": text, "mapping_toml": MAPPED_STAYS + LONG + more}
        return rows_of(folder_with(root, **files), "events", **spelling)
    folder = folder_with(root, stays_csv=STAYS, **({"events_csv": text} if form == "csv" else {}))
    if form == "parquet":
        frame.to_parquet(folder / "events.parquet")
    return rows_of(folder, "events", **spelling)


def columns(rows, *names):
    return list(zip(*(rows[name].to_pylist() for name in names), strict=True))


def utc(rows, name):
    assert rows[name].type.tz == "UTC"
    return [each and each.strftime("%m-%d %H:%M") for each in rows[name].to_pylist()]


FORMS = ["csv", "parquet", "frame", "mapping"]
