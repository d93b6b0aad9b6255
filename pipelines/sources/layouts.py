"""The tables and columns that are read from each kind of source. Nothing else is kept.

A table or column may be marked with the one need that requires it:

    training     any study, but not a prediction
    clinical     the clinical protocol
    labs         a variable from the laboratory
    deaths, discharges, cultures, resistance     a task's label
    nothing      it is used if it is there
"""

from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from pipelines.catalogue import CHART_ITEMIDS, LAB_ITEMIDS


class Kind(Enum):
    """A column's declared type."""

    INTEGER = auto()
    FLAG = auto()
    NUMBER = auto()
    TIME = auto()
    TEXT = auto()
    ID = auto()
    """Text or a whole number."""
    NAME = auto()
    """Text in which letter case and spacing mean nothing."""
    RESULT = auto()
    """A number, or words such as "refused" in its place, which count as no number."""


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, Kind]
    itemids: tuple[int, ...] = ()
    """If given, only rows with one of these in their `itemid` column are kept."""
    module: str = ""
    """MIMIC-IV's subfolder, or the end of its schema's name."""
    only_for: str = ""
    optional: Mapping[str, str] = field(default_factory=dict)
    """Columns that may be absent, and the need that would require each."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The headings that differ from their columns' names."""

    @property
    def is_events(self) -> bool:
        """Whether it has a row for each reading, and so can be very large."""
        return "value" in self.columns or "valuenum" in self.columns

    def heading(self, column: str) -> str:
        return self.renamed.get(column, column)


@dataclass(frozen=True)
class Layout:
    """A kind of source."""

    title: str
    staging: tuple[str, ...]
    """The folders of `sql/staging/` that map its tables onto the canonical ones."""
    tables: tuple[Table, ...]
    is_own: bool = False
    """Whether it names its own tasks and variables."""

    def tables_for(self, needs: Set[str]) -> list[Table]:
        return [
            replace(table, optional={k: v for k, v in table.optional.items() if v not in needs})
            for table in self.tables
            if table.only_for in {"", *needs}
        ]

    def offers(self, need: str) -> bool:
        return any(need in {table.only_for, *table.optional.values()} for table in self.tables)


INTEGER, FLAG, NUMBER, TIME, TEXT, ID, NAME, RESULT = Kind

# fmt: off
_ADMISSIONS = Table(
    "admissions",
    {"hadm_id": INTEGER, "subject_id": INTEGER, "admittime": TIME, "dischtime": TIME,
     "deathtime": TIME, "hospital_expire_flag": FLAG},
    optional={"dischtime": "discharges", "deathtime": "training", "hospital_expire_flag": "deaths"},
)
_STAY = {"hadm_id": INTEGER, "subject_id": INTEGER, "intime": TIME, "outtime": TIME,
         "first_careunit": TEXT}
_STAY_OPTIONS = {"outtime": "training", "first_careunit": "clinical"}
_EVENT = {"hadm_id": INTEGER, "itemid": INTEGER, "charttime": TIME, "valuenum": NUMBER}
_MICROBIOLOGY = Table(
    "microbiologyevents",
    {"hadm_id": INTEGER, "org_itemid": INTEGER, "chartdate": TIME, "charttime": TIME,
     "ab_name": TEXT, "interpretation": TEXT},
    only_for="cultures",
    optional={"chartdate": "clinical", "charttime": "clinical",
              "ab_name": "resistance", "interpretation": "resistance"},
)

MIMIC_III = Layout("MIMIC-III", ("mimic", "mimic_iii"), (
    Table("patients", {"subject_id": INTEGER, "dob": TIME, "gender": NAME},
          optional={"gender": "clinical"}),
    _ADMISSIONS,
    Table("icustays", {"icustay_id": INTEGER, **_STAY}, optional=_STAY_OPTIONS),
    Table("chartevents", {**_EVENT, "error": FLAG, "storetime": TIME}, CHART_ITEMIDS,
          optional={"storetime": "clinical"}),
    Table("labevents", _EVENT, LAB_ITEMIDS, only_for="labs"),
    _MICROBIOLOGY,
))

MIMIC_IV = Layout("MIMIC-IV", ("mimic", "mimic_iv"), (
    Table("patients",
          {"subject_id": INTEGER, "anchor_age": INTEGER, "anchor_year": INTEGER, "gender": NAME},
          module="hosp", optional={"gender": "clinical"}),
    replace(_ADMISSIONS, module="hosp"),
    Table("icustays", {"stay_id": INTEGER, **_STAY}, module="icu", optional=_STAY_OPTIONS),
    Table("chartevents", {**_EVENT, "storetime": TIME}, CHART_ITEMIDS, module="icu",
          optional={"storetime": "clinical"}),
    Table("labevents", {**_EVENT, "storetime": TIME}, LAB_ITEMIDS, module="hosp", only_for="labs",
          optional={"storetime": "clinical"}),
    replace(_MICROBIOLOGY, module="hosp"),
))

# Length of stay, survival and the severity scores give the outcome away, so they are never read.
CHALLENGE_2012 = Layout("PhysioNet Challenge 2012", ("challenge_2012",), (
    Table("records", {"recordid": INTEGER, "time": TIME, "parameter": NAME, "value": NUMBER}),
    Table("outcomes", {"recordid": INTEGER, "in_hospital_death": FLAG}, only_for="deaths"),
))

# `label` stands for whichever column the task names.
OWN_TABLES = Layout("a hospital's own tables", ("own_tables",), (
    Table("stays",
          {"stay_id": ID, "subject_id": ID, "start_time": TIME, "end_time": TIME, "age": NUMBER,
           "sex": NAME, "label": FLAG},
          optional=dict.fromkeys(("end_time", "age", "sex"), "nothing")),
    Table("events", {"stay_id": ID, "time": TIME, "variable": NAME, "value": RESULT}),
), is_own=True)
# fmt: on
