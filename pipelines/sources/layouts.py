"""The tables and columns that are read from each kind of source. Nothing else is kept."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from pipelines.catalogue import CHART_ITEMIDS


class Kind(Enum):
    """A column's declared type."""

    INTEGER = auto()
    FLAG = auto()
    NUMBER = auto()
    TIME = auto()


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, Kind]
    itemids: tuple[int, ...] = ()
    """If given, only rows with one of these in their `itemid` column are kept."""


@dataclass(frozen=True)
class Layout:
    """A kind of source. `sql/staging/NAME/` maps its tables onto the canonical ones."""

    name: str
    title: str
    tables: tuple[Table, ...]
    """What every task needs."""
    tasks: Mapping[str, tuple[Table, ...]]
    """The tasks that it can label, and the further tables that each needs."""


INTEGER, FLAG, NUMBER, TIME = Kind

MIMIC_III = Layout(
    name="mimic_iii",
    title="MIMIC-III",
    tables=(
        Table("patients", {"subject_id": INTEGER, "dob": TIME}),
        Table(
            "admissions",
            {
                "hadm_id": INTEGER,
                "subject_id": INTEGER,
                "admittime": TIME,
                "dischtime": TIME,
                "deathtime": TIME,
                "hospital_expire_flag": FLAG,
            },
        ),
        Table(
            "icustays",
            {
                "icustay_id": INTEGER,
                "hadm_id": INTEGER,
                "subject_id": INTEGER,
                "intime": TIME,
                "outtime": TIME,
            },
        ),
        Table(
            "chartevents",
            {
                "hadm_id": INTEGER,
                "itemid": INTEGER,
                "charttime": TIME,
                "valuenum": NUMBER,
                "error": FLAG,
            },
            itemids=CHART_ITEMIDS,
        ),
    ),
    tasks={
        "mortality": (),
        "mrsa": (Table("microbiologyevents", {"hadm_id": INTEGER, "org_itemid": INTEGER}),),
    },
)
