"""Cells as staff write them give the same readings from every kind of table."""

import pandas as pd
import pytest
from hospital import Sql
from reading_files import FORMS, MAPPED_STAYS, STAYS, columns, events_as, folder_with, rows_of

from pipelines.runtime.errors import UserError
from pipelines.sources.formats.frames import read_frame
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.words import on_oxygen
from pipelines.sources.kinds.own_tables import OwnTables


def pressures(high, low, unit=None):
    return [("systolic_bp", high, unit), ("diastolic_bp", low, unit)]


CELLS = [
    ("spo2", "98%", "", [("spo2", 98, "%")]),
    ("spo2", "97 %", "%", [("spo2", 97, "%")]),
    ("temperature", "37.2 C", "", [("temperature", 37.2, "c")]),
    ("temperature", "37,2 °C", "", [("temperature", 37.2, "c")]),
    ("temperature", "37.3℃", "", [("temperature", 37.3, "c")]),
    ("temperature", "99.1°F", "", [("temperature", 99.1, "f")]),
    ("temperature", "99.2°", "F", [("temperature", 99.2, "f")]),
    ("temperature", "37.4", "", [("temperature", 37.4, None)]),
    ("heart_rate", "80 bpm", "/min", [("heart_rate", 80, "/min")]),
    ("heart_rate", "81/min", "", [("heart_rate", 81, "/min")]),
    ("heart_rate", "8.2e1", "", [("heart_rate", 82, None)]),
    ("urine", "1,200 mL", "", [("urine", 1200, "ml")]),
    ("creatinine", "0.125 (mg/dL)", "", [("creatinine", 0.125, "mg/dl")]),
    ("platelets", "210 x10^9/L", "", [("platelets", 210, "k/ul")]),
    ("sodium", "140 mmol/L", "mEq/L", [("sodium", 140, "mmol/l")]),
    ("drain", "30 mL", "", [("drain", 30, "ml")]),
    ("temperature", "37.2 C", "°F", [("temperature", None, "f")]),
    ("spo2", "2 L", "", [("spo2", None, None)]),
    ("spo2", "98% on 2 L", "", [("spo2", None, None)]),
    ("oedema", "2+", "", [("oedema", None, None)]),
    ("oedema", "2++", "", [("oedema", None, None)]),
    ("titre", "1:128", "", [("titre", None, None)]),
    ("cannulation", "5 attempts", "", [("cannulation", None, None)]),
    ("heart_rate", "120/80", "", [("heart_rate", None, None)]),
    ("Blood pressure", "120/80", "", pressures(120, 80)),
    ("BP", "95/55 mmHg", "", pressures(95, 55, "mmhg")),
    ("nibp", "121 / 81 (93)", "mmHg", pressures(121, 81, "mmhg")),
    ("bp", "122/82 mm Hg (95)", "", pressures(122, 82, "mmhg")),
    ("bp", "16,5/10,5 kPa", "", pressures(16.5, 10.5, "kpa")),
    ("bp", "refused", "", pressures(None, None)),
    ("bp", "120/80/60", "", pressures(None, None)),
    ("avpu", "Alert.", "", [("avpu", 0, None)]),
    ("avpu", "Responds to pain", "", [("avpu", 3, None)]),
    ("avpu", "asleep", "", [("avpu", None, None)]),
    ("avpu", "2", "", [("avpu", 2, None)]),
    ("oxygen_device", "None", "", [("supplemental_oxygen", 0, None)]),
    ("Oxygen device", "Nasal cannula", "", [("supplemental_oxygen", 1, None)]),
    ("oxygen_device", "other", "", [("supplemental_oxygen", None, None)]),
    ("supplemental_oxygen", "yes", "", [("supplemental_oxygen", 1, None)]),
]
HEADER = "stay_id,time,variable,value,unit\n"


@pytest.mark.parametrize("form", FORMS)
def test_each_cell_gives_its_readings(form, tmp_path):
    text = "".join(f'1,2024-03-01 09:00,{name},"{cell}",{unit}\n' for name, cell, unit, _ in CELLS)
    rows = events_as(form, tmp_path, HEADER + text)
    assert columns(rows, "variable", "value", "unit") == [r for *_, each in CELLS for r in each]


