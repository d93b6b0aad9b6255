"""What can be measured: every itemid, unit and range stands here once.

MIMIC's itemids and ranges are those of MIT-LCP/mimic-code's concepts. The ranges of variables that
only Challenge 2012 has are ours, wide enough to drop nothing but typing errors.
"""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Variable:
    name: str
    title: str
    unit: str
    low: float
    high: float
    closed: Literal["neither", "right", "both"] = "neither"
    """Which ends of the plausible range are valid themselves. Such an end is a whole number, or
    a mean of readings on it could be rounded to beyond it."""
    chart: tuple[int, ...] = ()
    """Itemids in `chartevents`: CareVue's, then MetaVision's, which MIMIC-IV shares."""
    lab: tuple[int, ...] = ()
    """Itemids in `labevents`."""
    challenge: tuple[str, ...] = ()
    """Parameters of Challenge 2012."""


def _lab(name: str, title: str, unit: str, high: float, *ids: int | str) -> Variable:
    lab = tuple(id for id in ids if isinstance(id, int))
    challenge = tuple(id for id in ids if isinstance(id, str))
    return Variable(name, title, unit, 0, high, "right", lab=lab, challenge=challenge)


# fmt: off
_VITAL_SIGNS = (
    Variable("heart_rate", "Heart rate", "/min", 0, 300, chart=(211, 220045), challenge=("HR",)),
    Variable("respiratory_rate", "Respiratory rate", "/min", 0, 70,
             chart=(615, 618, 220210, 224690), challenge=("RespRate",)),
    Variable("spo2", "Oxygen saturation", "%", 0, 100, "right", chart=(646, 220277)),
    Variable("systolic_bp", "Systolic pressure", "mmHg", 0, 400,
             chart=(51, 442, 455, 6701, 220050, 220179, 225309), challenge=("SysABP", "NISysABP")),
    Variable("diastolic_bp", "Diastolic pressure", "mmHg", 0, 300,
             chart=(8368, 8440, 8441, 8555, 220051, 220180, 225310),
             challenge=("DiasABP", "NIDiasABP")),
    Variable("mean_bp", "Mean pressure", "mmHg", 0, 300,
             chart=(52, 443, 456, 6702, 220052, 220181, 225312), challenge=("MAP", "NIMAP")),
    # Items 677 and 679 repeat these rows in the other unit, so they are left out.
    Variable("temperature", "Temperature", "°C", 10, 50,
             chart=(676, 678, 223762, 223761), challenge=("Temp",)),
)
FAHRENHEIT_ITEMIDS = (678, 223761)

_BEDSIDE = (
    Variable("gcs_eye", "GCS, eyes", "points", 1, 4, "both", chart=(184, 220739)),
    Variable("gcs_verbal", "GCS, verbal", "points", 1, 5, "both", chart=(723, 223900)),
    Variable("gcs_motor", "GCS, motor", "points", 1, 6, "both", chart=(454, 223901)),
    Variable("gcs", "Glasgow Coma Scale", "points", 3, 15, "both", challenge=("GCS",)),
    Variable("glucose", "Glucose", "mg/dL", 0, 10_000, "right",
             chart=(807, 811, 1529, 3744, 3745, 220621, 225664, 226537), lab=(50931,),
             challenge=("Glucose",)),
    Variable("fio2", "Inspired oxygen", "fraction", 0.15, 1, "right", challenge=("FiO2",)),
    Variable("ventilated", "Ventilated", "0 or 1", 0, 1, "both", challenge=("MechVent",)),
    Variable("urine", "Urine output", "mL", 0, 10_000, "both", challenge=("Urine",)),
    Variable("weight", "Weight", "kg", 20, 400, challenge=("Weight",)),
    Variable("height", "Height", "cm", 100, 250, challenge=("Height",)),
)
# fmt: on

_LABS = (
    _lab("hematocrit", "Hematocrit", "%", 100, 51221, "HCT"),
    _lab("hemoglobin", "Hemoglobin", "g/dL", 50, 51222),
    _lab("platelets", "Platelets", "K/µL", 10_000, 51265, "Platelets"),
    _lab("white_cells", "White cells", "K/µL", 1000, 51301, 51300, "WBC"),
    _lab("sodium", "Sodium", "mEq/L", 200, 50983, "Na"),
    _lab("potassium", "Potassium", "mEq/L", 30, 50971, "K"),
    _lab("chloride", "Chloride", "mEq/L", 10_000, 50902),
    _lab("bicarbonate", "Bicarbonate", "mEq/L", 10_000, 50882, "HCO3"),
    _lab("anion_gap", "Anion gap", "mEq/L", 10_000, 50868),
    _lab("creatinine", "Creatinine", "mg/dL", 150, 50912, "Creatinine"),
    _lab("urea_nitrogen", "Urea nitrogen", "mg/dL", 300, 51006, "BUN"),
    _lab("lactate", "Lactate", "mmol/L", 50, 50813, "Lactate"),
    _lab("bilirubin", "Bilirubin", "mg/dL", 150, 50885, "Bilirubin"),
    _lab("albumin", "Albumin", "g/dL", 10, 50862, "Albumin"),
    _lab("ptt", "PTT", "s", 150, 51275),
    _lab("pt", "PT", "s", 150, 51274),
    _lab("inr", "INR", "ratio", 50, 51237),
    _lab("magnesium", "Magnesium", "mg/dL", 30, "Mg"),
    _lab("alp", "Alkaline phosphatase", "IU/L", 20_000, "ALP"),
    _lab("alt", "ALT", "IU/L", 50_000, "ALT"),
    _lab("ast", "AST", "IU/L", 50_000, "AST"),
    _lab("cholesterol", "Cholesterol", "mg/dL", 2000, "Cholesterol"),
    _lab("troponin_i", "Troponin I", "µg/L", 1000, "TroponinI"),
    _lab("troponin_t", "Troponin T", "µg/L", 1000, "TroponinT"),
    _lab("pao2", "Arterial oxygen", "mmHg", 800, "PaO2"),
    _lab("paco2", "Arterial carbon dioxide", "mmHg", 300, "PaCO2"),
    _lab("sao2", "Arterial saturation", "%", 100, "SaO2"),
    Variable("ph", "Arterial pH", "", 6, 8.5, challenge=("pH",)),
)

VITAL_SIGNS = tuple(variable.name for variable in _VITAL_SIGNS)
VARIABLES = {variable.name: variable for variable in _VITAL_SIGNS + _BEDSIDE + _LABS}
CHART_ITEMIDS = tuple(itemid for variable in VARIABLES.values() for itemid in variable.chart)
LAB_ITEMIDS = tuple(itemid for variable in VARIABLES.values() for itemid in variable.lab)


def variable_named(name: str) -> Variable:
    """A hospital's own variable may be any number that the hourly sums can hold."""
    return VARIABLES.get(name) or Variable(name, name, "", -1e12, 1e12)
