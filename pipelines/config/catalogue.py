"""What can be measured: every itemid, unit and range stands here once.

MIMIC's itemids are those of MIT-LCP/mimic-code's concepts, as are the ranges where it has them. A
range is wide enough to drop nothing but errors. Factors between units follow from molar masses.
"""

from dataclasses import dataclass
from typing import Any, Literal

from pipelines.config.units import Unit, plain_unit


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
    units: tuple[Unit, ...] = ()
    """The others in which it is reported, the commonest first."""
    usual: tuple[float, float] | None = None
    """Where most readings of any ICU lie. A bulk outside it is in another unit."""
    other_scale: tuple[float, float] | None = None
    """Readings here cannot be in its unit and can be in the first of `units`, so they are."""
    is_amount: bool = False
    """Whether an hour's readings are summed."""
    chart: tuple[int, ...] = ()
    """Itemids in `chartevents`: CareVue's, then MetaVision's, which MIMIC-IV shares."""
    lab: tuple[int, ...] = ()
    """Itemids in `labevents`."""
    output: tuple[int, ...] = ()
    infusion: tuple[int, ...] = ()
    procedure: tuple[int, ...] = ()
    """Itemids in `outputevents`, `inputevents` and `procedureevents`."""
    made_from: tuple[str, ...] = ()
    """The variables that a source may need to work it out."""
    found_in: str = ""
    """The need whose tables have it, if it has no itemid."""
    is_treatment: bool = False
    challenge: tuple[str, ...] = ()
    """Its names in the PhysioNet Challenges."""

    @property
    def itemids(self) -> tuple[int, ...]:
        return self.chart + self.lab + self.output + self.infusion + self.procedure

    @property
    def needs(self) -> set[str]:
        """Those whose tables have readings of it: see `Table.only_for`."""
        places = {"labs": self.lab, "outputs": self.output, "infusions": self.infusion}
        places |= {"procedures": self.procedure}
        return {need for need, itemids in places.items() if itemids} | {self.found_in} - {""}

    @property
    def all_units(self) -> dict[str, Unit]:
        """By their plain spellings."""
        return {plain_unit(each.name): each for each in (Unit(self.unit), *self.units)}


FAHRENHEIT = Unit("°F", 5 / 9, 32)
_KPA, _FRACTION = (Unit("kPa", 7.50062),), (Unit("fraction", 100),)
_MMOL = (Unit("mmol/L"),)  # Of an ion with one charge.
_ENZYME = (Unit("µkat/L", 60),)
_CELLS = (Unit("G/L"), Unit("/µL", 0.001))
_TROPONIN = (Unit("ng/L", 0.001),)
_PROTEIN = (Unit("g/L", 0.1),)
_BILIRUBIN = (Unit("µmol/L", 1 / 17.1), Unit("mg/L", 0.1))


def _lab(name: str, title: str, unit: str, high: float, *ids: int | str, **more: Any) -> Variable:
    lab = tuple(id for id in ids if isinstance(id, int))
    challenge = tuple(id for id in ids if isinstance(id, str))
    settings: dict[str, Any] = {"low": 0, "closed": "right"} | more
    return Variable(name, title, unit, high=high, lab=lab, challenge=challenge, **settings)


def _flag(name: str, title: str, **more: Any) -> Variable:
    return Variable(name, title, "0 or 1", 0, 1, "both", is_treatment=True, **more)


def _drug(name: str, high: float, *itemids: int) -> Variable:
    more: dict[str, Any] = {"infusion": itemids, "made_from": ("weight",), "is_treatment": True}
    return Variable(name, name.capitalize(), "µg/kg/min", 0, high, "both", **more)