@pytest.mark.parametrize("form", FORMS)
def test_a_bound_keeps_its_unit_without_a_column_for_it(form, tmp_path):
    text = "stay_id,time,variable,value\n1,2024-03-01 09:00,creatinine,<0.1 mg/dL\n"
    rows = events_as(form, tmp_path, text)
    assert columns(rows, "value", "is_bound", "unit") == [(0.1, 1, "mg/dl")]


@pytest.mark.parametrize("form", ["csv", "mapping"])
def test_a_bad_cell_after_a_pressure_is_named_by_its_own_row(form, tmp_path):
    text = "1,2024-03-01 09:00,bp,120/80,\n1,2024-03-01 09:00,heart_rate,8.0.1,\n"
    with pytest.raises(UserError, match="row 3, column value"):
        events_as(form, tmp_path, HEADER + text)


@pytest.mark.parametrize("form", FORMS)
def test_a_corrected_pressure_corrects_each_of_its_parts(form, tmp_path):
    text = "stay_id,time,variable,value,event_id\n" + "".join(
        f"1,2024-03-01 09:00,bp,{cell},7\n" for cell in ("120/80", "110/70", "")
    )
    rows = events_as(form, tmp_path, text).to_pandas().sort_values("position")
    versions = rows.fillna({"value": 0}).groupby("event_id")["value"].agg(list)
    assert sorted(versions) == [[80, 70, 0], [120, 110, 0]]


def test_a_frame_of_numbers_can_withdraw_a_pressure_and_keep_its_own_variable():
    frame = pd.DataFrame(
        {"stay_id": 1, "time": "2024-03-01 09:00", "variable": "bp", "value": [93.125, None]}
    )
    rows = read_frame(frame, OwnTables.tables[1], Spelling(decimal_mark=","))
    assert columns(rows, "variable", "value", "unit") == [
        ("bp", 93.125, None),
        *pressures(None, None),
    ]


WIDE = """
[[events]]
table = "obs.csv"
stay_id = "stay_id"
time = "time"
event_id = "id"
variables = { spo2 = "Sats", oxygen_device = "O2" }
"""


def test_a_wide_row_gives_each_cell_an_id_and_marks_the_empty(tmp_path):
    obs = "stay_id,time,id,Sats,O2\n1,2024-03-01 09:00,7,98%,None\n1,2024-03-01 09:00,7,,Mask\n"
    obs += "1,2024-03-01 10:00,,,\n"
    folder = folder_with(
        tmp_path, visits_csv=STAYS, obs_csv=obs, mapping_toml=MAPPED_STAYS + 2 * WIDE
    )
    rows = rows_of(folder, "events")
    assert columns(rows, "variable", "value", "is_blank", "position") == 2 * [
        ("spo2", 98, 0, 0),
        ("spo2", None, 1, 1),
        ("supplemental_oxygen", 0, 0, 0),
        ("supplemental_oxygen", 1, 0, 1),
    ]
    assert rows["event_id"].to_pandas().factorize()[0].tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_a_corrected_wide_row_replaces_and_withdraws_its_values(tmp_path, workspace):
    obs = "stay_id,time,id,Sats,O2\n1,2024-03-01 09:00,7,98%,None\n1,2024-03-01 09:00,7,,Mask\n"
    obs += "1,2024-03-01 10:00,8,95%,\n"
    folder = folder_with(tmp_path, visits_csv=STAYS, obs_csv=obs, mapping_toml=MAPPED_STAYS + WIDE)
    variables = ["spo2", "supplemental_oxygen"]
    sql = Sql(folder, workspace, "died", True, protocol="alarm", variables=variables)
    assert sql.query("hourly")[["hour", "variable", "value"]].to_numpy().tolist() == [
        [1, "supplemental_oxygen", 1],
        [2, "spo2", 95],
    ]


@pytest.mark.parametrize(
    ("level", "cells"),
    [
        (0, ["Room air", "RA", "R/A", "air", "None", "No", "on room air", "None (Room air)"]),
        (1, ["NC", "2L NC", "Venturi mask 28%", "Non-rebreather", "High flow", "Ventilator", "Y"]),
        (None, ["mask off", "CPAP on air", "other", "unknown", "0 L", "no mask", "chair", ""]),
    ],
)
def test_words_for_oxygen(level, cells):
    assert {cell: on_oxygen(cell) for cell in cells} == dict.fromkeys(cells, level)
