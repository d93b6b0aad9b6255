"""MIMIC-IV in the Medical Event Data Standard. Other MEDS data sets take a mapping."""

from pipelines.config.catalogue import Variable
from pipelines.config.names import plain_name
from pipelines.runtime.errors import UserError
from pipelines.sources.formats.table import INTEGER, NUMBER, TEXT, TIME, WORDS, Table
from pipelines.sources.source import Source

_DATA = Table(
    "data",
    {"subject_id": INTEGER, "time": TIME, "code": TEXT, "numeric_value": NUMBER,
     "text_value": WORDS, "hadm_id": INTEGER, "icustay_id": INTEGER, "order_id": INTEGER,
     "unit": TEXT, "race": TEXT, "insurance": TEXT},
    optional=dict.fromkeys(("text_value", "order_id", "unit"), "nothing")
    | {"race": "ethnicity", "insurance": "insurance"},
)  # fmt: skip


class Meds(Source):
    title = "MIMIC-IV in MEDS"
    known_by = "MEDS's data"
    staging = ("mimic", "mimic_iv", "meds")
    tables = (_DATA,)
    details = ("ethnicity", "insurance", "admission_type", "admission_location", "diagnoses")
    days_of_death_register = 365
    met_by_every_export = ("deaths", "discharges", "labs", "outputs", "infusions")

    def likeness(self) -> float:
        headings = (
            {*map(plain_name, self.place.headings(_DATA))} if self.place.has(_DATA) else set()
        )
        if not {"subject_id", "time", "code"} <= headings:
            return 0
        if not {"hadm_id", "icustay_id"} <= headings:
            raise UserError(
                f"{self.place} is in MEDS, and is not MIMIC-IV's edition, so it needs a mapping "
                "that says which codes begin a stay. `earlyward inspect` drafts one."
            )
        return 1

    def offers(self, variable: Variable) -> bool:
        return bool(variable.itemids or variable.made_from)


KINDS = [Meds]
