"""Draft a mapping for a folder. It shows headings, and names that many patients share."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd
import tomlkit

from pipelines.config.mapping import Rows
from pipelines.config.names import plain_name
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import unwatched
from pipelines.sources.formats import csv_file, excel_file, parquet_file
from pipelines.sources.formats.folder import ENDINGS, reading
from pipelines.sources.formats.sheet import Sheet
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import TEXT, Table
from pipelines.sources.mapped.guesses import guess_columns, guess_variable

_LEAST_PATIENTS = 11
_FLAGS = {"0", "1", "yes", "no", "y", "n", "true", "false"}
_STAY_KEYS = (
    "stay_id",
    "subject_id",
    "start_time",
    "end_time",
    "birth_date",
    "age",
    "sex",
    "care_unit",
    "hospital",
)
_MEDS_STAYS = """\
[stays]
table = "data"
where = { code = "ICU_ADMISSION*" }  # guessed
subject_id = "subject_id"
start_time = "time"
end_time = { table = "data", where = { code = "ICU_DISCHARGE*" } }  # guessed
birth_date = { table = "data", where = { code = "MEDS_BIRTH" } }
died = { table = "data", where = { code = "MEDS_DEATH" } }
"""


def tables_in(folder: Path) -> Iterator[str]:
    """As a mapping names them."""
    for path in sorted(folder.glob("[!.~]*")):
        if path.suffix.lower() in excel_file.ENDINGS:
            with suppress(UserError), reading(path):
                yield from (f"{path.name}#{sheet}" for sheet in excel_file.sheet_names(path))
        elif path.name.lower().endswith(ENDINGS) or (
            path.name != "metadata" and any(path.rglob("*.parquet"))
        ):
            yield path.name


def draft_mapping(folder: Path) -> str:
    parts: list[str] = []
    has_stays = False
    for table in tables_in(folder):
        try:
            headings, sheet = _headings(folder, table), Sheet(Rows(table=table), folder)
            stays = guess_columns(headings, *_STAY_KEYS)
            if "start_time" in stays and not has_stays:
                parts.insert(0, _stays(sheet, headings, stays))
                has_stays = True
            else:
                parts.append(_events(sheet, headings))
        except UserError as error:
            parts.append(f"# Left out: {' '.join(str(error).split())}\n")
    if not has_stays:
        is_meds = (folder / "data").is_dir()
        parts.insert(
            0, _MEDS_STAYS if is_meds else "# No table looks like the stays. Add [stays].\n"
        )
    return "\n".join(["# A draft. Check each line that says guessed, and each unit.\n", *parts])


def _headings(folder: Path, table: str) -> list[str]:
    """The first of the widest lines near the top. A line with a number or a date is no header."""
    path = Sheet(Rows(table=table), folder).paths()[0]
    with reading(path):
        if path.suffix.lower() == ".parquet":
            return parquet_file.read_headings(path, Table(table, {}))
        if "#" in table:
            rows = excel_file.first_rows(path, table.partition("#")[2])
        else:
            with csv_file.unzipping(path) as (stream, _):
                lines = stream.read(2**16).decode("utf-8-sig", "replace").splitlines()[:20]
            rows = [
                row
                for line in lines
                for mark in ",;\t|"
                for row in csv.reader([line], delimiter=mark)
            ]
    rows = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    named = [
        row
        for row in rows
        if guess_columns(row, "stay_id", "subject_id") and not any(re.match(r"\d", c) for c in row)
    ]
    if not named:
        raise UserError(f"{table} has no heading that looks like a stay's or a patient's id.")
    return max(named, key=len)


def _cells(sheet: Sheet, headings: list[str]) -> pd.DataFrame:
    """Each combination of these columns' texts, once."""
    pieces = sheet.pieces(dict.fromkeys(headings, TEXT), Spelling(), unwatched)
    frames = [
        pd.DataFrame({h: piece.typed(h, TEXT).to_pandas() for h in headings}).drop_duplicates()
        for piece in pieces
    ]
    return pd.concat(frames).drop_duplicates() if frames else pd.DataFrame(columns=headings)


def _stays(sheet: Sheet, headings: list[str], found: dict[str, str]) -> str:
    found.setdefault("subject_id", found.get("stay_id", ""))
    others = [each for each in headings if each not in found.values()]
    for heading, cells in _cells(sheet, others).items() if others else ():
        if len(values := {*cells.dropna().str.lower()}) > 1 and values <= _FLAGS:
            found[re.sub(r"\W+", "_", plain_name(str(heading))).strip("_")] = str(heading)
    return _section(
        "[stays]", sheet, dict(found), [each for each in others if each not in found.values()]
    )


def _events(sheet: Sheet, headings: list[str]) -> str:
    keys = "stay_id", "subject_id", "event_id", "known", "time", "date", "variable", "value", "unit"
    columns = guess_columns(headings, *keys)
    key = "stay_id" if "stay_id" in columns else "subject_id"
    when = [columns[each] for each in ("date", "time") if each in columns]
    if not (when or "known" in columns):
        raise UserError(f"{sheet.rows.table} has no heading that looks like a time.")
    lines: dict[str, object] = {
        key: columns[key],
        "time": when[0] if len(when) == 1 else when or columns.pop("known"),
    }
    names, is_long = (
        [each for each in headings if each not in columns.values()],
        {"variable", "value"} <= {*columns},
    )
    lines |= {
        each: columns[each]
        for each in ("known", "event_id", *("variable", "value", "unit") * is_long)
        if each in columns
    }
    if is_long:
        patient = columns.get("subject_id", columns[key])
        n_patients = _cells(sheet, [columns["variable"], patient])[
            columns["variable"]
        ].value_counts()
        names = sorted(n_patients.index[n_patients >= _LEAST_PATIENTS])
    ignored = []
    for name in names:
        if (guess := guess_variable(name)) and f"variables.{guess[0]}" not in lines:
            lines[f"variables.{guess[0]}"] = {"name": name, "unit": guess[1]} if guess[1] else name
        else:
            ignored.append(name)
    if not (is_long or len(ignored) < len(names)):
        raise UserError(f"{sheet.rows.table} has no heading that looks like a variable.")
    return _section("[[events]]", sheet, lines, ignored)


def _section(title: str, sheet: Sheet, guessed: dict[str, object], ignored: list[str]) -> str:
    lines = [title, f"table = {_toml(sheet.rows.table)}"]
    lines += [f"{key} = {_toml(value)}  # guessed" for key, value in guessed.items()]
    lines += [f"# Ignored: {_toml(ignored[:60])}"] * bool(ignored)
    return "\n".join(lines) + "\n"


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {_toml(each)}' for key, each in value.items())} }}"
    return tomlkit.item(value).as_string()
