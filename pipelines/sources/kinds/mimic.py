"""MIMIC-III and MIMIC-IV, as files or on PostgreSQL."""

from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from pipelines.config.catalogue import Variable, itemids_in
from pipelines.config.items import SPECIMEN_ITEMIDS
from pipelines.config.names import plain_name
from pipelines.runtime.errors import UserError
from pipelines.runtime.progress import unwatched
from pipelines.sources.formats.spelling import Spelling
from pipelines.sources.formats.table import (
    FLAG,
    INTEGER,
    NAME,
    NUMBER,
    TEXT,
    TIME,
    UNREAD_ROWS,
    WORDS,
    Table,
)
from pipelines.sources.source import Source

_HOSP, _ICU = ("hosp", "core"), ("icu",)  # Before version 2.0, MIMIC-IV had a module core.

# fmt: off
_DETAILS = ("insurance", "language", "marital_status", "admission_type", "admission_location",
            "discharge_location")
_ADMISSIONS = Table(
    "admissions",
    {"hadm_id": INTEGER, "subject_id": INTEGER, "admittime": TIME, "dischtime": TIME,
     "deathtime": TIME, "hospital_expire_flag": FLAG,
     **dict.fromkeys((*_DETAILS, "ethnicity", "race"), TEXT)},
    folders=_HOSP,
    optional={"dischtime": "discharges", "deathtime": "training", "hospital_expire_flag": "deaths",
              "ethnicity": "ethnicity", "race": "nothing", **{name: name for name in _DETAILS}},
)
_STAY = {"hadm_id": INTEGER, "subject_id": INTEGER, "intime": TIME, "outtime": TIME,
         "first_careunit": TEXT}
_STAY_OPTIONS = {"outtime": "training", "first_careunit": "static_features"}
_EVENT = {"hadm_id": INTEGER, "itemid": INTEGER, "charttime": TIME, "storetime": TIME,
          "valuenum": NUMBER, "value": WORDS, UNREAD_ROWS: INTEGER}
_IF_THERE = dict.fromkeys(
    ("storetime", "value", "subject_id", "valueuom", "comments", "specimen_id", "iserror",
     "patientweight", "statusdescription", "route", UNREAD_ROWS),
    "nothing",
)
_CHART = Table("chartevents", {**_EVENT, "error": FLAG}, itemids_in("chart"), _ICU,
               optional=_IF_THERE | {"storetime": "known_times"}, derived=(UNREAD_ROWS,))
_LABS = Table(
    "labevents",
    {**_EVENT, "subject_id": INTEGER, "specimen_id": INTEGER, "valueuom": TEXT, "comments": TEXT},
    itemids_in("lab") + SPECIMEN_ITEMIDS, _HOSP, only_for="labs", optional=_IF_THERE,
    derived=(UNREAD_ROWS,),
)
_MICROBIOLOGY = Table(
    "microbiologyevents",
    {"hadm_id": INTEGER, "subject_id": INTEGER, "org_itemid": INTEGER, "chartdate": TIME,
     "charttime": TIME, "spec_type_desc": TEXT, "ab_name": TEXT, "interpretation": TEXT,
     "test_name": TEXT},
    folders=_HOSP,
    only_for="cultures",
    optional={"chartdate": "culture_times", "charttime": "culture_times", "subject_id": "nothing",
              "spec_type_desc": "nothing", "test_name": "nothing", "ab_name": "resistance",
              "interpretation": "resistance"},
)
_ITEM = {"hadm_id": INTEGER, "itemid": INTEGER, "storetime": TIME}
_COURSE = {**_ITEM, "starttime": TIME, "endtime": TIME, "statusdescription": TEXT}
_RATE = {"rate": NUMBER, "rateuom": TEXT}
_OUTPUTS = Table("outputevents", {**_ITEM, "charttime": TIME, "value": NUMBER, "iserror": FLAG,
                                  UNREAD_ROWS: INTEGER},
                 itemids_in("output"), _ICU, "outputs", _IF_THERE | {"value": "outputs"},
                 derived=(UNREAD_ROWS,),
                 may_be_empty=True)
_INFUSIONS = Table("inputevents", {**_COURSE, **_RATE, "patientweight": NUMBER},
                   itemids_in("infusion"), _ICU, "infusions", _IF_THERE, may_be_empty=True)
