"""Readings that would mislead if they were taken as they stand."""

import shutil

import pandas as pd
import pytest
from hospital import ENTRY, HOUR, Hospital, Sql, earlyward
from hypothesis import given, settings
from hypothesis import strategies as st
from ward import write_ward

from pipelines.config.catalogue import VARIABLES
from pipelines.config.units import plain_unit
from pipelines.storage.workspace import Workspace

START = pd.Timestamp("2024-03-14 08:00")


def own(folder, readings, n_stays=1, separator=","):
    """Each of `readings` is a variable, a value and perhaps a unit, in hour 1 of every stay."""
    folder.mkdir(exist_ok=True)
    ids = pd.DataFrame({"stay_id": range(n_stays)})
    stays = ids.assign(subject_id=ids.index, start_time=START, died=ids.index % 2)
    stays.to_csv(folder / "stays.csv", index=False)
    lines = [("stay_id", "time", "variable", "value", "unit")]
    lines += [(s, START + HOUR, *each, "")[:5] for s in range(n_stays) for each in readings]
    (folder / "events.csv").write_text(
        "".join(separator.join(map(str, row)) + "\n" for row in lines)
    )
    return folder


def values(source, workspace, **settings):
    hourly = Sql(source, workspace, "died", protocol="clinical", **settings).query("hourly")
    return hourly.set_index("variable")["value"].to_dict()


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([("creatinine", 88.4, "µmol/L"), ("creatinine", 353.6, "UMOL / l")], 2.5),
        ([("glucose", 10, "mmol/L"), ("glucose", 180.16, "")], 180.16),
        (
            [
                ("white_cells", 7, "x10^9/L"),
                ("white_cells", 7, "10*3/uL"),
                ("white_cells", 7, "×10⁹/l"),
            ],
            7,
        ),
        ([("hemoglobin", 120, "g/L")], 12),
        ([("pao2", 10, "kPa")], 75.0062),
        ([("weight", 220.4623, "lbs")], 100),
        ([("temperature", 98.6, "°F"), ("temperature", 98.6), ("temperature", 37, "degC")], 37),
        ([("fio2", 0.4), ("fio2", 40), ("fio2", 0.4, "%"), ("fio2", 4)], 0.4),
        ([("urine", 100), ("urine", 0.15, "L")], 250),
        ([("lactate", "<0.5"), ("lactate", "GREATER THAN 10"), ("lactate", "≥ 1.5")], 4),
        ([("anion_gap", -1)], -1),
        ([("troponin_t", 0)], 0),
        ([("weight", 3.5)], 3.5),
    ],
)
def test_an_hours_value(tmp_path, workspace, readings, expected):
    found = values(own(tmp_path / "source", readings), workspace)
    assert found == {readings[0][0]: pytest.approx(expected, rel=1e-5)}


@st.composite
def in_some_unit(draw):
    variable = draw(st.sampled_from([each for each in VARIABLES.values() if each.units]))
    low, high = variable.usual or (variable.low, variable.high)
    value = low + (high - low) * draw(st.integers(10, 90)) / 100
    unit = draw(st.sampled_from([each for each in variable.all_units.values() if each.name]))
    respell = draw(st.sampled_from([str, str.upper, str.lower, lambda u: u.replace("µ", "mc")]))
    return variable.name, value, value / unit.factor + unit.zero, respell(unit.name)


@settings(max_examples=15, deadline=None, derandomize=True, database=None)
@given(st.lists(in_some_unit(), min_size=15, max_size=40))
def test_readings_in_any_known_unit_give_the_same_hourly_values(tmp_path_factory, drawn):
    folder = tmp_path_factory.mktemp("example")
    workspace = Workspace.open(folder / "workspace")
    plain = own(folder / "plain", [(name, value) for name, value, *_ in drawn])
    stated = own(folder / "stated", [(name, value, unit) for name, _, value, unit in drawn])
    expected = values(plain, workspace)
    assert expected.keys() == {name for name, *_ in drawn}
    assert values(stated, workspace) == pytest.approx(expected, rel=1e-9)


def test_no_two_units_of_a_variable_are_spelt_alike():
    for variable in VARIABLES.values():
        assert len(
            {plain_unit(each.name) for each in variable.units} | {plain_unit(variable.unit)}
        ) == 1 + len(variable.units)


def extract(source, workspace, *flags):
    study = ["--study", "a", "--task", "died", "--protocol", "clinical", *flags]
    result = earlyward("extract", "--source", source, "--workspace", workspace.root, *study)
    return result.exit_code, " ".join(result.output.split())


@pytest.mark.parametrize(
    ("readings", "refusal"),
    [
        ([("creatinine", 90)], 'creatinine = "µmol/L"'),
        ([("glucose", 6.1)], 'glucose = "mmol/L"'),
        ([("creatinine", 1, "mmHg")], "creatinine cannot be in mmhg. Its units are mg/dL, µmol/L"),
        ([("crp", 1, "mg/dL"), ("crp", 10, "mg/L")], "crp is in mg/dl and mg/l"),
    ],
)
def test_a_unit_that_cannot_be_right_is_refused(tmp_path, workspace, readings, refusal):
    exit_code, said = extract(own(tmp_path / "source", readings, 8), workspace)
    assert (exit_code, refusal in said) == (1, True)


@pytest.mark.parametrize(("unit", "expected"), [("umol/L", 1), ("mg/dL", 88.4)])
def test_a_user_who_knows_the_unit_can_say_so(tmp_path, workspace, unit, expected):
    source = own(tmp_path / "source", [("creatinine", 88.4)], 8)
    assert extract(source, workspace, "--unit", f"creatinine={unit}")[0] == 0
    hourly = pd.read_parquet(workspace.study_folder("a") / "hourly.parquet")
    assert hourly["value"].tolist() == pytest.approx([expected] * 8)