# fmt: off
_VITAL_SIGNS = (
    Variable("heart_rate", "Heart rate", "/min", 0, 300, chart=(211, 220045), challenge=("HR",)),
    Variable("respiratory_rate", "Respiratory rate", "/min", 0, 70,
             chart=(615, 618, 220210, 224690), challenge=("RespRate", "Resp")),
    Variable("spo2", "Oxygen saturation", "%", 0, 100, "right", _FRACTION, (40, 100),
             chart=(646, 220277), challenge=("O2Sat",)),
    Variable("systolic_bp", "Systolic pressure", "mmHg", 0, 400, "neither", _KPA, (35, 400),
             chart=(51, 442, 455, 6701, 220050, 220179, 225309),
             challenge=("SysABP", "NISysABP", "SBP")),
    Variable("diastolic_bp", "Diastolic pressure", "mmHg", 0, 300, "neither", _KPA, (18, 300),
             chart=(8368, 8440, 8441, 8555, 220051, 220180, 225310),
             challenge=("DiasABP", "NIDiasABP", "DBP")),
    Variable("mean_bp", "Mean pressure", "mmHg", 0, 300, "neither", _KPA, (22, 300),
             chart=(52, 443, 456, 6702, 220052, 220181, 225312), challenge=("MAP", "NIMAP")),
    # Items 677 and 679 repeat these rows in the other unit, so they are left out.
    Variable("temperature", "Temperature", "°C", 10, 50, "neither",
             (FAHRENHEIT, Unit("K", 1, 273.15)), (25, 45), other_scale=(70, 115),
             chart=(676, 678, 223762, 223761), challenge=("Temp",)),
)

_BEDSIDE = (
    Variable("gcs_eye", "GCS, eyes", "points", 1, 4, "both", chart=(184, 220739)),
    Variable("gcs_verbal", "GCS, verbal", "points", 1, 5, "both", chart=(723, 223900)),
    Variable("gcs_motor", "GCS, motor", "points", 1, 6, "both", chart=(454, 223901)),
    Variable("gcs", "Glasgow Coma Scale", "points", 3, 15, "both", challenge=("GCS",),
             made_from=("gcs_eye", "gcs_verbal", "gcs_motor")),
    # 0 is alert, 1 newly confused, 2 responds to voice, 3 to pain, and 4 to nothing.
    Variable("avpu", "Consciousness, ACVPU", "points", 0, 4, "both"),
    Variable("glucose", "Glucose", "mg/dL", 0, 10_000, "right",
             (Unit("mmol/L", 18.016), Unit("g/L", 100)), (30, 1500),
             chart=(807, 811, 1529, 3744, 3745, 220621, 225664, 226537),
             lab=(50931, 50809, 52569, 52027), challenge=("Glucose",)),
    # Between the two scales lie litres a minute, which are dropped.
    Variable("fio2", "Inspired oxygen", "fraction", 0.15, 1, "right", (Unit("%", 0.01),),
             other_scale=(20, 100), chart=(190, 3420, 3422, 223835), lab=(50816,),
             is_treatment=True, challenge=("FiO2",)),
    Variable("oxygen_flow", "Oxygen flow", "L/min", 0, 100, "both", chart=(470, 223834, 227582),
             is_treatment=True),
    Variable("etco2", "End-tidal carbon dioxide", "mmHg", 0, 200, "neither", _KPA, (10, 200),
             chart=(1817, 228640), challenge=("EtCO2",)),
    Variable("urine", "Urine output", "mL", 0, 10_000, "both", (Unit("L", 1000),), (1, 10_000),
             is_amount=True, challenge=("Urine",),
             output=(40055, 40056, 40057, 40069, 40085, 40094, 40096, 40405, 40428, 40473, 40651,
                     40715, 41184, 43175, 44676, 226557, 226558, 226559, 226560, 226561, 226563,
                     226564, 226565, 226566, 226567, 226584, 227488, 227489)),
    Variable("weight", "Weight", "kg", 0.2, 700, "neither",
             (Unit("lb", 0.45359237), Unit("g", 0.001)), (0.3, 140),
             chart=(762, 763, 3580, 224639, 226512), challenge=("Weight",)),
    Variable("height", "Height", "cm", 20, 280, "neither",
             (Unit("in", 2.54), Unit("m", 100)), (85, 230),
             chart=(920, 226730), challenge=("Height",)),
)