_PROCEDURES = Table("procedureevents", _COURSE,
                    itemids_in("procedure"), _ICU, "procedures", _IF_THERE, may_be_empty=True)
_PRESCRIPTIONS = Table(
    "prescriptions",
    {"hadm_id": INTEGER, "starttime": TIME, "startdate": TIME, "drug": TEXT, "route": TEXT},
    folders=_HOSP, only_for="prescriptions", may_be_empty=True,
)
_DIAGNOSES = Table(
    "diagnoses_icd", {"hadm_id": INTEGER, "icd_code": TEXT, "icd9_code": TEXT},
    folders=_HOSP, only_for="diagnoses", may_be_empty=True,
)
DICTIONARIES = (
    Table("d_items", {"itemid": INTEGER, "label": TEXT}, folders=_ICU),
    Table("d_labitems", {"itemid": INTEGER, "label": TEXT}, folders=_HOSP),
)
_THIRD = (
    Table("patients", {"subject_id": INTEGER, "dob": TIME, "gender": NAME, "dod": TIME},
          folders=_HOSP, optional={"gender": "static_features", "dod": "death_dates"}),
    _ADMISSIONS,
    Table("icustays", {"icustay_id": INTEGER, **_STAY}, folders=_ICU, optional=_STAY_OPTIONS),
    _CHART,
    _LABS,
    _MICROBIOLOGY,
    _OUTPUTS,
    replace(_INFUSIONS, name="inputevents_mv"),
    replace(_INFUSIONS, name="inputevents_cv", columns={**_ITEM, "charttime": TIME, **_RATE}),
    replace(_PROCEDURES, name="procedureevents_mv"),
    replace(_PRESCRIPTIONS, optional=_IF_THERE | {"starttime": "nothing"}),
    replace(_DIAGNOSES, optional={"icd_code": "nothing"}),
)
_FOURTH = (
    Table("patients",
          {"subject_id": INTEGER, "anchor_age": INTEGER, "anchor_year": INTEGER, "gender": NAME,
           "dod": TIME},
          folders=_HOSP, optional={"gender": "static_features", "dod": "death_dates"}),
    replace(_ADMISSIONS,
            optional={**_ADMISSIONS.optional, "ethnicity": "nothing", "race": "ethnicity"}),
    Table("icustays", {"stay_id": INTEGER, **_STAY}, folders=_ICU, optional=_STAY_OPTIONS),
    replace(_CHART, optional={**_CHART.optional, "error": "nothing"}),
    replace(_LABS, optional=_IF_THERE | {"storetime": "known_times"}),
    _MICROBIOLOGY,
    _OUTPUTS,
    _INFUSIONS,
    _PROCEDURES,
    replace(_PRESCRIPTIONS, optional=_IF_THERE | {"startdate": "nothing"}),
    replace(_DIAGNOSES, optional={"icd9_code": "nothing"}),
)
# fmt: on


class _Mimic(Source):
    known_by = "MIMIC's patients, admissions, icustays and chartevents"
    details = ("ethnicity", *_DETAILS, "diagnoses")
    has_anchor_age: ClassVar[bool]

    def offers(self, variable: Variable) -> bool:
        return bool(variable.chart or variable.made_from) or any(map(self.has, variable.needs))

    def item_names(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for table in filter(self.place.has, DICTIONARIES):
            with suppress(UserError):  # No study needs them, so damage only leaves the codes bare.
                for rows in self.place.read(table, Spelling(), unwatched):
                    names |= {str(each["itemid"]): each["label"] for each in rows.to_pylist()}
        return names

    def likeness(self) -> float:
        patients = self.tables[0]
        headings = self.place.headings(patients) if self.place.has(patients) else []
        is_this_edition = ("anchor_age" in map(plain_name, headings)) == self.has_anchor_age
        return super().likeness() if is_this_edition else 0


class MimicIII(_Mimic):
    title = "MIMIC-III"
    staging = ("mimic", "mimic_iii")
    tables = _THIRD
    days_of_death_register = 90  # CareVue's patients have four years.
    has_anchor_age = False


class MimicIV(_Mimic):
    title = "MIMIC-IV"
    staging = ("mimic", "mimic_iv")
    tables = _FOURTH
    days_of_death_register = 365
    has_anchor_age = True


KINDS = [MimicIII, MimicIV]