@pytest.mark.parametrize("heights", [["5' 10\"", '2"'], ['2"'], ["5'10\"", '6"', '7"']])
def test_a_quote_mark_inside_a_cell_is_text(tmp_path, workspace, heights):
    readings = [*(("height", each) for each in heights), ("heart_rate", 80.5)]
    sql = Sql(own(tmp_path / "source", readings, separator="\t"), workspace, "died")
    assert sql.query("reading_counts").to_numpy().tolist() == [
        ["heart_rate", "valid", 1],
        ["height", "no number", len(heights)],
    ]


def hourly(hospital, workspace):
    rows = hospital.sql(workspace, protocol="clinical").query("hourly")
    return {(hour, name): value for _, hour, name, value in rows.to_numpy() if name != "heart_rate"}


@pytest.mark.parametrize("charted", [2, 3])
def test_a_result_that_was_copied_into_the_chart_counts_once(workspace, charted):
    hospital = Hospital().admit(1).lab(1, ENTRY + 2 * HOUR, 120, item=50931)
    hospital.chart(1, ENTRY + charted * HOUR, 120, item=220621, stored=ENTRY + 3 * HOUR)
    hospital.chart(1, ENTRY + 3 * HOUR, 180, item=225664).chart(
        1, ENTRY + 8 * HOUR, 120, item=220621
    )
    assert hourly(hospital, workspace) == {
        (3, "glucose"): 150,
        (8, "glucose"): 120,
    }


def test_none_as_an_oxygen_device_ends_ventilation(workspace):
    hospital = Hospital().admit(1)
    for hour, device in enumerate(["Endotracheal tube", None, "None"]):
        hospital.chart(1, ENTRY + hour * HOUR, None, 226732, words=device)
    assert hourly(hospital, workspace) == {
        (hour, name): value
        for hour, value in ((0, 1), (2, 0))
        for name in ("ventilated", "supplemental_oxygen")
    }


@pytest.mark.parametrize(("item", "tube"), [(223900, "No Response-ETT"), (723, "1.0 ET/Trach")])
def test_a_tube_is_no_verbal_score(workspace, item, tube):
    hospital = Hospital().admit(1).chart(1, ENTRY + HOUR, 1, item, words=tube)
    hospital.chart(1, ENTRY + 4 * HOUR, 1, item, words="No Response")
    assert hourly(hospital, workspace) == {(1, "ventilated"): 1, (4, "gcs_verbal"): 1}


def test_mimics_results_are_found_by_bound_by_patient_and_in_their_unit(workspace):
    hospital = Hospital().admit(1).admit(2).lab(1, ENTRY, None, words="GREATER THAN 10")
    hospital.lab(1, ENTRY + HOUR, None, words="<.5").lab(1, ENTRY + 2 * HOUR, None, words="HOLD 4")
    hospital.lab(None, ENTRY + 3 * HOUR, 1.3, item=50912, patient=1)
    hospital.lab(1, ENTRY + 4 * HOUR, 176.8, item=50912, unit="umol/L")
    assert hourly(hospital, workspace) == pytest.approx(
        {(0, "lactate"): 10, (1, "lactate"): 0.5, (5, "creatinine"): 1.3, (6, "creatinine"): 2}
    )
    assert (
        hospital.sql(workspace, protocol="clinical").query("checked_readings")["n_bounds"].sum()
        == 2
    )


def test_a_screen_that_grew_resistant_aureus_is_positive(workspace):
    hospital = Hospital()
    for n, (result, specimen) in enumerate(
        [("R", "MRSA SCREEN"), ("S", "MRSA SCREEN"), ("R", "BLOOD")], 1
    ):
        hospital.admit(n).culture(n, 80023, test=("OXACILLIN", result), specimen=specimen)
    assert hospital.sql(workspace, task="mrsa").query("cohort")["label"].tolist() == [1, 0, 0]


def test_tables_in_the_module_core_are_found(tmp_path, workspace):
    source = Hospital().admit(1).write(tmp_path / "source")
    (source / "core").mkdir()
    for name in "PATIENTS.csv", "ADMISSIONS.csv":
        shutil.move(source / name, source / "core")
    assert len(Sql(source, workspace).query("cohort")) == 1


def test_parquet_in_nested_folders_gets_its_partitions_column_back(tmp_path, workspace):
    source = write_ward(tmp_path / "source", 6)
    expected = Sql(source, workspace, "sepsis").query("hourly")
    events = pd.read_csv(source / "events.csv").assign(year=2131)
    (source / "events.csv").unlink()
    events.to_parquet(source / "events", partition_cols=["year", "variable"])
    shutil.copytree(source / "events/year=2131", source / "events/_temporary")
    pd.testing.assert_frame_equal(Sql(source, workspace, "sepsis").query("hourly"), expected)


def test_an_own_tables_care_unit_is_read(tmp_path, workspace):
    source = write_ward(
        tmp_path / "source", 3, lambda s, e: (s.assign(care_unit=["MICU", "micu", None]), e)
    )
    found = Sql(source, workspace, "sepsis").query("cohort")["care_unit"]
    assert found.fillna("").tolist() == ["MICU", "MICU", ""]


def test_a_variable_that_the_source_lacks_is_refused_with_all_that_it_has(small_source, workspace):
    workspace.save_study(
        "a", {"source": str(small_source), "task": "mrsa", "variables": ["creatinin"]}
    )
    said = earlyward("extract", "--study", "a", "--workspace", workspace.root).output
    assert ("The nearest is 'creatinine'" in said, "lactate" in said) == (True, True)