_TREATMENTS = (
    _flag("ventilated", "Ventilated", chart=(467, 720, 223849, 226732, 229314),
          made_from=("gcs_verbal",), challenge=("MechVent",)),
    # On MIMIC it is read from the oxygen device, which is an item of `ventilated`.
    _flag("supplemental_oxygen", "Supplemental oxygen", made_from=("ventilated",)),
    _flag("dialysis", "Dialysis", chart=(152, 227290),
          procedure=(225441, 225802, 225803, 225805, 225809, 225955)),
    _flag("antibiotic", "Antibiotic started", found_in="prescriptions"),
    _flag("culture", "Culture taken", found_in="cultures"),
    _drug("norepinephrine", 10, 30047, 30120, 221906),
    _drug("epinephrine", 10, 30044, 30119, 30309, 221289, 229617),
    _drug("phenylephrine", 50, 30127, 30128, 221749, 229630, 229631, 229632),
    _drug("dopamine", 100, 30043, 30307, 221662),
    _drug("dobutamine", 100, 30042, 30306, 221653),
    Variable("vasopressin", "Vasopressin", "units/min", 0, 5, "both", (Unit("units/h", 1 / 60),),
             infusion=(30051, 222315), is_treatment=True),
)

# MIMIC-IV 3.0 renumbered lab items from 53000 up, so none of those is trusted to mean one test.
_LABS = (
    _lab("hematocrit", "Hematocrit", "%", 100, 51221, 50810, 51638, 51639, 52028, "HCT",
         units=_FRACTION, usual=(8, 75)),
    _lab("hemoglobin", "Hemoglobin", "g/dL", 50, 51222, 50811, 51640, "Hgb",
         units=(*_PROTEIN, Unit("mmol/L", 1.611)), usual=(2, 26)),
    _lab("platelets", "Platelets", "K/µL", 10_000, 51265, 51704, "Platelets", closed="both",
         units=_CELLS, usual=(1, 2500)),
    _lab("white_cells", "White cells", "K/µL", 1000, 51301, 51300, 51755, 51756, "WBC",
         closed="both",
         units=_CELLS, usual=(0.01, 500)),
    _lab("sodium", "Sodium", "mEq/L", 250, 50983, 50824, 52455, 52623, "Na", units=_MMOL),
    _lab("potassium", "Potassium", "mEq/L", 30, 50971, 50822, 52452, 52610, "K", "Potassium",
         units=_MMOL),
    _lab("chloride", "Chloride", "mEq/L", 10_000, 50902, 50806, 52434, 52535, "Chloride",
         units=_MMOL),
    _lab("bicarbonate", "Bicarbonate", "mEq/L", 10_000, 50882, 50803, "HCO3", units=_MMOL),
    _lab("anion_gap", "Anion gap", "mEq/L", 10_000, 50868, 52500, low=-100, units=_MMOL),
    _lab("creatinine", "Creatinine", "mg/dL", 150, 50912, 52024, 52546, "Creatinine",
         units=(Unit("µmol/L", 1 / 88.4), Unit("mmol/L", 1000 / 88.4), Unit("mg/L", 0.1)),
         usual=(0.15, 20)),
    _lab("urea_nitrogen", "Urea nitrogen", "mg/dL", 500, 51006, 52647, "BUN",
         units=(Unit("mmol/L", 2.801),)),
    _lab("lactate", "Lactate", "mmol/L", 50, 50813, 52442, "Lactate",
         units=(Unit("mg/dL", 1 / 9.008), Unit("mEq/L")), usual=(0.1, 10)),
    _lab("bilirubin", "Bilirubin", "mg/dL", 150, 50885, "Bilirubin", "Bilirubin_total",
         closed="both", units=_BILIRUBIN, usual=(0.02, 8)),
    _lab("albumin", "Albumin", "g/dL", 10, 50862, "Albumin", units=_PROTEIN, usual=(0.5, 8)),
    _lab("ptt", "PTT", "s", 400, 51275, 52923, "PTT"),
    _lab("pt", "PT", "s", 400, 51274, 52921),
    _lab("inr", "INR", "ratio", 50, 51237, 51675, units=(Unit("INR"),)),
    _lab("magnesium", "Magnesium", "mg/dL", 30, 50960, "Mg", "Magnesium",
         units=(Unit("mmol/L", 2.431), Unit("mEq/L", 1.2155)), usual=(1.2, 10)),
    _lab("alp", "Alkaline phosphatase", "IU/L", 20_000, 50863, "ALP", "Alkalinephos",
         units=_ENZYME, usual=(8, 20_000)),
    _lab("alt", "ALT", "IU/L", 50_000, 50861, "ALT", units=_ENZYME, usual=(3, 50_000)),
    _lab("ast", "AST", "IU/L", 50_000, 50878, "AST", units=_ENZYME, usual=(3, 50_000)),
    _lab("cholesterol", "Cholesterol", "mg/dL", 5000, 50907, "Cholesterol",
         units=(Unit("mmol/L", 38.67), Unit("g/L", 100)), usual=(25, 2000)),
    _lab("troponin_i", "Troponin I", "µg/L", 5000, 51002, 52642, "TroponinI", closed="both",
         units=_TROPONIN, usual=(0.001, 20)),
    _lab("troponin_t", "Troponin T", "µg/L", 1000, 51003, "TroponinT", closed="both",
         units=_TROPONIN, usual=(0.001, 8)),
    _lab("pao2", "Arterial oxygen", "mmHg", 800, 50821, "PaO2",
         units=_KPA, usual=(28, 800)),
    _lab("paco2", "Arterial carbon dioxide", "mmHg", 400, 50818, "PaCO2",
         units=_KPA, usual=(13, 200)),
    _lab("sao2", "Arterial saturation", "%", 100, 50817, "SaO2",
         units=_FRACTION, usual=(20, 100)),
    _lab("base_excess", "Base excess", "mEq/L", 60, 50802, "BaseExcess", low=-60, units=_MMOL),
    _lab("calcium", "Calcium", "mg/dL", 40, 50893, "Calcium",
         units=(Unit("mmol/L", 4.008), Unit("mEq/L", 2.004)), usual=(3.5, 25)),
    _lab("phosphate", "Phosphate", "mg/dL", 60, 50970, "Phosphate",
         units=(Unit("mmol/L", 3.097),), usual=(1.6, 30)),
    _lab("bilirubin_direct", "Direct bilirubin", "mg/dL", 150, 50883, "Bilirubin_direct",
         closed="both", units=_BILIRUBIN),
    _lab("fibrinogen", "Fibrinogen", "mg/dL", 3000, 51214, 51623, 52116, "Fibrinogen",
         units=(Unit("g/L", 100),), usual=(25, 3000)),
    _lab("ph", "Arterial pH", "", 8.5, 50820, "pH", low=6, closed="neither", units=(Unit("pH"),)),
)
# fmt: on

