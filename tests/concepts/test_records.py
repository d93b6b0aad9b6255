"""Records that disagree, are corrected, fit nothing or go by another name."""

import pandas as pd
import pytest
from hospital import ENTRY, HOUR, Hospital, Sql, earlyward

from pipelines.features.scores import score_stays
from pipelines.runtime.batches import Batches
from pipelines.studies.steps.extract import survey_tables
from pipelines.studies.steps.validate import validate_source

START = pd.Timestamp("2024-03-14 08:00")
DAY = 24 * HOUR


def at(hours):
    return None if hours is None else START + hours * HOUR


def write(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv", index=False)
    return folder


def onsets(sql):
    """Each eligible stay's onset, None without one."""
    stays = sql.query("cohort").set_index("stay_id")["onset_hour"]
    return stays.round(1).astype(object).where(stays.notna(), None).to_dict()


def values(sql, variable, stay=1):
    rows = sql.query("hourly").query("variable == @variable and stay_id == @stay")
    return dict(rows[["hour", "value"]].to_numpy())


def survey(sql):
    with sql.reading() as reading:
        return survey_tables(reading.source.origin, reading.request, "", reading=reading)


def broken(tables):
    findings = validate_source(tables, None)
    return {each.found: (each.status, each.n_breaches) for each in findings if each.n_breaches}


def own(folder, events, stays=({},)):
    """An event is its stay, hour, variable and value, then perhaps its id and its known hour."""
    listed = [
        {
            "stay_id": n,
            "subject_id": n,
            "start_time": START,
            "end_time": at(60),
            "died": 0,
            "died_time": None,
        }
        | each
        for n, each in enumerate(stays, 1)
    ]
    first = [
        (each["stay_id"], (each["start_time"] - START) / HOUR, "heart_rate", 80) for each in listed
    ]
    rows = pd.DataFrame([(*each, None, None)[:6] for each in [*first, *events]])
    rows.columns = ["stay_id", "time", "variable", "value", "event_id", "known_time"]
    for name in "time", "known_time":
        rows[name] = START + pd.to_timedelta(rows[name].astype(float), "h")
    return write(folder / "own", stays=listed, events=rows)


def eicu(folder, stays, **tables):
    usual = {
        "gender": "Female", "age": 60, "hospitalid": 1, "unittype": "MICU", "unitvisitnumber": 1,
        "hospitaladmitoffset": -60, "unitdischargeoffset": 3600, "hospitaldischargeoffset": 6000,
        "admissionweight": 70, "dischargeweight": 70, "admissionheight": 165,
        "unitstaytype": "admit", "unitdischargestatus": "Alive",
        "hospitaldischargestatus": "Alive",
    }  # fmt: skip
    ids = ("patientunitstayid", "patienthealthsystemstayid", "uniquepid")
    columns = {
        "vitalperiodic": "observationoffset heartrate temperature sao2 respiration etco2 "
        "systemicsystolic systemicdiastolic systemicmean",
        "vitalaperiodic": "observationoffset noninvasivesystolic noninvasivediastolic "
        "noninvasivemean",
        "nursecharting": "nursingchartoffset nursingchartentryoffset nursingchartcelltypevallabel "
        "nursingchartcelltypevalname nursingchartvalue",
        "lab": "labresultoffset labresultrevisedoffset labname labresult labresulttext",
        "intakeoutput": "intakeoutputoffset intakeoutputentryoffset cellpath "
        "cellvaluenumeric dialysistotal",
        "treatment": "treatmentoffset treatmentstring",
        "pasthistory": "pasthistorypath",
    }
    if_used = {
        "infusiondrug": "infusionoffset drugname drugrate patientweight",
        "medication": "drugname drughiclseqno drugstartoffset drugstopoffset drugordercancelled "
        "routeadmin drugorderoffset",
        "microlab": "culturetakenoffset culturesite",
        "respiratorycharting": "respchartoffset respchartvaluelabel respchartvalue "
        "respchartentryoffset",
    }
    columns |= {name: each for name, each in if_used.items() if name in tables}
    tables["vitalperiodic"] = [(n, 30, 80) for n in range(1, len(stays) + 1)]
    frames = {
        name: [
            dict(zip([ids[0], *names.split()], (*row, *[None] * 9), strict=False))
            for row in tables.get(name, [(1, 0)])
        ]
        for name, names in columns.items()
    }
    patient = [dict.fromkeys(ids, n) | usual | each for n, each in enumerate(stays, 1)]
    return write(folder / "eicu", patient=patient, **frames)


def meds(folder, stays, events=()):
    """A stay is its discharge's code and hour, and the hour of its patient's death."""
    rows = [(n, at(hour), code, value, n, None) for n, hour, code, value in events]
    for n, (status, discharged, died) in enumerate(stays, 1):
        rows += [
            (n, at(-3), "HOSPITAL_ADMISSION//URGENT", None, n, None),
            (n, at(discharged), f"HOSPITAL_DISCHARGE//{status}", None, n, None),
            (n, at(0), "ICU_ADMISSION//MICU", None, n, n),
            (n, at(30), "ICU_DISCHARGE//MICU", None, n, n),
            (n, at(0), "LAB//220045//bpm", 80.0, n, n),
            *[(n, at(died), "MEDS_DEATH", None, None, None)] * (died is not None),
        ]
    (folder / "meds/data").mkdir(parents=True)
    columns = ["subject_id", "time", "code", "numeric_value", "hadm_id", "icustay_id"]
    pd.DataFrame(rows, columns=columns).to_parquet(folder / "meds/data/0.parquet")
    return folder / "meds"


def alarm(source, workspace, task="mortality", **settings):
    return Sql(source, workspace, task, protocol="alarm", **settings)


def test_deaths_in_meds(workspace, tmp_path):
    midnight = 40
    cases = {
        ("DIED", midnight, 59): 59,
        ("DIED", 50, midnight): 50,
        ("DIED", 50, None): 50,
        ("DIED", 50, 5000): 50,
        ("HOME", 50, 5000): None,
        ("HOME", 50, midnight): None,
        ("HOME", 50, 45): 45,
    }
    sql = alarm(meds(tmp_path, cases), workspace)
    assert list(onsets(sql).values()) == list(cases.values())
    conflicts = sql.query("checked_admissions")["death_conflict"].dropna()
    assert conflicts.tolist() == ["timed apart", "a date alone", "discharged alive"]


def test_deaths_and_step_down_units_in_eicu(workspace, tmp_path):
    later = {"patienthealthsystemstayid": 3, "uniquepid": 3, "unitvisitnumber": 2}
    stays = [
        {"unitdischargestatus": "Expired"},
        {"hospitaldischargestatus": "Expired"},
        {"unitstaytype": "stepdown/other", "unitdischargeoffset": 600},
        later | {"hospitaladmitoffset": -660},
        later
        | {
            "hospitaladmitoffset": -4860,
            "unitvisitnumber": 3,
            "unitdischargeoffset": 60,
            "unitdischargestatus": "Expired",
        },
        {"unitstaytype": "stepdown/other"},
        {"uniquepid": 1},
    ]
    assert onsets(alarm(eicu(tmp_path, stays), workspace)) == {1: 60, 2: 100, 4: 71, 7: None}


@pytest.mark.parametrize("died", [ENTRY + 99 * HOUR, None])
def test_a_donor_who_is_admitted_again_is_left_out(workspace, died):
    hospital, again = Hospital().admit(1, died=died, flag=1), ENTRY + 100 * HOUR
    hospital.rows["ADMISSIONS"].append((2, 1, again, again + DAY, None, 0))
    hospital.rows["ICUSTAYS"].append((20, 2, 1, again, None, "MICU"))
    sql = hospital.chart(2, again, 80).sql(workspace)
    assert sql.query("cohort")["stay_id"].tolist() == [10]
    assert sql.left_out() == {1: "Died before entering the ICU"}
    assert broken(survey(sql))["Admissions that begin after the patient's death"] == ("warning", 1)


def test_deaths_in_own_tables(workspace, tmp_path):
    stays = [
        {"died": 1, "died_time": "2024-03-14", "end_time": at(12)},
        {"died": 1, "died_time": at(60)},
        {"subject_id": 2, "start_time": at(61), "end_time": at(70)},
    ]
    assert onsets(alarm(own(tmp_path, [], stays), workspace, "died")) == {1: 12, 2: 60}


def registered(folder, task, rows):
    source = own(folder, [], [{"end_time": at(12)}, {}, {}, {}])
    write(source, register=pd.DataFrame(rows, columns=["subject_id", "time"]))
    (source / "mapping.toml").write_text(
        "[stays]\ntable = 'stays.csv'\nstay_id = 'stay_id'\nsubject_id = 'subject_id'\n"
        f"start_time = 'start_time'\nend_time = 'end_time'\n{task} = {{ table = 'register.csv' }}\n"
        "[[events]]\ntable = 'events.csv'\nstay_id = 'stay_id'\ntime = 'time'\n"
        "variable = 'variable'\nvalue = 'value'\n"
    )
    return source


def test_a_register_of_dates(workspace, tmp_path):
    rows = [(1, "2024-03-14"), (2, "2024-03-15"), (3, "2024-06-01"), (9, "2024-03-15")]
    sql = alarm(registered(tmp_path, "died", rows), workspace, "died")
    assert onsets(sql) == {1: 12, 2: 40, 3: None, 4: None}
    assert sql.query("checked_register").to_numpy().tolist() == [[4, 1, 1]]
    assert any("table of outcomes" in note for note in survey(sql).origin.notes)
    # Any other outcome counts from the day's start, so the first stay began with it.
    shock = alarm(registered(tmp_path, "shock", rows), workspace, "shock")
    assert onsets(shock) == {2: 16, 3: None, 4: None}


def test_a_register_of_other_ids_is_refused(workspace, tmp_path):
    rows = [(1, "2024-03-14"), ("MRN-2", "2024-03-15")]
    found = broken(survey(alarm(registered(tmp_path, "died", rows), workspace, "died")))
    assert found["Over 25% of outcomes without a time or a known patient"] == ("failed", 1)


CORRECTIONS = {
    "in the same hour": ([(2, 39.9, "a", 2.1), (2, 36.9, "a", 2.5)], {2: 36.9}, {2: 36.9}),
    "by a later row": ([(2, 39.9, "a", None), (2, 36.9, "a", None)], {2: 36.9}, {2: 36.9}),
    "in a later hour": ([(2, 36.9, "a", 5), (2, 39.9, "a", 2)], {2: 39.9, 5: 36.9}, {2: 36.9}),
    "after a newer reading": (
        [(2, 39.9, "a", 2), (4, 38, "b", 4), (2, 36.9, "a", 5)],
        {2: 39.9, 4: 38},
        {2: 36.9, 4: 38},
    ),
    "sent again": ([(2, 39.9, "a", 2), (2, 39.9, "a", 5)], {2: 39.9}, {2: 39.9}),
    "withdrawn at once": ([(2, 39.9, "a", 2), (2, None, "a", 2.5)], {}, {}),
    "withdrawn later": (
        [(1, 37, "a", 1), (2, 39.9, "b", 2), (2, None, "b", 5)],
        {1: 37, 2: 39.9, 5: 37},
        {1: 37},
    ),
    "under other ids": ([(2, 39, "a", 2), (2, 37, "b", 2)], {2: 38}, {2: 38}),
}


@pytest.mark.parametrize(("protocol", "column"), [("alarm", 1), ("thesis", 2)])
def test_an_input_is_what_was_known_and_hindsight_the_final_value(
    workspace, tmp_path, protocol, column
):
    events = [
        (stay, hour, "temperature", *rest)
        for stay, (rows, *_) in enumerate(CORRECTIONS.values(), 1)
        for hour, *rest in rows
    ]
    source = own(tmp_path, events, [{}] * len(CORRECTIONS))
    hourly = Sql(source, workspace, "died", protocol=protocol).query("hourly")
    hourly = hourly[hourly["variable"] == "temperature"]
    found = {
        name: dict(hourly.loc[hourly["stay_id"] == stay, ["hour", "value"]].to_numpy())
        for stay, name in enumerate(CORRECTIONS, 1)
    }
    assert found == {name: case[column] for name, case in CORRECTIONS.items()}


def test_a_corrected_amount_counts_once_and_a_score_follows_a_correction(workspace, tmp_path):
    events = [(1, 2, "urine", 500, "a", 2), (1, 2, "urine", 50, "a", 5)]
    events += [(1, 2, "gcs_eye", 2, "e", 2), (1, 2, "gcs_motor", 4, "m", 2)]
    events += [(1, 2, "gcs_verbal", 2, "v", 2), (1, 2, "gcs_verbal", 5, "v", 6)]
    sql = alarm(own(tmp_path, events), workspace, "died", hours=9)
    assert values(sql, "urine") == {2: 500}
    assert values(sql, "gcs") == {2: 8, 6: 11}
    assert sql.query("sofa_scores")["value"].tolist() == [3, 3, 3, 3, 2, 2, 2]


def urine(stay, ml):
    path = "flowsheet|Flowsheet Cell Labels|I&O|Output (ml)|Urine"
    return [(stay, 60 * hour, 60 * hour, path, ml) for hour in range(1, 12)]


def test_kidney_injury_in_eicu(workspace, tmp_path):
    slip = {"admissionweight": 612, "dischargeweight": 61.2}
    pounds = {"admissionweight": 154, "dischargeweight": 70}
    lab = [
        (n, minute, minute + 30, "creatinine", value)
        for n in (1, 2)
        for minute, value in ((120, 0.9), (1200, 1.9))
    ]
    source = eicu(
        tmp_path,
        [{}, {}, slip, slip, pounds, {}, {}, {}, {}],
        lab=[*lab, (1, 1200, 1290, "creatinine", 0.9), (9, 120, 150, "creatinine", 0.9)],
        intakeoutput=[*urine(3, 70), *urine(4, 10), *urine(5, 70), *urine(7, 70)],
        treatment=[
            (6, 1200, "renal|dialysis|hemodialysis|for acute renal failure"),
            (7, 1200, "renal|dialysis|insertion of venous catheter for hemodialysis"),
            (8, 1200, "renal|dialysis|hemodialysis"),
        ],
        pasthistory=[(8, "Renal Failure/renal failure - hemodialysis")],
    )
    sql = alarm(source, workspace, "aki")
    assert onsets(sql) == {1: None, 2: 20, 3: None, 4: 6, 5: None, 6: 20, 7: None}
    left_out = sql.left_out()
    assert (left_out[8].partition(":")[0], left_out[9]) == ("Existing case", "Outcome not known")
    assert values(sql, "creatinine") == {2: 0.9, 20: 1.9, 21: 0.9}


def test_kidney_injury_in_mimic(workspace):
    hospital = Hospital()
    for n, low_hours in {1: 6, 2: 5, 3: 0, 4: 0}.items():
        hospital.admit(n).chart(n, ENTRY, 70, 762)
        for hour in range(1, 30):
            ml = 25 if 12 < hour <= 12 + low_hours else 120
            hospital.add("OUTPUTEVENTS", n, 40055, ENTRY + hour * HOUR, ml)
    for hour, item, ml in (10, 227488, 3000), (10, 227489, 2200), (11, 227489, 800):
        hospital.add("OUTPUTEVENTS", 3, item, ENTRY + hour * HOUR, ml)
    sql = hospital.sql(workspace, task="aki", protocol="alarm")
    diagnoses = {"HADM_ID": [3, 4], "ICD9_CODE": ["5854", "5856"]}
    write(workspace.root.parent / "hospital", DIAGNOSES_ICD=diagnoses)
    assert onsets(sql) == {10: 18, 20: None, 30: None}
    assert set(values(sql, "urine", 30).values()) == {120}


def test_a_stay_with_an_unknown_label_can_be_seen_when_too_few_are_left(workspace, tmp_path):
    source = own(tmp_path, [(1, 5, "dialysis", 1), (3, 0, "chronic_dialysis", 1)], [{}, {}, {}])
    study = "--study", "a", "--task", "aki", "--protocol", "alarm", "--workspace", workspace.root
    assert earlyward("extract", "--source", source, *study).exit_code == 1
    cohort, hourly = (
        pd.read_parquet(workspace.study_folder("a") / f"{n}.parquet") for n in ("cohort", "hourly")
    )
    assert ({*cohort["stay_id"]}, {*hourly["stay_id"]}) == ({1}, {1, 2})


@pytest.mark.parametrize(("counts_swabs", "expected"), [(False, [0, 0, 1]), (True, [1, 1, 1])])
def test_a_screening_swab_is_no_suspicion_of_infection(workspace, counts_swabs, expected):
    hospital = Hospital().add("OUTPUTEVENTS", 1, 40055, ENTRY, 100)
    for n, specimen in enumerate(["MRSA SCREEN", "Staph aureus swab", "BLOOD CULTURE"], 1):
        hospital.admit(n).culture(n, None, ENTRY + 30 * HOUR, specimen=specimen)
        hospital.lab(n, ENTRY + 9 * HOUR, 80, 51265)
    sql = hospital.sql(
        workspace, task="sepsis", protocol="alarm", count_screening_swabs=counts_swabs
    )
    orders = {"HADM_ID": [1, 2, 3], "STARTDATE": ENTRY.date(), "DRUG": "Cefazolin"}
    write(workspace.root.parent / "hospital", PRESCRIPTIONS=orders)
    cohort = sql.query("cohort")
    assert cohort["label"].tolist() == expected
    # A prescription with only a date counts from that day's end.
    assert ENTRY + cohort["onset_hour"].iloc[-1] * HOUR == pytest.approx(
        pd.Timestamp("2150-06-16"), abs=HOUR / 3600
    )


def test_news2_reads_the_oxygen_device_or_a_later_setting(workspace):
    hospital = Hospital().admit(1).chart(1, ENTRY, 16, 618)
    hospital.chart(1, ENTRY + HOUR, None, 226732, words="Nasal cannula").chart(
        1, ENTRY + HOUR, 40, 223835
    )
    hospital.chart(1, ENTRY + 3 * HOUR, None, 226732, words="None").chart(
        1, ENTRY + 5 * HOUR, 2, 223834
    )
    found = hospital.sql(workspace, protocol="clinical", hours=7).queries("cohort", "hourly")
    assert score_stays(found["cohort"], Batches.of(found["hourly"])).points["news2"].tolist() == [
        0,
        2,
        2,
        0,
        0,
        2,
        2,
    ]


def test_vasopressors_in_eicu_where_a_hospital_records_no_infusions(workspace, tmp_path):
    drugs = [
        (1, 600, "Norepinephrine (mcg/min)", "7"),
        (1, 700, "Norepinephrine (mcg/min)", "0"),
        (2, 600, "Propofol (ml/hr)", "10"),
        (3, 1200, "Levophed (ml/hr)", "5"),
    ]
    source = eicu(tmp_path, [{}, {}, {}, {"hospitalid": 2}], infusiondrug=drugs)
    sql = alarm(source, workspace, "vasopressors")
    assert onsets(sql) == {1: 10, 2: None, 3: 20}
    assert list(sql.left_out()) == [4]
    assert values(alarm(source, workspace), "norepinephrine")[10] == pytest.approx(7 / 70)


def test_ventilation_in_eicu_is_not_a_mask(workspace, tmp_path):
    charted = [(1, 600, "RT Vent On/Off", "Start"), (1, 900, "RT Vent On/Off", "Continued")]
    charted += [(2, 600, "PEEP", "5"), (2, 600, "O2 Device", "BiPAP/CPAP")]
    source = eicu(tmp_path, [{}, {}], respiratorycharting=charted)
    assert onsets(alarm(source, workspace, "ventilation")) == {1: 10, 2: None}


def test_sepsis_in_eicu_needs_a_culture_or_a_course(workspace, tmp_path):
    """All have a SOFA of 2 from hour 5. The last one's hospital records no medication."""
    week, stays = 7 * 24 * 60, [*[{}] * 5, {"hospitalid": 2}]
    orders = [
        (1, "VANCOMYCIN 1 G", 4042, 600, week),
        (2, None, 4042, 1200, 1300),
        (3, "VANCOMYCIN 1 G", 4042, 600, 700),
        (4, "VANCOMYCIN 1 G", 4042, 600, week, "Yes"),
        (5, "ERYTHROMYCIN", 4022, 600, week, "No", "Ophthalmic"),
    ]
    lab = [(n, 300, 300, "creatinine", 2.5) for n in range(1, 7)]
    tables = {"medication": orders, "microlab": [(2, 1140, "Blood")], "infusiondrug": [(1, 0)]}
    found = onsets(alarm(eicu(tmp_path, stays, lab=lab, **tables), workspace, "sepsis"))
    assert found == {1: 10, 2: 19, 3: None, 4: None, 5: None}


def test_what_eicu_calls_by_other_names(workspace, tmp_path):
    parts = {"Eye": "2-->(E2) to pain", "Verbal": "2", "Motor": "4-->(M4) withdraws from pain"}
    nursing = [
        (1, 120, 120, f"Best {part} Response", "Value", words) for part, words in parts.items()
    ]
    nursing += [(1, 240, 240, "Score (Glasgow Coma Scale)", "Value", "14")]
    nursing += [
        (1, 60 * hour, 60 * hour, "", "O2 Admin Device", words)
        for hour, words in ((1, "nc"), (2, "RA"))
    ]
    lab = [(1, 120, 150, "HCO3", 17), (1, 120, 150, "Base Deficit", 4)]
    hourly = alarm(eicu(tmp_path, [{}], nursecharting=nursing, lab=lab), workspace).query("hourly")
    expected = {("gcs", 2): 8, ("gcs", 4): 14, ("bicarbonate", 2): 17, ("base_excess", 2): -4}
    expected |= {("supplemental_oxygen", 1): 1, ("supplemental_oxygen", 2): 0}
    assert expected.items() <= hourly.set_index(["variable", "hour"])["value"].to_dict().items()


def test_a_lab_that_is_timed_by_its_draw_is_known_later(workspace, tmp_path):
    events = [
        (1, 2.5, "LAB//RESULT//50912//mg/dL", 1.4),
        (1, 5.5, "LAB//50912//mg/dL", 1.5),
        (1, 5.5, "LAB//50813//mmol/L", 3),
        (1, 1, "LAB//SPECIMEN_COLLECTED//50912//mg/dL", None),
        (1, 2, "INFUSION_START//229630", 1.5),
        (1, 4, "INFUSION_END//229630", 9),
    ]
    sql = alarm(meds(tmp_path, [("HOME", 50, None)], events), workspace)
    assert values(sql, "creatinine") == {2: 1.4, 7: 1.5}
    assert values(sql, "lactate") == {5: 3}
    assert values(sql, "phenylephrine") == {2: 1.5, 3: 1.5, 4: 0, 5: 0}


def test_a_source_whose_labs_are_all_unread_is_refused(workspace, tmp_path):
    events = [(1, hour, "LAB//FINAL//50912//mg/dL", 1.4) for hour in range(12)]
    tables = survey(alarm(meds(tmp_path, [("HOME", 50, None)], events), workspace))
    assert broken(tables)["Laboratory rows that give no known result"] == ("failed", 1)


def test_unread_items_are_listed_by_share_and_early_readings_counted(workspace):
    hospital = Hospital().admit(1).chart(1, ENTRY - HOUR, 80)
    for item, n_rows in {113: 12, 742: 6}.items():
        for _ in range(n_rows):
            hospital.chart(1, ENTRY, 5, item)
    sql = hospital.sql(workspace)
    write(workspace.root.parent / "hospital", D_ITEMS={"ITEMID": [113], "LABEL": ["CVP"]})
    assert survey(sql).unread.to_numpy().tolist() == [
        ["Charted", "CVP (113)", 0.6],
        ["Charted", "All other unread items", 0.3],
    ]
    assert ["heart_rate", "before time zero", 1] in sql.query("reading_counts").to_numpy().tolist()


def test_a_wrong_year_is_set_aside_and_counted(workspace, tmp_path):
    year = 366 * 24
    events = [(stay, hour, "heart_rate", 80) for stay in (1, 2, 3, 4) for hour in (10, 20)]
    events += [(1, 180 * year, "heart_rate", 80), (3, year, "heart_rate", 80)]
    events += [(4, hour, "heart_rate", 80) for hour in range(500, 2000, 400)]
    stays = [{"end_time": None}, {"end_time": at(5 * year)}, {}, {"end_time": at(2000)}]
    source = own(tmp_path, events, stays)
    for is_prediction in True, False:
        sql = alarm(source, workspace, "died", hours=2100, is_prediction=is_prediction)
        assert sql.query("cohort")["n_hours"].tolist() == [21, 21, 60, 2000]
    notes = survey(alarm(source, workspace, "died", min_cell=1)).origin.notes
    assert [note.partition(": ")[2][0] for note in notes] == ["2", "1"]


@pytest.mark.parametrize("row", [(None, 1), (1, None), (1, 24 * 60)])
def test_many_rows_that_fit_no_stay_are_refused(workspace, tmp_path, row):
    source = own(tmp_path, [(*row, "heart_rate", 80), (1, 2, "heart_rate", 80)])
    found = broken(survey(alarm(source, workspace, "died")))
    assert found["Over 20% of readings without a stay, or without a time near it"] == ("failed", 1)
