"""The eICU Collaborative Research Database, as files or on PostgreSQL."""

from dataclasses import replace

from pipelines.config.catalogue import Variable
from pipelines.config.eicu import EICU_NAMES
from pipelines.config.tasks import TASKS
from pipelines.sources.formats.table import ID, INTEGER, NUMBER, TEXT, WORDS, Table
from pipelines.sources.source import Source

_STAY = {"patientunitstayid": INTEGER}
_DETAILS = {
    "ethnicity": "ethnicity",
    "hospitaladmitsource": "admission_location",
    "apacheadmissiondx": "admission_diagnosis",
    "hospitaldischargelocation": "discharge_location",
}
_SEPSIS = replace(
    TASKS["sepsis"],
    needs=("labs", "infusions", "prescriptions"),
    caveat="The label is Sepsis-3: a suspicion of infection, and a SOFA of 2 or more from 48 hours "
    "before it to 24 after. Few of eICU's hospitals record cultures, so a course of antibiotics of "
    "three days, or until death, counts as a suspicion too. The label follows the staff's own "
    "actions. Hospitals that record no medication are left out.",
    must_be_recorded=(("antibiotic",), ("creatinine",)),
    variants=(),
)
_NEEDS = {
    "ventilated": {"procedures", "respiratory charts", "airways"},
    "fio2": {"labs", "respiratory charts"},
    "oxygen_flow": {"labs", "respiratory charts"},
    "culture": {"microbiology"},
}


class Eicu(Source):
    title = "eICU"
    known_by = "eICU's patient, vitalPeriodic and nurseCharting"
    staging = ("eicu",)
    shares_one_clock = True
    has_unknown_outcomes = True
    details = (*_DETAILS.values(), "diagnoses")
    own_tasks = (_SEPSIS,)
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
        Table("infusiondrug",
              {**_STAY, "infusionoffset": INTEGER, "drugname": TEXT, "drugrate": TEXT,
               "patientweight": NUMBER},
              only_for="infusions", may_be_empty=True),
        Table("medication",
              {**_STAY, "drugname": TEXT, "routeadmin": TEXT, "drugordercancelled": TEXT,
               **dict.fromkeys(("drugorderoffset", "drugstartoffset", "drugstopoffset",
                                "drughiclseqno"), INTEGER)},
              only_for="prescriptions", may_be_empty=True),
        Table("microlab", {**_STAY, "culturetakenoffset": INTEGER, "culturesite": TEXT},
              only_for="microbiology", may_be_empty=True),
        Table("respiratorycharting",
              {**_STAY, "respchartoffset": INTEGER, "respchartentryoffset": INTEGER,
               "respchartvaluelabel": TEXT, "respchartvalue": WORDS},
              only_for="respiratory charts", may_be_empty=True),
        Table("respiratorycare", {**_STAY, "respcarestatusoffset": INTEGER, "airwaytype": TEXT},
              only_for="airways", may_be_empty=True),
        Table("pasthistory", {**_STAY, "pasthistorypath": TEXT},
              only_for="history", may_be_empty=True),
        Table("diagnosis", {**_STAY, "diagnosisstring": TEXT, "icd9code": TEXT},
              optional={"icd9code": "nothing"}, only_for="diagnoses", may_be_empty=True),
    )
    # fmt: on

    def offers(self, variable: Variable) -> bool:
        others = "urine", "weight", "height"
        return variable.is_treatment or variable.name in {*EICU_NAMES.values(), *others}

    def needs_of(self, variable: Variable) -> set[str]:
        return _NEEDS.get(variable.name, variable.needs)


KINDS = [Eicu]