SOFA_INPUTS = (
    "pao2", "fio2", "ventilated", "platelets", "bilirubin", "mean_bp", "dopamine", "dobutamine",
    "epinephrine", "norepinephrine", "gcs", "creatinine", "urine",
)  # fmt: skip
SCORE_INPUTS = (
    "avpu",
    "gcs",
    "gcs_eye",
    "gcs_verbal",
    "gcs_motor",
    "fio2",
    "oxygen_flow",
    "supplemental_oxygen",
    "ventilated",
    "paco2",
    "white_cells",
)
"""What the ward's scores read beside the vital signs."""
LONGEST_SILENCE = 28 * 24
"""The hours that a patient can go without a reading. A time beyond that was mistyped."""
VITAL_SIGNS = tuple(variable.name for variable in _VITAL_SIGNS)
VARIABLES = {variable.name: variable for variable in _VITAL_SIGNS + _BEDSIDE + _LABS + _TREATMENTS}


def itemids_in(place: str) -> tuple[int, ...]:
    """Of one of `Variable`'s fields, such as "chart"."""
    return tuple(itemid for variable in VARIABLES.values() for itemid in getattr(variable, place))


def variable_named(name: str) -> Variable:
    """A hospital's own variable may be any number that the hourly sums can hold."""
    return VARIABLES.get(name) or Variable(name, name, "", -1e12, 1e12)
