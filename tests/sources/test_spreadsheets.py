"""What a spreadsheet does to an export is undone, or named."""

from datetime import datetime, time, timedelta

import pandas as pd
import pytest
from reading_files import (
    LONG,
    MAPPED_STAYS,
    STAYS,
    columns,
    events_as,
    folder_with,
    rows_of,
    write_sheet,
)

from pipelines.runtime.errors import UserError
from pipelines.sources.formats.frames import write_frames
from pipelines.sources.mapped.draft import draft_mapping

SHEET = """
[[events]]
table = "obs.xlsx"
stay_id = "stay"
time = ["day", "clock"]
variables = { heart_rate = "pulse", urine = "urine" }
"""
DAY = datetime(2024, 3, 1)


def read_sheet(root, rows, **layout):
    folder = folder_with(root, visits_csv=STAYS, mapping_toml=MAPPED_STAYS + SHEET)
    write_sheet(folder / "obs.xlsx", [["stay", "day", "clock", "pulse", "urine"], *rows], **layout)
    return columns(rows_of(folder, "events"), "stay_id", "time", "value")


def at(hours):
    return DAY + timedelta(hours=hours)


def test_merged_ids_and_dates_are_filled_down_and_a_merged_result_counts_once(tmp_path):
    rows = [
        [1, DAY, time(9), 80, 300],
        [None, None, time(10), 81],
        [None, None, time(11), 82],
        [None, DAY, time(12), 83],
        [2, DAY, time(9), 90],
        [None],
    ]
    merged = ["A2:A4", "B2:B4", "E2:E4", *(f"{each}6:{each}7" for each in "ABCD")]
    assert read_sheet(tmp_path, rows, merged=merged) == [
        ("1", at(9), 80),
        ("1", at(10), 81),
        ("1", at(11), 82),
        (None, at(12), 83),
        ("2", at(9), 90),
        ("1", at(9), 300),
    ]


@pytest.mark.parametrize(
    ("cell", "number_format"), [(1, "[h]:mm"), (1, "hh:mm"), ("24:00", "@"), (2400, "0")]
)
def test_24_00_is_the_next_midnight(tmp_path, cell, number_format):
    rows = [[1, DAY, cell, 133], [1, DAY, time(0), 80], [1, DAY, timedelta(hours=9), 81]]
    found = read_sheet(tmp_path, rows, formats=[("C2", number_format)])
    assert found == [("1", at(24), 133), ("1", at(0), 80), ("1", at(9), 81)]


HALF_CONVERTED = [datetime(2024, 12, 3), "13/03/2024"]


def test_dates_that_excel_half_converted_are_refused(tmp_path):
    with pytest.raises(UserError, match=r"obs\.xlsx.*text.*column day"):
        read_sheet(tmp_path, [[1, day, time(9), 80] for day in HALF_CONVERTED])
    with pytest.raises(UserError, match="swapped"):
        write_frames({"events": pd.DataFrame({"time": HALF_CONVERTED})}, tmp_path / "frames")


def test_a_typed_date_among_true_dates_is_read(tmp_path):
    days = [datetime(2024, 3, 12), "13/03/2024", datetime(2024, 3, 14)]
    found = read_sheet(tmp_path, [[1, day, time(9), 80] for day in days])
    assert [each[1] for each in found] == [datetime(2024, 3, day, 9) for day in (12, 13, 14)]


@pytest.mark.parametrize(("ours", "theirs"), [("004711", "4711"), ("4711", "004711")])
@pytest.mark.parametrize("key", ["died", "end_time", "birth_date", "events"])
def test_ids_that_lost_their_leading_zeros_are_refused(tmp_path, key, ours, theirs):
    mapping = MAPPED_STAYS + f'{key} = {{ table = "obs.csv" }}' + LONG
    if key == "events":
        mapping = MAPPED_STAYS + LONG.replace("stay_id", "subject_id")
    folder = folder_with(
        tmp_path,
        visits_csv=f"stay_id,subject_id,start_time\n1,{ours},2024-03-01 08:00\n",
        obs_csv=f"subject_id,time,variable,value\n{theirs},2024-03-01 09:00,heart_rate,80\n",
        mapping_toml=mapping,
    )
    table = {"died": ("register", "died"), "events": ("events",)}.get(key, ("stays",))
    with pytest.raises(UserError, match=r"obs\.csv.*leading zeros.*as text") as raised:
        rows_of(folder, *table)
    assert "4711" not in str(raised.value)


@pytest.mark.parametrize("form", ["csv", "parquet", "mapping"])
def test_stay_ids_with_other_leading_zeros_are_refused(tmp_path, form):
    with pytest.raises(UserError, match="leading zeros"):
        events_as(form, tmp_path, "stay_id,time,variable,value\n001,2024-03-01 09:00,spo2,98\n")


def test_a_draft_names_the_columns_of_corrections(tmp_path):
    obs = "Encounter,Taken,Resulted,Result ID,Pulse,O2 device\n1,2024-03-01 09:00,,7,80,RA\n"
    draft = draft_mapping(folder_with(tmp_path, visits_csv=STAYS, obs_csv=obs))
    for line in 'known = "Resulted"', 'event_id = "Result ID"', 'oxygen_device = "O2 device"':
        assert line in draft
