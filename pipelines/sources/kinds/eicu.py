"""The eICU Collaborative Research Database, as files or on PostgreSQL."""

from pipelines.config.catalogue import Variable
from pipelines.config.eicu import EICU_NAMES
from pipelines.sources.formats.table import ID, INTEGER, NUMBER, TEXT, WORDS, Table
from pipelines.sources.source import Source

_STAY = {"patientunitstayid": INTEGER}
_DETAILS = {
    "ethnicity": "ethnicity",
    "hospitaladmitsource": "admission_location",
    "apacheadmissiondx": "admission_diagnosis",
    "hospitaldischargelocation": "discharge_location",
}


class Eicu(Source):
    title = "eICU"
    known_by = "eICU's patient, vitalPeriodic and nurseCharting"
    staging = ("eicu",)
    shares_one_clock = True
    has_unknown_outcomes = True
    details = (*_DETAILS.values(), "diagnoses")
    # fmt: off
    tables = (
        Table("patient",
              {**_STAY, "patienthealthsystemstayid": INTEGER, "uniquepid": ID, "gender": TEXT,
               "age": TEXT, "hospitalid": ID, "unittype": TEXT, "hospitaldischargestatus": TEXT,
               "unitstaytype": TEXT, "unitdischargestatus": TEXT, "dischargeweight": NUMBER,
               **dict.fromkeys(("unitvisitnumber", "hospitaladmitoffset", "unitdischargeoffset",
                                "hospitaldischargeoffset"), INTEGER),
               "admissionweight": NUMBER, "admissionheight": NUMBER,
               **dict.fromkeys(_DETAILS, TEXT)},
              optional={"hospitaldischargestatus": "deaths", "unitdischargeoffset": "discharges",
                        "hospitaldischargeoffset": "training", "unitstaytype": "nothing",
                        "unitdischargestatus": "nothing", "dischargeweight": "nothing",
                        **_DETAILS}),
        Table("vitalperiodic",
              {**_STAY, "observationoffset": INTEGER,
               **dict.fromkeys(("temperature", "sao2", "heartrate", "respiration", "etco2",
                                "systemicsystolic", "systemicdiastolic", "systemicmean"), NUMBER)}),
        Table("vitalaperiodic",
              {**_STAY, "observationoffset": INTEGER, "noninvasivesystolic": NUMBER,
               "noninvasivediastolic": NUMBER, "noninvasivemean": NUMBER}),
        Table("nursecharting",
              {**_STAY, "nursingchartoffset": INTEGER, "nursingchartentryoffset": INTEGER,
               "nursingchartcelltypevallabel": TEXT, "nursingchartcelltypevalname": TEXT,
               "nursingchartvalue": WORDS},
              optional={"nursingchartcelltypevallabel": "nothing"}),
        Table("lab",
              {**_STAY, "labresultoffset": INTEGER, "labresultrevisedoffset": INTEGER,
               "labname": TEXT, "labresult": NUMBER, "labresulttext": TEXT},
              only_for="labs"),
        Table("intakeoutput",
              {**_STAY, "intakeoutputoffset": INTEGER, "intakeoutputentryoffset": INTEGER,
               "cellpath": TEXT, "cellvaluenumeric": NUMBER, "dialysistotal": NUMBER},
              only_for="outputs"),
        Table("treatment", {**_STAY, "treatmentoffset": INTEGER, "treatmentstring": TEXT},
              only_for="procedures", may_be_empty=True),
        Table("pasthistory", {**_STAY, "pasthistorypath": TEXT},
              only_for="history", may_be_empty=True),
        Table("diagnosis", {**_STAY, "diagnosisstring": TEXT, "icd9code": TEXT},
              optional={"icd9code": "nothing"}, only_for="diagnoses", may_be_empty=True),
    )
    # fmt: on

    def offers(self, variable: Variable) -> bool:
        others = "urine", "dialysis", "ventilated", "weight", "height"
        return variable.name in {*EICU_NAMES.values(), *others}

    def needs_of(self, variable: Variable) -> set[str]:
        return {"procedures"} if variable.name == "ventilated" else variable.needs


KINDS = [Eicu]
